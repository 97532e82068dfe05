/**
 * Whether the time column is read as the shop means it. Live keys can prove that either way, and so can an order from
 * the future. An order that merely looks old may come from a quiet shop, so that is only a warning.
 */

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
import { type Context, failed, ok, type Verdict, warning } from '../checks/check.ts';

const HALF_HOUR = HOUR / 2;
const TOLERANCE = MINUTE;
const ENOUGH_KEYS = 3;
const AGAIN = 'Place an order, and run this again at once.';

export async function checkZone(context: Context & { redis?: RedisClient }, latest: Order[]): Promise<Verdict> {
  const { config, orders, redis } = context;
  const unreadable = await checkMissingTimes(context, latest);
  if (unreadable) return unreadable;
  const instants = latest.flatMap(({ reading }) => (reading && orders.deadlines.time.instant(reading)) || []);
  const now = latest[0]?.readAt;
  if (now === undefined || instants.length === 0) return warning('There is no order to check it on.', AGAIN);

  const keys = redis && (await measureKeyGap({ redis, config }, latest, now));
  const created = config.orders.time.key === 'timeoutFrom';
  const ahead = (created ? Math.max(...instants) : (instants[0] ?? now)) - now;
  if (keys?.gap) return keyVerdict(context, keys, created ? -ahead : Number.POSITIVE_INFINITY);

  const size = formatDuration(Math.round(Math.abs(ahead) / MINUTE) * MINUTE || Math.abs(ahead));
  const newest = `The newest order's ${orders.deadlines.time.name} is ${size} ${ahead > 0 ? 'in the future' : 'ago'}`;
  if (created && ahead > TOLERANCE) {
    const fix = await zoneFix(context, Math.ceil((ahead - TOLERANCE) / HALF_HOUR) * HALF_HOUR);
    return failed(
      `${newest}, so orders would be cancelled late.`,
      fix ?? "Check the shop's clock and orders.timeoutFrom.",
    );
  }
  if (keys && keys.count >= ENOUGH_KEYS)
    return ok(`${counted(keys.count, 'live key')} agree with their orders' deadlines.`);
  if (orders.deadlines.time.type !== 'datetime' || Math.abs(ahead) < HOUR - 5 * MINUTE) return ok(`${newest}.`);

  const fix = await zoneFix(context, Math.round(ahead / HOUR) * HOUR);
  const effect = ahead > 0 ? 'late' : 'early';
  return warning(
    `${newest}. If that is not so, the zone is wrong, and orders would be cancelled ${effect}.`,
    fix ? `${AGAIN} If this stays: ${fix}` : AGAIN,
  );
}

/** An order without a time is never cancelled, which a shop may mean for some orders, but hardly for all. */
async function checkMissingTimes({ journal, orders }: Context, latest: Order[]): Promise<Verdict | undefined> {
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

/** `age` is how old the newest order looks, where its time is that of its placing. */
async function keyVerdict(context: Context, keys: KeyGap, age: number): Promise<Verdict> {
  const { title, detail } = tell({ kind: 'key-gap', ...keys });
  const shift = -Math.round(keys.gap / HALF_HOUR) * HALF_HOUR;
  // A timeout that has just been shortened leaves such keys too, but its orders do not look that old.
  const fits = Math.abs(shift) >= HOUR && Math.abs(keys.gap + shift) < 2 * TOLERANCE && age + shift > -TOLERANCE;
  const byZone = fits && (await zoneFix(context, shift));
  const fix =
    "Unless the timeout has just changed, make the keys' TTL and the deadline agree: check orders.timeout and orders.timezone.";
  return byZone ? failed(`${title}. ${detail}`, byZone) : warning(`${title}. ${detail}`, fix);
}

/** The setting that reads the column `shift` earlier, if there is such a zone. The connection runs in the present one. */
async function zoneFix({ journal, orders }: Context, shift: number): Promise<string | undefined> {
  const [row] = await select<{ minutes: string }>(
    journal.db,
    'SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW()) AS minutes',
  );
  const offset = Number(row?.minutes) * MINUTE + shift;
  if (orders.deadlines.time.type !== 'datetime' || offset < -12 * HOUR || offset > 14 * HOUR) return undefined;
  return `Set orders.timezone to the shop's zone, which seems to be "${formatOffset(offset)}".`;
}
