import type { Commits } from './commits.ts';
import type { Cell } from './report/report.ts';
import { deadlineOf, type Schedule } from './schedule.ts';

/** By nearest rank. */
export function quantile(values: number[], share: number): number {
  return Float64Array.from(values).toSorted()[Math.ceil(values.length * share) - 1] ?? Number.NaN;
}

export type Lateness = { p50: Cell; p99: Cell; max: Cell; unfinished: number };

/** An order that is not cancelled at `endedAt` counts as late by that much, and marks the figures that it may raise. */
export function latenessOf({ seenAt }: Commits, schedule: Schedule, ids: number[], endedAt: number): Lateness {
  const until = (end: number): number[] => ids.map((id) => (seenAt[id] || end) - deadlineOf(schedule, id));
  const [least, most] = [until(endedAt), until(Number.POSITIVE_INFINITY)];
  const at = (share: number): Cell => {
    const value = quantile(least, share);
    return value === quantile(most, share) ? value : { over: value };
  };
  return { p50: at(0.5), p99: at(0.99), max: at(1), unfinished: ids.filter((id) => !seenAt[id]).length };
}
