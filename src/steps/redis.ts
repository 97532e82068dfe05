import type { RedisStep } from '../config/config.ts';
import type { Row } from '../db/query.ts';
import { columnOf } from '../db/shop/order-sql.ts';
import { messageOf } from '../lib/errors.ts';
import { Failure, Outage } from '../lib/failure.ts';
import type { Outgoing } from '../lib/http.ts';
import { nameRedis, type RedisClient } from '../lib/redis/connect.ts';
import { DAY, SECOND } from '../lib/time/units.ts';
import type { Message } from '../lib/words/text.ts';
import { formatAmount, parseAmount, sumByKey } from './amounts.ts';

/**
 * An answer can be lost after the command has run. The marker is set with the change, so a repeat changes nothing: it
 * adds no second amount, and removes no buyer who has come back since. It holds 0 for a key that was gone, since a
 * later sale under that name must not get the amount either.
 */
const RUN_ONCE = `
local earlier = redis.call('GET', KEYS[2])
if earlier then return tonumber(earlier) end
local done, command = 1, ARGV[2]
if ARGV[1] == '1' then
  done = command == 'hincrby' and redis.call('HEXISTS', KEYS[1], ARGV[3]) or redis.call('EXISTS', KEYS[1])
end
if done == 1 then redis.call(command, KEYS[1], unpack(ARGV, 3)) end
redis.call('SET', KEYS[2], done)
return done`;
const DEL_IF_HOLDS = "return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0";
/** A marker outlives its step by this long, since a frozen worker or a fail-over may still repeat the step. */
const MARKER_LIFE = 7 * DAY;

/** The columns that `from` must select. */
export const REDIS_COLUMNS = {
  del: ['target'],
  incrby: ['target', 'amount'],
  hincrby: ['target', 'field', 'amount'],
  srem: ['target', 'member'],
};

/** `part` is a hash's field or a set's member. `values` follow the key in the command. */
type Command = { target: string; part?: string; holder?: string; values: string[]; text: string };

/** A row with a NULL in a column that the command uses does nothing. */
export function redisCommands({ command, onlyIfExists }: RedisStep, rows: Row[]): Command[] {
  const columns = REDIS_COLUMNS[command];
  const adds = columns.includes('amount');
  const lines = rows.flatMap((row) => {
    // No check at the start asks for this column, so one that is missed would delete somebody else's key.
    const value = command === 'del' ? Object.keys(row).find((name) => name.toLowerCase() === 'value') : undefined;
    if ([...columns, value].some((name) => name && columnOf(row, name) === null)) return [];
    const named = columns.find((name) => name === 'field' || name === 'member');
    const line = { target: String(row.target), part: named && String(row[named]), holder: value && String(row[value]) };
    return { ...line, key: JSON.stringify(line), amount: adds ? parseAmount(row.amount) : 0 };
  });
  return sumByKey(lines).map(({ target, part, holder, amount }) => {
    const values = [...(part === undefined ? [] : [part]), ...(adds ? [formatAmount(amount)] : [])];
    const condition = holder === undefined ? adds && onlyIfExists && 'if it exists' : `if it holds ${holder}`;
    const text = [command.toUpperCase(), target, ...values, condition].filter(Boolean).join(' ');
    return { target, part, holder, values, text };
  });
}

export function redisCall(
  redis: RedisClient,
  step: RedisStep,
  rows: Row[],
  idempotencyKey: string,
): Outgoing<Message> & { expireMarkers: () => Promise<unknown> } {
  const commands = redisCommands(step, rows);
  const marker = ({ target, part }: Command): string =>
    markerOf(target, part === undefined ? idempotencyKey : `${idempotencyKey}:${part}`);

  /** Resolves to 0 if its condition did not hold. */
  function run(command: Command): Promise<unknown> {
    const { target, holder, values } = command;
    if (holder !== undefined) return redis.eval(DEL_IF_HOLDS, 1, target, holder);
    if (step.command === 'del') return redis.del(target).then(() => 1);
    return redis.eval(RUN_ONCE, 2, target, marker(command), Number(step.onlyIfExists), step.command, ...values);
  }

  async function runAll(): Promise<Message> {
    const answers = await Promise.all(commands.map(run)).catch((error: unknown) => {
      const message = messageOf(error);
      if (/WRONGTYPE|not an integer|overflow|CROSSSLOT|same slot/.test(message)) {
        throw new Failure('permanent', message, { reason: 'Redis refused the key' });
      }
      throw new Outage('redis', `${step.name}, on ${nameRedis(step.address)}: ${message}`);
    });
    const left = commands
      .filter((_, index) => answers[index] === 0)
      .map(({ target, part }) => `${target} ${part ?? ''}`.trim());
    const done = commands.filter((_, index) => answers[index] !== 0).map(({ text }) => text);
    return {
      code: 'redis commands',
      command: step.command,
      count: done.length,
      done: done.join('; ').slice(0, 2000),
      left: left.join(', ').slice(0, 500),
    };
  }

  const markers = step.command === 'del' ? [] : commands.map(marker);
  return {
    describe: () => commands.map(({ text }) => text).join('\n'),
    timeout: 10 * SECOND,
    send: runAll,
    expireMarkers: () => Promise.all(markers.map((one) => redis.pexpire(one, MARKER_LIFE))),
  };
}

/** In a cluster a script's keys must share a slot, so the marker takes the hash tag of its key. */
function markerOf(key: string, idempotencyKey: string): string {
  const tag = /\{(.*?)\}/s.exec(key)?.[1];
  return `order-timeout:once:${tag ? `{${tag}}:${key}` : `{${key}}`}:${idempotencyKey}`;
}
