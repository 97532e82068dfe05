/**
 * node-cron says when, in UTC, but does not do the waiting. Its own timer rounds the time in the machine's zone, which
 * in the hour that a clock change repeats sets it back an hour: it then spins, and runs nothing until that hour ends.
 */
import { createTask } from 'node-cron';
import { MINUTE } from './units.ts';
import { sleep } from './wait.ts';

/** Calls `tick` on a cron schedule, never twice at once, until `stop` aborts. `tick` handles its own failures. */
export async function onCron(expression: string, stop: AbortSignal, tick: () => unknown): Promise<void> {
  while (!stop.aborted) {
    const [next = Number.POSITIVE_INFINITY] = nextRuns(expression, 1);
    while (Date.now() < next && !stop.aborted) await sleep(Math.min(next - Date.now(), MINUTE), stop);
    if (!stop.aborted) await tick();
  }
}

/** The longest wait between two of the coming ticks. An expression does not tell: a step of 45 s waits 45 s, then 15. */
export function longestGap(expression: string): number {
  const runs = nextRuns(expression, 12);
  return Math.max(...runs.map((run, index) => run - (runs[index - 1] ?? run)));
}

function nextRuns(expression: string, count: number): number[] {
  const task = createTask(expression, () => {}, { timezone: 'UTC' });
  const runs = task.getNextRuns(count).map((run) => run.getTime());
  void task.destroy();
  return runs;
}
