/**
 * Counts over time, summed over all workers, so that `status` and the charts never read the journal itself.
 *
 *   cancelled   by trigger                      succeeded   by step and attempt number
 *   lateness    by bucket, in milliseconds      overdue     the highest backlog that a scan saw
 *   missing     targets without a row, by step
 */
import { HOUR, MINUTE } from '../../lib/time/units.ts';
import { type Journal, rowsOf, table } from './journal.ts';

export const METRICS = ['cancelled', 'lateness', 'succeeded', 'overdue', 'missing'] as const;
export type Metric = (typeof METRICS)[number];
export type Count = { at: number; step: string; label: string; count: number };

/** Successes are only ever summed over a week, which by the minute would be sixty times as many rows. */
export function periodOf(metric: Metric): number {
  return metric === 'succeeded' ? HOUR : MINUTE;
}

export async function addCounts(journal: Journal, counts: (Count & { metric: Metric })[]): Promise<void> {
  if (counts.length === 0) return;
  const merged = "IF(metric = 'overdue', GREATEST(count, VALUES(count)), count + VALUES(count))";
  await table(journal, 'counts')
    .insert(
      counts.map(({ at, ...count }) => ({
        ...count,
        name: journal.name,
        minute_at: at - (at % periodOf(count.metric)),
      })),
    )
    .onConflict()
    .merge({ count: journal.db.raw(merged) });
}

/** One row for each `period` since `from`, each step and each label. */
export async function readCounts(journal: Journal, metric: Metric, from: number, period: number): Promise<Count[]> {
  const rows: (Omit<Count, 'count'> & { count: string | number })[] = await rowsOf(journal, 'counts')
    .where({ metric })
    .where('minute_at', '>=', from)
    .groupBy('at', 'step', 'label')
    .select('step', 'label', { at: journal.db.raw('minute_at - (minute_at - ?) % ?', [from, period]) })
    .select({ count: journal.db.raw(metric === 'overdue' ? 'MAX(count)' : 'SUM(count)') });
  return rows.map((row) => ({ ...row, count: Number(row.count) }));
}
