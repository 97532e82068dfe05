/** The cancellations of a span of time, as the journal recorded them. One page is in memory at a time. */
import type { Config } from '../config/config.ts';
import { answersOf } from '../db/journal/attempts.ts';
import { cancelledIn } from '../db/journal/cancellations.ts';
import { idsOf } from '../db/journal/claims.ts';
import { type Entry, entriesOfOrders, type GivenAmount, type Resolution, recordOf } from '../db/journal/entries.ts';
import { type Row, readNow, readSparing, select } from '../db/query.ts';
import { showKey } from '../db/shop/targets.ts';
import { groupBy } from '../lib/lists.ts';
import { SECOND } from '../lib/time/units.ts';
import { formatWall, zoneNamed } from '../lib/time/zones.ts';
import type { Fate } from '../lib/words/en/story.ts';
import { sayStored } from '../lib/words/text.ts';
import { iso, type JournalContext, type OrdersContext, UsageError } from './context.ts';
import { fateOfLatePayment } from './late-payments.ts';
import { parseSince, parseTime } from './since.ts';

/** `table` is `null` for a step that has left the configuration. */
export type Restored = { step: string; table: string | null; target: string; amount: string };

export type Cancellation = {
  /** The mapping's name. */
  name: string;
  orderId: string;
  number: string | null;
  cancelledAt: string;
  /** The same, on the shop's clock. */
  localTime: string;
  deadline: string;
  /** As they were before the cancellation. `null` if the release that cancelled it kept no record. */
  fields: Row | null;
  gave: Restored[];
  /** What could not be given back, because the target had no row. */
  missed: Restored[];
  /** What is known of each step, by its name. `redis` has those of that kind alone. */
  steps: Record<string, string>;
  redis: Record<string, string>;
  /** The follow-up that it has yet to pass. */
  unfinished: string | null;
  /** What has become of a payment that came after it, and what a person has recorded about that. */
  latePayment: Fate | null;
  resolved: Resolution | null;
  /** Why its follow-ups were dropped or, from release 0.2 and before, which targets had no row. */
  note: string | null;
};

/** `complete` is whether retention has kept all of the span. */
export type History = { complete: boolean; pages: AsyncGenerator<Cancellation[]> };

/** A record may hold megabytes. */
const PAGE_SIZE = 500;

/** `until` is not included. Bad times are refused before anything is read. */
export async function history(
  context: OrdersContext,
  { since, until }: { since: string; until?: string },
): Promise<History> {
  const { config, journal } = context;
  const now = await readNow(journal.db);
  const from = await parseSince(context, since, now);
  const to = until === undefined ? now + 1 : await parseTime(context, '--until', until, now);
  if (to <= from) throw new UsageError(`--until ${until} is not after --since ${since}.`);

  async function* pages(): AsyncGenerator<Cancellation[]> {
    const span: [number, number] = [from - 1, Math.min(to - 1, now)];
    for await (const page of cancelledIn(journal, [span], ['orderId'], PAGE_SIZE)) yield await describe(context, page);
  }
  return { complete: from >= now - config.retention, pages: pages() };
}

async function describe(
  context: OrdersContext,
  page: Pick<Entry, 'id' | 'orderId' | 'cancelledAt'>[],
): Promise<Cancellation[]> {
  const { config, journal, orders } = context;
  const ids = [...new Set(page.map(({ orderId }) => orderId))];
  const entriesOf = await entriesOfOrders(journal, ids);
  const inShop = new Map(await readSparing(ids, (some) => orders.read(journal.db, some)));
  const numbers = await orders.numbers(journal.db, ids);
  const followUps = config.followUps.map(({ name }) => name);
  const answers = groupBy(await answersOf(journal, idsOf(page), followUps), ({ entryId }) => entryId);
  const local = await onShopClock(
    context,
    page.map(({ cancelledAt }) => Number(cancelledAt)),
  );
  return page.flatMap(({ id, orderId }, index) => {
    const entries = entriesOf.get(orderId) ?? [];
    const entry = entries.find((one) => one.id === id);
    // Retention has just deleted it.
    if (!entry) return [];
    const { fields = {}, resolved = null } = recordOf(entry);
    const answered = answers.get(id)?.map(({ step, answer }): [string, string] => [step, sayStored(answer)]) ?? [];
    const ofRedis = answered.filter(([step]) =>
      config.followUps.some(({ kind, name }) => kind === 'redis' && name === step),
    );
    return {
      name: config.name,
      orderId,
      number: numbers.get(orderId) ?? null,
      cancelledAt: iso(Number(entry.cancelledAt)),
      localTime: String(local[index]).slice(0, 19),
      deadline: iso(entry.deadlineAt),
      fields: entry.record === null ? null : fields,
      ...amountsOf(config, entry),
      steps: Object.fromEntries([...sqlStepsOf(config, entry), ...answered]),
      redis: Object.fromEntries(ofRedis),
      unfinished: entry.waitsAt || null,
      latePayment: fateOfLatePayment(entry.storedTime, inShop.get(orderId), entries, config.orders) ?? null,
      resolved,
      note: entry.state === 'dropped' ? sayStored(entry.note) : olderMissedOf(entry),
    };
  });
}

/** A group shares a statement, so nobody knows how many of its rows were this order's. */
function sqlStepsOf(config: Config, entry: Entry): [step: string, known: string][] {
  const { ran } = recordOf(entry);
  if (ran) return ran.map((step) => [step, 'ran']);
  return unrecordedSteps(config, entry).map((step) => [step, 'not recorded']);
}

/** The configured steps of which the release that cancelled it kept no record: 0.1 of any, and 0.2 of the `sql` ones. */
export function unrecordedSteps({ sqlSteps }: Config, entry: Entry): string[] {
  if (recordOf(entry).ran) return [];
  return sqlSteps.flatMap(({ kind, name }) => (kind === 'sql' || entry.record === null ? name : []));
}

export function amountsOf({ sqlSteps }: Config, entry: Entry): Record<'gave' | 'missed', Restored[]> {
  const { gave = [], missed = [] } = recordOf(entry);
  const restored = ([step, key, amount]: GivenAmount): Restored => {
    const restore = sqlSteps.find(({ name }) => name === step);
    return { step, table: restore?.kind === 'restore' ? restore.table : null, target: showKey(key), amount };
  };
  return { gave: gave.map(restored), missed: missed.map(restored) };
}

/** Release 0.2 and before wrote the targets without a row into the note of a cancellation. */
export function olderMissedOf(entry: Entry): string | null {
  return entry.state === 'dropped' || recordOf(entry).missed ? null : entry.note;
}

/** The times as text, in the zone that `--since` is read in. */
async function onShopClock({ config, journal }: JournalContext, instants: number[]): Promise<unknown[]> {
  const { timezone = 'server' } = config.orders;
  if (timezone !== 'server' || instants.length === 0) {
    const zone = zoneNamed(timezone);
    return instants.map((at) => formatWall(at + zone(at)));
  }
  const columns = instants.map((at, index) => `FROM_UNIXTIME(${Math.floor(at / SECOND)}) AS t${index}`);
  return Object.values((await select(journal.db, `SELECT ${columns.join()}`))[0] ?? {});
}
