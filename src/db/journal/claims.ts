/**
 * A worker claims an entry by moving its due time a little into the future, and keeps moving it while it works.
 * So the work of a worker that died simply falls due again, and nobody has to notice the death.
 */
import type { Knex } from 'knex';
import { chunksOf } from '../../lib/lists.ts';
import { SECOND } from '../../lib/time/units.ts';
import { COLUMNS, type Entry, entriesBy, WAITING_STATES, type WaitingState } from './entries.ts';
import { type Journal, table, toColumns } from './journal.ts';

/** One worker's runner of one step. */
export type Holder = { workerId: string; step: string };
export type EntryChange = Partial<Omit<Entry, 'id'>>;

/** How long a dead worker's entries wait before another takes them. */
export const CLAIM_MS = 15 * SECOND;

/** The longest due first. Call it in a transaction. */
export async function lockDue(
  journal: Journal,
  step: string,
  state: WaitingState,
  now: number,
  limit: number,
): Promise<Entry[]> {
  return entriesBy(journal, 'by_due')
    .where({ lane: step, state })
    .where('due_at', '<=', now)
    .orderBy('due_at')
    .limit(limit)
    .forUpdate()
    .skipLocked()
    .select(COLUMNS);
}

export async function claim(journal: Journal, { workerId }: Holder, entries: Entry[], now: number): Promise<void> {
  if (entries.length === 0) return;
  await table(journal, 'journal')
    .whereRaw(among(idsOf(entries)))
    .update({ claimed_by: workerId, due_at: now + CLAIM_MS });
  for (const entry of entries) entry.claimedBy = workerId;
}

/** Changes only entries that the holder still has, so a worker that was frozen past its claim overwrites nothing. Returns how many. */
export async function changeClaimed(
  journal: Journal,
  holder: Holder,
  ids: number[],
  change: EntryChange,
): Promise<number> {
  if (ids.length === 0) return 0;
  return table(journal, 'journal')
    .whereRaw(among(ids))
    .where({ claimed_by: holder.workerId, lane: holder.step })
    .update(toColumns(COLUMNS, change));
}

/** For an entry that this transaction has locked. */
export async function changeLocked(trx: Journal, { id }: Entry, change: EntryChange): Promise<void> {
  await table(trx, 'journal').where({ id }).update(toColumns(COLUMNS, change));
}

/** Makes the entries that wait to try this step again due one after another, `spacing` apart. Returns how many. */
export async function bringForward(
  journal: Journal,
  { step, lanes }: { step: string; lanes: string[] },
  now: number,
  spacing: number,
): Promise<number> {
  const waiting = (entries: Knex.QueryBuilder): Knex.QueryBuilder =>
    entries
      .whereIn('state', WAITING_STATES)
      .whereIn('lane', lanes)
      .where({ step, claimed_by: '' })
      .where('due_at', '>', now);
  const ids: number[] = await waiting(entriesBy(journal, 'by_due')).orderBy('id').pluck('id');
  let moved = 0;
  for (const some of chunksOf(ids, 500)) {
    const dueAt = journal.db.raw('LEAST(due_at, ? + (FIELD(id, ?) - 1) * ?)', [now + moved * spacing, some, spacing]);
    moved += await waiting(table(journal, 'journal').whereRaw(among(some))).update({ due_at: dueAt });
  }
  return moved;
}

/** Whether a worker is at it right now. A dead worker's claim runs out. */
export function isClaimed({ claimedBy, dueAt }: Entry, now: number): boolean {
  return claimedBy !== '' && dueAt > now;
}

export function idsOf(entries: { id: number }[]): number[] {
  return entries.map(({ id }) => id);
}

/** Hundreds of bindings would cost the query builder more than the server needs for the rows. */
function among(ids: number[]): string {
  return `id IN (${ids.join(',')})`;
}
