/** Figures over time, for all workers. They come from the counts per minute, so the journal's size does not matter. */

import { type Count, type Metric, readCounts } from '../db/journal/counts.ts';
import { readState } from '../db/journal/mapping-state.ts';
import { groupBy, sum } from '../lib/lists.ts';
import { DAY, HOUR, MINUTE } from '../lib/time/units.ts';
import { latenessQuantile } from '../observe/lateness.ts';
import { iso, type JournalContext } from './context.ts';

export const RANGES = ['1h', '24h', '7d'] as const;
export type ChartRange = (typeof RANGES)[number];

const SIZES: Record<ChartRange, { span: number; period: number }> = {
  '1h': { span: HOUR, period: MINUTE },
  '24h': { span: DAY, period: 20 * MINUTE },
  '7d': { span: 7 * DAY, period: 2 * HOUR },
};

/** Lateness is the upper end of a bucket, and `null` where nothing was cancelled. */
export type Figures = { cancelled: number; latenessP50Ms: number | null; latenessP99Ms: number | null };
/** `overdue` is the highest backlog that a scan saw, and `null` where there was no scan. */
export type Point = Figures & { at: string; overdue: number | null };
export type Charts = Figures & {
  range: ChartRange;
  periodMs: number;
  points: Point[];
  byTrigger: Record<string, number>;
};

/** The last point is the period that is under way. */
export async function charts({ journal }: JournalContext, range: ChartRange): Promise<Charts> {
  const { span, period } = SIZES[range];
  const { now } = await readState(journal);
  const from = now - (now % period) + period - span;
  const read = (metric: Metric): Promise<Count[]> => readCounts(journal, metric, from, period);
  const cancelled = await read('cancelled');
  const lateness = await read('lateness');
  const overdue = await read('overdue');

  const points = Array.from({ length: span / period }, (_, index): Point => {
    const at = from + index * period;
    const within = (counts: Count[]): Count[] => counts.filter((count) => count.at === at);
    return { at: iso(at), ...figures(within(cancelled), within(lateness)), overdue: within(overdue)[0]?.count ?? null };
  });
  return { range, periodMs: period, points, ...figures(cancelled, lateness), byTrigger: byLabel(cancelled) };
}

export function byLabel(counts: Count[]): Record<string, number> {
  return Object.fromEntries([...groupBy(counts, ({ label }) => label)].map(([label, own]) => [label, sum(own)]));
}

export function figures(cancelled: Count[], lateness: Count[]): Figures {
  return {
    cancelled: sum(cancelled),
    latenessP50Ms: latenessQuantile(lateness, 0.5),
    latenessP99Ms: latenessQuantile(lateness, 0.99),
  };
}
