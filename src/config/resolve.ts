import type { z } from 'zod';
import { propertyOf } from '../lib/errors.ts';
import { proxies } from '../lib/http.ts';
import { formatDuration } from '../lib/wording.ts';
import { type Config, calleesOf, type FollowUp, type Reminder, type Retry, type SqlStep } from './config.ts';
import { conflictsIn, isSection, type Section } from './conflicts.ts';
import { parseDuration } from './duration.ts';
import { type Filled, fillVariables, inShard } from './environment.ts';
import { ConfigError } from './error.ts';
import { toMapping } from './orders.ts';
import { defaultMessage, errorOf, type Place, type Problem, problemsOf } from './problems.ts';
import { type ConfigInput, configSchema } from './schema.ts';
import { secretsOf } from './secrets.ts';
import { toChannel, toRetry, toStep } from './steps.ts';
import { inOneProcess } from './together.ts';

const DEFAULT_RETRY: Retry = {
  fast: ['1s', '2s', '4s'].map(parseDuration),
  slow: ['30s', '1m', '2m', '4m', '8m', '15m', '30m', '1h', '1h', '2h'].map(parseDuration),
};
const SERVERS = [
  { key: 'database', variable: 'DATABASE_URL', example: 'mysql://user:password@host:3306/shop' },
  { key: 'redis', variable: 'REDIS_URL', example: 'redis://host:6379/0' },
];

type Schema = ReturnType<typeof configSchema>;
type Origin = Place & {
  /** Where relative paths start. */
  directory: string;
  /** For a file: the names that `.env` sets. Only a file's values may hold the environment's variables. */
  inEnvFile?: string[];
};

/** Checks a program's configurations. Throws a ConfigError that lists every problem of the first that has any. */
export async function resolveConfigs(inputs: readonly ConfigInput[]): Promise<Config[]> {
  const configs: Config[] = [];
  for (const [index, input] of inputs.entries()) {
    const source = inputs.length > 1 ? `configuration[${index}]` : 'configuration';
    configs.push(...(await mappingsIn(input, { source, directory: process.cwd() })));
  }
  return inOneProcess(configs);
}

/** One mapping, or one for each shard. */
export async function mappingsIn(given: unknown, origin: Origin): Promise<Config[]> {
  if (!isSection(given)) throw errorOf(origin, [{ path: [], message: 'must hold keys, starting with orders.' }]);
  const schema = configSchema(origin.directory);
  const { shards, ...keys } = given;
  if (shards === undefined) return [await checkConfig(keys, schema, origin)];

  const { data, error } = await schema.pick({ shards: true }).safeParseAsync({ shards }, { reportInput: true });
  if (error) throw errorOf(origin, problemsOf(error.issues));
  const { source } = origin;
  const configs: Config[] = [];
  for (const [key, values] of Object.entries(data.shards ?? {})) {
    const config = await checkConfig(inShard(keys, values), schema, origin).catch((cause: unknown) => {
      if (cause instanceof ConfigError) cause.message += `\nThat is with the values of shards.${key}.`;
      throw cause;
    });
    const name = `${config.name}.${key}`;
    if (name.length > 64)
      throw new ConfigError(
        `${source}: shards.${key} makes the name ${name}, which is over 64 characters. Shorten it.`,
      );
    const shardOf = configs[0]?.shardOf ?? { name: config.name, database: config.database.database };
    configs.push({ ...config, name, shardOf, source: `${source}, shard ${key}` });
  }
  return configs;
}

async function checkConfig(keys: Section, schema: Schema, origin: Origin): Promise<Config> {
  const { source, inEnvFile } = origin;
  const { given, problems, used }: Filled = inEnvFile ? fillVariables(keys) : { given: keys, problems: [], used: [] };
  const input = { ...given };
  const defaulted = SERVERS.filter(({ key }) => given[key] === undefined);
  for (const { key, variable, example } of defaulted) {
    input[key] = process.env[variable];
    if (!input[key]) problems.push({ path: [key], message: `is missing. Set it, or ${variable}, to ${example}.` });
  }

  const parsed = await schema.safeParseAsync(input, { error: defaultMessage, reportInput: true });
  const reported = new Set(problems.map(({ path }) => path.join()));
  for (const { path, message } of [...problemsOf(parsed.error?.issues ?? []), ...conflictsIn(input)]) {
    if (reported.has(path.join())) continue;
    const variable = defaulted.find(({ key }) => key === path[0])?.variable;
    problems.push({ path, message: variable ? `${message} It comes from ${variable}.` : message });
  }
  if (!parsed.success || problems.length > 0) throw errorOf(origin, problems);

  const explicit = {
    console: given.console !== undefined,
    keyPrefix: given.timeoutKeyPrefix !== undefined,
    connections: Boolean(propertyOf(given.limits, 'connections')),
  };
  const config = { ...assemble(parsed.data), source, explicit };
  const early = earlyReminders(config);
  if (early.length > 0) throw errorOf(origin, early);
  if (config.alerts.length > 0 || calleesOf(config).some(({ kind }) => kind === 'http' || kind === 'builtIn'))
    requireUsableProxies();
  return { ...config, secrets: secretsOf(config, inEnvFile ?? [], used) };
}

/** The reminders that would be due before their order is placed. That is only known with fixed timeouts. */
function earlyReminders({ orders, reminders }: Pick<Config, 'orders' | 'reminders'>): Problem[] {
  const timeouts = orders.rules.map(({ after }) => after).filter((after) => after !== 'never');
  if (orders.time.key === 'deadline' || !timeouts.every((after) => typeof after === 'number')) return [];
  const longest = Math.max(0, ...timeouts) + orders.grace;
  const message = `must be shorter than the time that a buyer has to pay, which is ${formatDuration(longest)}.`;
  return reminders.flatMap(({ before }, index) =>
    before < longest ? [] : { path: ['reminders', index, 'before'], message },
  );
}

function requireUsableProxies(): void {
  const { httpProxy, httpsProxy } = proxies();
  for (const [name, url] of Object.entries({ HTTP_PROXY: httpProxy, HTTPS_PROXY: httpsProxy })) {
    if (url && !(/^(https?|socks5?):\/\/[^/?#]+\/?$/i.test(url) && URL.canParse(url)))
      throw new ConfigError(
        `${name} is not a proxy's URL. Write http://host:3128, with any user:password@ percent-encoded.`,
      );
  }
}

function assemble(parsed: z.output<Schema>): Omit<Config, 'source' | 'explicit' | 'secrets'> {
  const { database, redis, orders, steps, onLatePayment, reminders, payment, alerts, retry, ...plain } = parsed;
  const defaults = { retry: toRetry(retry, DEFAULT_RETRY), redis: redis! };
  const onCancel = steps.map((step, index) => toStep(step, `steps[${index}]`, defaults));
  const onLate = onLatePayment.map((step, index) => toStep(step, `onLatePayment[${index}]`, defaults));
  const channels = payment.channels.map((channel, index) => toChannel(channel, `payment.channels[${index}]`));
  return {
    ...plain,
    ...defaults,
    database: database!,
    orders: toMapping(orders),
    sqlSteps: onCancel.filter((step): step is SqlStep => !isFollowUp(step)),
    followUps: onCancel.filter(isFollowUp),
    onLatePayment: onLate.filter(isFollowUp),
    reminders: reminders.map(
      (step, index) => ({ ...toStep(step, `reminders[${index}]`, defaults), before: step.before }) as Reminder,
    ),
    payment: { maxWait: payment.maxWait, channels },
    alerts: alerts.flatMap((alert) => Object.values(alert).filter(Boolean)),
  };
}

function isFollowUp(step: SqlStep | FollowUp): step is FollowUp {
  return step.kind !== 'restore' && step.kind !== 'sql';
}
