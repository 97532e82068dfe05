/**
 * Whether the time column is read in the zone that the shop writes in. The rule is the worker's: one order that agrees
 * shows that the mapping is not wrong, and an error that makes deadlines later only warns.
 */
import { LONG_OVERDUE } from '../../cancel/brakes/zone.ts';
import { select } from '../../db/query.ts';
import type { Order } from '../../db/shop/orders.ts';
import type { RedisClient } from '../../lib/redis/connect.ts';
import { callsIn } from '../../lib/sql/calls.ts';
import { tokenize } from '../../lib/sql/tokens.ts';
import { HOUR, MINUTE } from '../../lib/time/units.ts';
import { formatOffset } from '../../lib/time/zones.ts';
import { counted, formatDuration } from '../../lib/wording.ts';
import { tell } from '../../lib/words/text.ts';
import { type KeyGap, measureKeyGap } from '../../schedule/doubts.ts';
import { type Context, failed, ok, type Result, warning } from '../checks/check.ts';

const HALF_HOUR = HOUR / 2;
const TOLERANCE = MINUTE;
const ENOUGH_KEYS = 3;
const AGAIN = 'Place an order, and run this again at once.';

export async function checkZone(context: Context & { redis?: RedisClient }, latest: Order[]): Promise<Result> {
  const { config, orders, redis } = context;
  const { time } = orders.deadlines;
  const unreadable = await checkMissingTimes(context, latest);
  if (unreadable) return unreadable;
  const dated = latest.flatMap(({ reading, unpaid, readAt }) => {
    const instant = reading && time.instant(reading);
    return instant ? { unpaid, readAt, age: readAt - instant } : [];
  });
  const [newest] = dated;
  if (!newest) return warning('There is no order to check it on.', AGAIN);

  const placed = config.orders.time.key === 'timeoutFrom';
  const keys = redis && (await measureKeyGap({ redis, config }, latest, newest.readAt));
  if (keys?.gap) {
    // If the zone were wrong by that gap, every order would look at least that old, or long overdue.
    const agrees = dated.some(({ unpaid, age }) =>
      placed ? age < keys.gap - TOLERANCE : unpaid && age <= LONG_OVERDUE,
    );
    return judgeKeys(context, keys, agrees);
  }
  if (keys && keys.count >= ENOUGH_KEYS)
    return ok(`${counted(keys.count, 'live key')} agree with their orders' deadlines.`);

  // Without keys, an order that looks old may come from a quiet shop, and one from the future may be a pre-order.
  const { age } = newest;
  const size = formatDuration(Math.round(Math.abs(age) / MINUTE) * MINUTE || Math.abs(age));
  const seen = `The newest order's ${time.name} is ${size} ${age < 0 ? 'in the future' : 'ago'}.`;
  const odd = (placed && age < -TOLERANCE) || (time.type === 'datetime' && Math.abs(age) >= HOUR - 5 * MINUTE);
  if (!odd) return ok(seen);
  const fix = await zoneFix(context, -roundTo(placed ? HALF_HOUR : HOUR, age));
  return warning(
    `${seen} If that is not so, the zone is wrong, and orders would be cancelled ${age < 0 ? 'late' : 'early'}.`,
    fix ? `${AGAIN} If this stays: ${fix}` : AGAIN,
  );
}

/** It fails only if the keys outlive the deadlines by what could be a zone's offset, and no order `agrees`. */
async function judgeKeys(context: Context, keys: KeyGap, agrees: boolean): Promise<Result> {
  const { title, detail } = tell({ kind: 'key-gap', ...keys });
  const error = roundTo(HALF_HOUR, keys.gap);
  const likeZone = Math.abs(error) >= HOUR && Math.abs(keys.gap - error) < 2 * TOLERANCE;
  const fix = likeZone && (await zoneFix(context, -error));
  if (fix && error > 0 && !agrees)
    return failed(`${title}. ${detail}`, `${fix} If the keys are meant to live that much longer: ${AGAIN}`);
  const advice =
    "Unless the shop means that, or has just changed its timeout, make the keys' TTL and the deadline agree.";
  return warning(`${title}. ${detail}`, `${advice} ${fix ? `If the TTL is right: ${fix}` : 'Check orders.timeout.'}`);
}

function roundTo(unit: number, ms: number): number {
  return Math.round(ms / unit) * unit;
}

/** An order without a time is never cancelled, which a shop may mean for some orders, but hardly for all. */
async function checkMissingTimes({ journal, orders }: Context, latest: Order[]): Promise<Result | undefined> {
  const { time } = orders.deadlines;
  const missing = latest.filter(({ reading }) => !(reading && time.instant(reading)));
  const example = missing.find(({ unpaid }) => unpaid);
  if (!example) return undefined;
  const message = `${time.name} is NULL or 0 for ${missing.length} of the ${counted(latest.length, 'newest order')}, such as ${example.id}. They have no deadline, and are never cancelled.`;
  const converts = callsIn(tokenize(orders.mapping.time.sql ?? '')).some(({ name }) => name === 'convert_tz');
  const [tried] = converts ? await select(journal.db, "SELECT CONVERT_TZ(NOW(), 'Asia/Tokyo', '+00:00') AS time") : [];
  const all = missing.length === latest.length;
  if (tried?.time === null) {
    return (all ? failed : warning)(
      `${message} The server has no time zone tables, so CONVERT_TZ gives NULL for a named zone.`,
      'Load them with mysql_tzinfo_to_sql, or give CONVERT_TZ offsets such as +09:00.',
    );
  }
  return all ? warning(message, `Check orders.${orders.mapping.time.key}.`) : undefined;
}

/** The setting that reads the column `shift` earlier, if there is such a zone. The connection runs in the present one. */
async function zoneFix({ journal, orders }: Context, shift: number): Promise<string | undefined> {
  const [row] = await select<{ minutes: string }>(
    journal.db,
    'SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW()) AS minutes',
  );
  const offset = Number(row?.minutes) * MINUTE + shift;
  if (orders.deadlines.time.type !== 'datetime' || shift === 0 || offset < -12 * HOUR || offset > 14 * HOUR)
    return undefined;
  return `Set orders.timezone to the shop's zone, which seems to be "${formatOffset(offset)}".`;
}
