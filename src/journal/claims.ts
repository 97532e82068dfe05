/**
 * A worker claims an entry by moving its due time a little into the future, and keeps moving it while it works.
 * So the work of a worker that died simply falls due again, and nobody has to notice the death.
 */
import { textLiteral } from '../sql/literals.ts';
import { select } from '../sql/query.ts';
import { COLUMNS, type Entry, entriesBy, WAITING_STATES, type WaitingState } from './entries.ts';
import { type Journal, table } from './journal.ts';

export type Place = { lane: string; state: WaitingState };
export type Claimant = {
  workerId: string;
  now: number;
  until: number;
  /** What it is still at. Such an entry is due after a long freeze, or when its retry is quicker than the commit's answer. */
  held: { has(id: number): boolean };
};
export type Holder = { workerId: string; lane: string };
export type Change = Partial<Omit<Entry, 'id'>>;

/** Call it in a transaction. */
export async function claimDue(
  journal: Journal,
  place: Place,
  claimant: Claimant,
  { limit, newestFirst = false }: { limit: number; newestFirst?: boolean },
): Promise<Entry[]> {
  const due: Entry[] = await entriesBy(journal, 'by_due')
    .where(place)
    .where('due_at', '<=', claimant.now)
    .orderBy('due_at', newestFirst ? 'desc' : 'asc')
    .limit(limit)
    .forUpdate()
    .skipLocked()
    .select(COLUMNS);
  const entries = due.filter(({ id }) => !claimant.held.has(id));
  if (entries.length > 0) {
    await table(journal, 'journal')
      .whereRaw(among(idsOf(entries)))
      .update({ claimed_by: claimant.workerId, due_at: claimant.until });
  }
  for (const entry of entries) entry.claimedBy = claimant.workerId;
  return entries;
}

/** Changes only entries that this worker's lane still has, so one that was frozen past its claim overwrites nothing. */
export async function changeClaimed(
  journal: Journal,
  { workerId, lane }: Holder,
  ids: number[],
  change: Change,
): Promise<void> {
  if (ids.length === 0) return;
  const values = Object.entries(change).map(([field, value]) => [COLUMNS[field as keyof Change], value]);
  await table(journal, 'journal')
    .whereRaw(among(ids))
    .where({ claimed_by: workerId, lane })
    .update(Object.fromEntries(values));
}

/** Which of these lanes have work that is due, in one cheap statement. */
export async function placesWithWork(journal: Journal, lanes: string[], now: number): Promise<Place[]> {
  const places = lanes.flatMap((lane) => WAITING_STATES.map((state) => ({ lane, state })));
  const tests = places.map(
    ({ lane, state }, index) => `EXISTS (SELECT 1 FROM order_timeout_journal FORCE INDEX (by_due)
      WHERE name = ${textLiteral(journal.name)} AND state = '${state}' AND lane = ${textLiteral(lane)}
      AND due_at <= ${now}) AS p${index}`,
  );
  const [found] = await select<Record<string, unknown>>(journal.db, `SELECT ${tests.join(', ')}`);
  return places.filter((_, index) => Number(found?.[`p${index}`]) === 1);
}

export function idsOf(entries: { id: number }[]): number[] {
  return entries.map(({ id }) => id);
}

/** Hundreds of bindings would cost the query builder more than the server needs for the rows. */
function among(ids: number[]): string {
  return `id IN (${ids.join(',')})`;
}
