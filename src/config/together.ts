/** What several mappings must agree on, to run in one process. */
import { groupBy } from '../lib/lists.ts';
import { baseNameOf, type Config, DEFAULT_NAME, serverOf } from './config.ts';
import { ConfigError } from './error.ts';

/** Gives all mappings one console, and one limit of connections for each server. One that sets none takes the others'. */
export function inOneProcess(configs: Config[]): Config[] {
  if (configs.length === 0) throw new ConfigError('There is no configuration in the list.');
  const nameTaken = (_: Config, name: string): string =>
    `both have the name "${name}". Give one a name of its own, with the key \`name\`.`;
  const sameOrders = ({ orders }: Config): string =>
    `both map the same orders of ${orders.table}. Have them differ in database, orders.table or orders.unpaid.`;
  refuseDuplicates(configs, ({ name }) => name, nameTaken);
  refuseDuplicates(firstOfEachFile(configs), baseNameOf, nameTaken);
  refuseDuplicates(configs, ordersKey, sameOrders);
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
    needsName: configs.length > 1 || config.name !== DEFAULT_NAME,
    limits: { ...config.limits, connections: limits.get(serverOf(config))!.connections },
  }));
}

/** A key holds back the order with its id, whichever table it was set for. Two files may share a prefix only if both name it. */
function refuseSharedKeys(configs: Config[]): void {
  const groups = groupBy(firstOfEachFile(configs), ({ redis, timeoutKeyPrefix }) =>
    JSON.stringify([redis, timeoutKeyPrefix]),
  );
  for (const [one, ...others] of groups.values()) {
    const other = others.find(
      ({ orders, explicit }) => orders.table !== one.orders.table && !(explicit.keyPrefix && one.explicit.keyPrefix),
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

function ordersKey({ database: { host, port, socketPath, database }, orders }: Config): string {
  return JSON.stringify([host, port, socketPath, database, orders.table, orders.unpaid]);
}

function refuseDuplicates(
  configs: Config[],
  keyOf: (one: Config) => string,
  why: (one: Config, key: string) => string,
): void {
  for (const [key, [one, other]] of groupBy(configs, keyOf))
    if (other) throw new ConfigError(`${one.source} and ${other.source} ${why(one, key)}`);
}

/** The mapping whose setting holds for all. */
function agreed(
  configs: Config[],
  setting: 'console' | 'connections',
  read: (config: Config) => unknown,
  why: string,
): Config {
  const [first = configs[0]!, ...others] = configs.filter(({ explicit }) => explicit[setting]);
  const rival = others.find((other) => JSON.stringify(read(other)) !== JSON.stringify(read(first)));
  if (!rival) return first;
  const key = setting === 'console' ? setting : 'limits.connections';
  throw new ConfigError(
    `${first.source} and ${rival.source} differ in ${key}. ${why}, so set it in one of them, or alike in both.`,
  );
}
