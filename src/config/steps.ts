/** Steps, payment channels and their retries. `conflictsIn` sees to it that each has exactly one kind. */
import { z } from 'zod';
import type { RedisAddress } from '../lib/redis/connect.ts';
import { accountKeys } from './accounts.ts';
import { CANCEL_STEP, type Channel, type FollowUp, PAYMENT_STEP, type Retry, type SqlStep, stepAt } from './config.ts';
import { endpoint, endpointKeys, toEndpoint } from './endpoint.ts';
import type { PaymentFunction, StepFunction } from './functions.ts';
import { redisAddress } from './redis.ts';
import { runnable } from './run.ts';
import { groupQuery, predicate, restoreAssignments, statement } from './sql.ts';
import { boolean, callTimeout, column, DEFAULT_CALL_TIMEOUT, positiveDuration, reading, table } from './values.ts';

const delays = z.array(positiveDuration).max(100, 'is too long. The most is 100 delays.');

export const retry = z.strictObject({
  fast: z
    .union([delays, z.literal('adaptive')], { error: 'must be a list of delays, such as [1s, 2s], or adaptive.' })
    .optional()
    .describe("The delays before the first retries, or adaptive to follow the step's speed. Default [1s, 2s, 4s]."),
  slow: delays.optional().describe('The delays of compensation, after the fast ones. Default: ten, from 30s to 2h.'),
});

const name = z
  .string()
  .trim()
  .refine((given) => /^[^\p{Cc}\p{Cs}\p{Zl}\p{Zp}]{1,64}$/u.test(given), 'must be one line of 1 to 64 characters.')
  .refine(
    (given) => ![CANCEL_STEP, PAYMENT_STEP, '*'].includes(stepAt(given.toLowerCase())),
    `${CANCEL_STEP}, ${PAYMENT_STEP} and * are the worker's own names. Choose another.`,
  );

const items = groupQuery.optional().describe('A SELECT of rows to send along, with an order_id column and :ids.');
const runTimeout = callTimeout.optional().describe('With run: how long the function may take. Default 10s.');

const restore = z.strictObject({
  from: groupQuery.describe('A SELECT of order_id, target and amount, with :ids.'),
  table: table.describe('The table to give the amounts back to, such as sku.'),
  key: z
    .union([column, z.array(column).min(1, 'is empty. List the key columns.')], {
      error: 'must be a column, or a list of columns.',
    })
    .describe('The column of that table that target names, such as id. Or a list, of which from selects each.'),
  set: restoreAssignments.describe('A SET clause with :amount, such as stock = stock + :amount.'),
});

const httpKeys = endpointKeys.extend({ items });
const http = httpKeys.transform(
  reading((given: z.output<typeof httpKeys>) => ({ endpoint: toEndpoint(given), items: given.items })),
);

export function step(directory: string) {
  const redis = z.strictObject({
    command: z
      .enum(['del', 'incrby', 'hincrby', 'srem'])
      .describe('What to do to each key: del, incrby, hincrby or srem.'),
    from: groupQuery.describe('A SELECT with :ids of order_id, target (the key), and amount, field, member or value.'),
    onlyIfExists: boolean(z.boolean()).default(false).describe('Leaves a key or a field that is gone as it is.'),
    url: redisAddress(directory).optional().describe("Another Redis than the worker's."),
  });
  return z.strictObject({
    name: name.describe('What the journal and the commands call this step, such as release-stock.'),
    restore: restore.optional().describe('Gives amounts back, such as stock, in the cancelling transaction.'),
    sql: statement.optional().describe('One statement in the cancelling transaction, with :ids or :id.'),
    http: http.optional().describe('Calls an endpoint.'),
    redis: redis.optional().describe('Changes or deletes Redis keys after the commit.'),
    run: runnable<StepFunction>(directory).optional().describe("Calls a module's default export."),
    refund: boolean(z.literal(true, 'must be true. To refund nothing, remove the step.'))
      .optional()
      .describe("In onLatePayment: refunds the order's paid trades at its built-in channel."),
    timeout: runTimeout,
    items,
    retry: retry.optional().describe('Overrides fast, slow or both for this step.'),
  });
}

export function reminder(directory: string) {
  return step(directory)
    .pick({ name: true, http: true, run: true, timeout: true, items: true, retry: true })
    .extend({ before: positiveDuration.describe('How long before the deadline to send it, such as 5m.') });
}

export function channel(directory: string) {
  return z.strictObject({
    when: predicate.optional().describe('The orders of this channel, as a WHERE clause. Without it, all the rest.'),
    ...accountKeys(directory),
    trades: groupQuery.optional().describe("A SELECT of order_id and trade, with :ids. Default: the order's number."),
    http: endpoint.optional().describe('The endpoint that closes the trade.'),
    run: runnable<PaymentFunction>(directory).optional().describe('The module whose default export closes the trade.'),
    timeout: runTimeout,
  });
}

type GivenStep = z.output<ReturnType<typeof step>>;

export function toRetry(given: z.output<typeof retry> | undefined, defaults: Retry): Retry {
  return { fast: given?.fast ?? defaults.fast, slow: given?.slow ?? defaults.slow };
}

export function toStep(
  given: GivenStep,
  path: string,
  defaults: { retry: Retry; redis: RedisAddress },
): SqlStep | FollowUp {
  const common = { name: given.name, path, retry: toRetry(given.retry, defaults.retry) };
  if (given.restore) return { ...common, kind: 'restore', ...given.restore };
  if (given.sql) return { ...common, kind: 'sql', sql: given.sql };
  if (given.http) return { ...common, kind: 'http', ...given.http };
  if (given.refund) return { ...common, kind: 'refund' };
  if (given.redis) {
    const { url: address = defaults.redis, ...keys } = given.redis;
    return { ...common, kind: 'redis', ...keys, address };
  }
  const { run, timeout = DEFAULT_CALL_TIMEOUT } = given;
  return { ...common, kind: 'run', run: run!, timeout, items: given.items };
}

export function toChannel(given: z.output<ReturnType<typeof channel>>, path: string): Channel {
  const { when, run, trades, timeout = DEFAULT_CALL_TIMEOUT } = given;
  if (given.http) return { path, when, kind: 'http', endpoint: given.http };
  if (run) return { path, when, kind: 'run', run, timeout };
  const accounts = [given.alipay, given.wechat, given.stripe].filter((account) => account !== undefined);
  return { path, when, kind: 'builtIn', accounts, trades };
}
