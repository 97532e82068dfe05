import { sum } from '../lib/lists.ts';
import { DAY, MINUTE, SECOND } from '../lib/time/units.ts';

/** The upper ends of the lateness buckets, in milliseconds. They are stored as labels, so they can only be added to. */
export const LATENESS_BUCKETS = [5, 10, 15, 25, 35, 50, 75, 100, 150, 250, 500].concat(
  [1, 2.5, 5, 10, 30].map((seconds) => seconds * SECOND),
  [1, 5, 15, 60].map((minutes) => minutes * MINUTE),
  [0.25, 1, 3, 7, 30, 365].map((days) => days * DAY),
);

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
