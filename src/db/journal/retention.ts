/** Deletes what is finished and old, a little at a time. Waiting work, dead letters and ignored ones are never touched. */
import type { Knex } from 'knex';
import { DAY } from '../../lib/time/units.ts';
import { WATCHED_FOR } from './cancellations.ts';
import { METRICS } from './counts.ts';
import { entriesBy } from './entries.ts';
import { inTransaction, type Journal, now, rowsOf, table } from './journal.ts';

const AT_ONCE = 500;
const FINISHED = ['done', 'dropped', 'extended', 'reminded'];
/** An order that was reopened with its old time keeps its cancellation, whose unique key stops a second one. */
const NOT_REOPENED = `(kind <> 'cancellation' OR NOT EXISTS (SELECT 1 FROM order_timeout_journal AS later
  WHERE (later.name, later.order_id, later.stamp, later.kind) = (order_timeout_journal.name,
    order_timeout_journal.order_id, order_timeout_journal.stamp, 'reopened')))`;

export function finishedBefore(journal: Journal, retention: number): Knex.QueryBuilder {
  return entriesBy(journal, 'by_due')
    .whereIn('state', FINISHED)
    .where({ lane: '' })
    .where('due_at', '<', now(journal, -retention));
}

/** Returns whether more may be left. */
export async function deleteSomeFinished(journal: Journal, retention: number): Promise<boolean> {
  return inTransaction(journal, async (trx) => {
    const ids: number[] = await finishedBefore(trx, retention)
      // While its cancellation is still watched, a late payment that was forgotten would be found again.
      .whereRaw("(kind <> 'late_payment' OR due_at < ?)", [now(trx, -WATCHED_FOR)])
      .whereRaw(NOT_REOPENED)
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

export async function deleteOldBookkeeping(journal: Journal, retention: number, stop: AbortSignal): Promise<void> {
  const kept = Math.max(retention, 7 * DAY);
  const old = [
    // Naming every metric lets the primary key serve.
    rowsOf(journal, 'counts').whereIn('metric', METRICS).where('minute_at', '<', now(journal, -kept)),
    rowsOf(journal, 'actions').where('created_at', '<', now(journal, -kept)),
    rowsOf(journal, 'shadow').where('seen_at', '<', now(journal, -kept)),
    rowsOf(journal, 'outbox').where('created_at', '<', now(journal, -DAY)),
    table(journal, 'calls').where('ends_at', '<', now(journal, -DAY)),
    rowsOf(journal, 'keys').where('ends_at', '<', now(journal)),
    rowsOf(journal, 'workers').where('seen_at', '<', now(journal, -DAY)),
  ];
  for (const rows of old) while (!stop.aborted && (await rows.clone().limit(AT_ONCE).delete()) === AT_ONCE);
}
