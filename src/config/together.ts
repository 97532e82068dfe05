/** What several mappings must agree on, to run in one process. */
import { groupBy } from '../lib/lists.ts';
import { baseNameOf, type Config, serverOf } from './config.ts';
import { ConfigError } from './error.ts';

/** Gives them their one console, and one limit for each server. A mapping that states neither takes the others'. */
export function inOneProcess(configs: Config[]): Config[] {
  if (configs.length === 0) throw new ConfigError('There is no configuration in the list.');
  const named = (name: string): string =>
    `both have the name "${name}". Give one a name of its own, with the key \`name\`.`;
  refuseTwins(
    configs,
    ({ name }) => name,
    ({ name }) => named(name),
  );
  refuseTwins(firstOfEachFile(configs), baseNameOf, (config) => named(baseNameOf(config)));
  refuseTwins(
    configs,
    ({ database: { host, port, socketPath, database }, orders: { table, unpaid } }) =>
      JSON.stringify([host, port, socketPath, database, table, unpaid]),
    ({ orders }) =>
      `both map the same orders of ${orders.table}. Have them differ in database, orders.table or orders.unpaid.`,
  );
  const { console } = agreed(configs, 'console', (config) => config.console, 'One process has one console');
  const limits = new Map(
    [...groupBy(configs, serverOf)].map(([server, own]) => [
      server,
      agreed(own, 'connections', (config) => config.limits.connections, 'They share the pool of one server').limits,
    ]),
  );
  refuseSharedKeys(configs);
  return configs.map((config) => ({
    ...config,
    console,
    limits: { ...config.limits, connections: limits.get(serverOf(config))!.connections },
  }));
}

/** A key holds back the order with its id, whichever table it was set for. A prefix that both files name is their own word. */
function refuseSharedKeys(configs: Config[]): void {
  const groups = groupBy(firstOfEachFile(configs), ({ redis, timeoutKeyPrefix }) =>
    JSON.stringify([redis, timeoutKeyPrefix]),
  );
  for (const [one, ...others] of groups.values()) {
    const other = others.find(
      ({ orders, states }) => orders.table !== one.orders.table && !(states.keyPrefix && one.states.keyPrefix),
    );
    if (!other) continue;
    throw new ConfigError(
      `${one.source} and ${other.source} map different tables under one timeoutKeyPrefix, so a key of the one would hold back ` +
        'the same id in the other. Give each its own. If their ids never meet, write the same one in both.',
    );
  }
}

function firstOfEachFile(configs: Config[]): Config[] {
  return [...groupBy(configs, (config) => config.shardOf ?? config).values()].map(([first]) => first);
}

function refuseTwins(configs: Config[], keyOf: (config: Config) => string, why: (config: Config) => string): void {
  for (const [one, twin] of groupBy(configs, keyOf).values())
    if (twin) throw new ConfigError(`${one.source} and ${twin.source} ${why(one)}`);
}

/** The mapping whose setting holds for all. */
function agreed(
  configs: Config[],
  setting: 'console' | 'connections',
  read: (config: Config) => unknown,
  why: string,
): Config {
  const [first = configs[0]!, ...others] = configs.filter(({ states }) => states[setting]);
  const rival = others.find((other) => JSON.stringify(read(other)) !== JSON.stringify(read(first)));
  if (!rival) return first;
  const key = setting === 'console' ? setting : 'limits.connections';
  throw new ConfigError(
    `${first.source} and ${rival.source} differ in ${key}. ${why}, so set it in one of them, or alike in both.`,
  );
}
