/** The cancellations of a span of time, as the journal recorded them. One page is in memory at a time. */
import type { Config } from '../config/config.ts';
import { answersOf } from '../db/journal/attempts.ts';
import { cancelledIn } from '../db/journal/cancellations.ts';
import { idsOf } from '../db/journal/claims.ts';
import { type Entry, type Resolution, recordOf } from '../db/journal/entries.ts';
import { type Row, readNow, select } from '../db/query.ts';
import type { Orders } from '../db/shop/orders.ts';
import { showKey } from '../db/shop/targets.ts';
import { groupBy } from '../lib/lists.ts';
import { SECOND } from '../lib/time/units.ts';
import { formatWall, zoneNamed } from '../lib/time/zones.ts';
import { sayStored } from '../lib/words/text.ts';
import { iso, type JournalContext, UsageError } from './context.ts';
import { parseSince, parseTime } from './since.ts';

/** `table` is `null` for a step that has left the configuration. */
export type Restored = { step: string; table: string | null; target: string; amount: string };

export type Cancellation = {
  /** The mapping's. */
  name: string;
  orderId: string;
  number: string | null;
  cancelledAt: string;
  /** The same, on the shop's clock. */
  localTime: string;
  deadline: string;
  /** As they were before. `null` if the release that cancelled it kept no record. */
  fields: Row | null;
  gave: Restored[];
  /** What each `redis` step did, by its name. */
  redis: Record<string, string>;
  /** The follow-up that it has yet to pass. */
  unfinished: string | null;
  /** What a person has done about a payment that came after it. */
  resolved: Resolution | null;
};

/** `complete` is whether retention has kept all of the span. */
export type History = { complete: boolean; pages: AsyncGenerator<Cancellation[]> };

/** A record may hold megabytes. */
const PAGE_SIZE = 500;

/** `until` is not included. Bad times are refused before anything is read. */
export async function history(
  context: JournalContext & { orders: Orders },
  { since, until }: { since: string; until?: string },
): Promise<History> {
  const { config, journal, orders } = context;
  const now = await readNow(journal.db);
  const from = await parseSince(context, since, now);
  const to = until === undefined ? now + 1 : await parseTime(context, '--until', until, now);
  if (to <= from) throw new UsageError(`--until ${until} is not after --since ${since}.`);
  const redisSteps = config.followUps.flatMap(({ kind, name }) => (kind === 'redis' ? name : []));

  async function* pages(): AsyncGenerator<Cancellation[]> {
    const span: [number, number] = [from - 1, Math.min(to - 1, now)];
    for await (const page of cancelledIn(journal, [span], ['orderId', 'deadlineAt', 'waitsAt', 'record'], PAGE_SIZE)) {
      const numbers = await orders.numbers(
        journal.db,
        page.map(({ orderId }) => orderId),
      );
      const answers = groupBy(await answersOf(journal, idsOf(page), redisSteps), ({ entryId }) => entryId);
      const local = await onShopClock(
        context,
        page.map(({ cancelledAt }) => Number(cancelledAt)),
      );
      yield page.map((entry, index) => ({
        name: config.name,
        orderId: entry.orderId,
        number: numbers.get(entry.orderId) ?? null,
        cancelledAt: iso(Number(entry.cancelledAt)),
        localTime: String(local[index]).slice(0, 19),
        deadline: iso(entry.deadlineAt),
        fields: entry.record === null ? null : (recordOf(entry).fields ?? {}),
        gave: restoredBy(config, entry),
        redis: Object.fromEntries(answers.get(entry.id)?.map(({ step, answer }) => [step, sayStored(answer)]) ?? []),
        unfinished: entry.waitsAt || null,
        resolved: recordOf(entry).resolved ?? null,
      }));
    }
  }
  return { complete: from >= now - config.retention, pages: pages() };
}

export function restoredBy({ sqlSteps }: Config, entry: Pick<Entry, 'record'>): Restored[] {
  return (recordOf(entry).gave ?? []).map(([step, key, amount]) => {
    const restore = sqlSteps.find(({ name }) => name === step);
    return { step, table: restore?.kind === 'restore' ? restore.table : null, target: showKey(key), amount };
  });
}

/** In the zone that `--since` is read in. */
async function onShopClock({ config, journal }: JournalContext, instants: number[]): Promise<unknown[]> {
  const { timezone = 'server' } = config.orders;
  if (timezone !== 'server' || instants.length === 0) {
    const zone = zoneNamed(timezone);
    return instants.map((at) => formatWall(at + zone(at)));
  }
  const columns = instants.map((at, index) => `FROM_UNIXTIME(${Math.floor(at / SECOND)}) AS t${index}`);
  return Object.values((await select(journal.db, `SELECT ${columns.join()}`))[0] ?? {});
}
