import type { RedisStep } from '../config/config.ts';
import type { Row } from '../db/query.ts';
import { columnOf } from '../db/shop/order-sql.ts';
import { messageOf } from '../lib/errors.ts';
import { Failure, Outage } from '../lib/failure.ts';
import { nameRedis, type RedisClient } from '../lib/redis/connect.ts';
import { DAY, SECOND } from '../lib/time/units.ts';
import { counted } from '../lib/wording.ts';
import { formatAmount, parseAmount, sumByKey } from './amounts.ts';
import type { Outgoing } from './attempt.ts';

/** An answer can be lost after the command has run. The marker is set with the change, so a repeat changes nothing. */
const INCRBY_ONCE = `
if redis.call('EXISTS', KEYS[2]) == 1 then return 0 end
redis.call('INCRBY', KEYS[1], ARGV[1])
redis.call('SET', KEYS[2], 1)
return 1`;
/** A marker stays while its step is unfinished. Then it gets this long, for a thawed worker or a MySQL that lost a commit. */
const MARKER_LIFE = 7 * DAY;

export function redisCall(
  redis: RedisClient,
  step: RedisStep,
  rows: Row[],
  idempotencyKey: string,
): Outgoing & { expireMarkers: () => Promise<unknown> } {
  const lines = rows
    .filter((row) => columnOf(row, 'target') !== null && (step.command === 'del' || columnOf(row, 'amount') !== null))
    .map((row) => ({ key: String(row.target), amount: step.command === 'del' ? 0n : parseAmount(row.amount) }));
  const commands = sumByKey(lines).map(({ key, amount }) => ({ key, amount: formatAmount(amount) }));
  const run = ({ key, amount }: { key: string; amount: string }): Promise<unknown> =>
    step.command === 'del' ? redis.del(key) : redis.eval(INCRBY_ONCE, 2, key, markerOf(key, idempotencyKey), amount);
  const describe = (): string =>
    commands.map(({ key, amount }) => (step.command === 'del' ? `DEL ${key}` : `INCRBY ${key} ${amount}`)).join('\n');

  async function runAll(): Promise<string> {
    await Promise.all(commands.map(run)).catch((error: unknown) => {
      const message = messageOf(error);
      if (/WRONGTYPE|not an integer|overflow|CROSSSLOT|same slot/.test(message)) {
        throw new Failure('permanent', message, { reason: 'Redis refused the key' });
      }
      throw new Outage('redis', `${step.name}, on ${nameRedis(step.address)}: ${message}`);
    });
    return `${step.command} on ${counted(commands.length, 'key')}`;
  }

  const markers = step.command === 'incrby' ? commands.map(({ key }) => markerOf(key, idempotencyKey)) : [];
  const expireMarkers = (): Promise<unknown> =>
    Promise.all(markers.map((marker) => redis.pexpire(marker, MARKER_LIFE)));
  return { describe, timeout: 10 * SECOND, send: runAll, expireMarkers };
}

/** In a cluster a script's keys must share a slot, so the marker takes the hash tag of its key. */
function markerOf(key: string, idempotencyKey: string): string {
  const tag = /\{(.*?)\}/s.exec(key)?.[1];
  return `order-timeout:once:${tag ? `{${tag}}:${key}` : `{${key}}`}:${idempotencyKey}`;
}
