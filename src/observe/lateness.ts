import { sum } from '../lib/lists.ts';
import { DAY } from '../lib/time/units.ts';

/** The upper ends of the lateness buckets, in milliseconds. They are stored as labels, so they can only be added to. */
export const LATENESS_BUCKETS = [
  5,
  10,
  15,
  25,
  35,
  50,
  75,
  100,
  150,
  250,
  500,
  1000,
  2500,
  5000,
  10_000,
  30_000,
  60_000,
  300_000,
  900_000,
  3_600_000,
  ...[0.25, 1, 3, 7, 30, 365].map((days) => days * DAY),
];

/** The last bucket also takes whatever is later still. */
export function bucketOf(lateness: number): number {
  return LATENESS_BUCKETS.find((end) => lateness <= end) ?? Math.max(...LATENESS_BUCKETS);
}

/** The upper end of the bucket that holds this share of the counts, or `null` if there are none. */
export function latenessQuantile(counts: { label: string; count: number }[], share: number): number | null {
  let left = share * sum(counts);
  for (const { label, count } of counts.toSorted((a, b) => Number(a.label) - Number(b.label))) {
    left -= count;
    if (left <= 0) return Number(label);
  }
  return null;
}
