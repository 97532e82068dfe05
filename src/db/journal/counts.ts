/**
 * Counts over time, summed over all workers, so that `status` and the charts never read the journal itself.
 *
 *   cancelled   by trigger                      succeeded   by step and attempt number
 *   lateness    by bucket, in milliseconds      overdue     the highest backlog that a scan saw
 *   missing     targets without a row, by step      reminders   sent, dropped and then paid, by step
 *   lastSuccess, lastFailure                    the time of the latest attempt, by step and payment channel
 *
 * `cancelled` and `succeeded` are written by the transaction that they count, so they agree with the journal whoever is killed.
 */
import { textLiteral } from '../../lib/sql/literals.ts';
import { HOUR, MINUTE } from '../../lib/time/units.ts';
import { execute } from '../query.ts';
import { type Journal, rowsOf } from './journal.ts';

export const METRICS = [
  'cancelled',
  'lateness',
  'succeeded',
  'overdue',
  'missing',
  'reminders',
  'lastSuccess',
  'lastFailure',
] as const;
/** Of these the highest is kept, and not the sum. */
const PEAKS: Metric[] = ['overdue', 'lastSuccess', 'lastFailure'];
export type Metric = (typeof METRICS)[number];
export type Count = { at: number; step: string; label: string; count: number };

/** What no chart shows is kept by the hour, which takes a sixtieth of the rows. */
export function periodOf(metric: Metric): number {
  return ['succeeded', 'reminders', 'lastSuccess', 'lastFailure'].includes(metric) ? HOUR : MINUTE;
}

/** Counts that gather in memory, to be added in one statement. */
export class Counts {
  private readonly sums = new Map<string, Omit<Count, 'at'> & { metric: Metric }>();

  add(metric: Metric, step: string, label: string | number, count = 1): void {
    const key = `${metric} ${step} ${label}`;
    const known = this.sums.get(key);
    if (!known) this.sums.set(key, { metric, step, label: String(label), count });
    else known.count = PEAKS.includes(metric) ? Math.max(known.count, count) : known.count + count;
  }

  /** A transaction passes its `workerId`. It then has rows of its own, and never waits for another worker's commit. */
  async write({ db, name }: Journal, at: number, workerId = ''): Promise<void> {
    const own = workerId && `:${workerId.slice(0, 6)}`;
    // Always in one order, or two of these statements could deadlock.
    const rows = [...this.sums]
      .toSorted(([a], [b]) => (a < b ? -1 : 1))
      .map(([, { metric, step, label, count }]) =>
        [[name, metric, step, label + own].map(textLiteral), at - (at % periodOf(metric)), count].join(),
      );
    this.sums.clear();
    if (rows.length === 0) return;
    await execute(
      db,
      `INSERT INTO order_timeout_counts (name, metric, step, label, minute_at, count) VALUES (${rows.join('),(')})
       ON DUPLICATE KEY UPDATE count = IF(metric IN (${PEAKS.map(textLiteral).join()}), GREATEST(count, VALUES(count)), count + VALUES(count))`,
    );
  }
}

/** One row for each `period` since `from`, each step and each label. */
export async function readCounts(journal: Journal, metric: Metric, from: number, period: number): Promise<Count[]> {
  const rows: { at: number; step: string; bare: string; count: string | number }[] = await rowsOf(journal, 'counts')
    .where({ metric })
    .where('minute_at', '>=', from)
    .groupBy('at', 'step', 'bare')
    .select('step', { at: journal.db.raw('minute_at - (minute_at - ?) % ?', [from, period]) })
    .select({ bare: journal.db.raw("SUBSTRING_INDEX(label, ':', 1)") })
    .select({ count: journal.db.raw(PEAKS.includes(metric) ? 'MAX(count)' : 'SUM(count)') });
  return rows.map(({ at, step, bare, count }) => ({ at, step, label: bare, count: Number(count) }));
}
