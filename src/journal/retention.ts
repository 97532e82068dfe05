/** Deletes what is finished and old, a little at a time. Waiting work, dead letters and ignored ones are never touched. */
import { DAY } from '../time/units.ts';
import { entriesBy } from './entries.ts';
import { inTransaction, type Journal, now, rowsOf, table } from './journal.ts';

const AT_ONCE = 500;
const FINISHED = ['done', 'dropped'];

/** Returns whether more may be left. */
export async function deleteSomeFinished(journal: Journal, retention: number): Promise<boolean> {
  return inTransaction(journal, async (trx) => {
    const ids: number[] = await entriesBy(trx, 'by_due')
      .whereIn('state', FINISHED)
      .where({ lane: '' })
      .where('due_at', '<', now(trx, -retention))
      .limit(AT_ONCE)
      .forUpdate()
      .skipLocked()
      .pluck('id');
    if (ids.length === 0) return false;
    await table(trx, 'attempts').whereIn('entry_id', ids).delete();
    await table(trx, 'journal').whereIn('id', ids).delete();
    return ids.length === AT_ONCE;
  });
}

export async function deleteOldBookkeeping(journal: Journal, retention: number): Promise<void> {
  const old = [
    ['counts', 'minute_at', Math.max(retention, 7 * DAY)],
    ['actions', 'created_at', Math.max(retention, 7 * DAY)],
    ['outbox', 'created_at', DAY],
    ['workers', 'seen_at', DAY],
  ] as const;
  for (const [name, column, age] of old) {
    await rowsOf(journal, name).where(column, '<', now(journal, -age)).limit(AT_ONCE).delete();
  }
}
