import { createTask, type ScheduledTask } from 'node-cron';
import type { Log } from '../log.ts';
import { MINUTE } from './units.ts';

/** Calls `tick` on a cron schedule in UTC, never twice at once. `tick` handles its own failures. */
export function startCron(expression: string, log: Log, tick: () => unknown): ScheduledTask {
  const note = (message: unknown): void => log.debug({ cron: String(message) }, 'cron');
  const task = createTask(expression, tick, {
    timezone: 'UTC',
    noOverlap: true,
    // By default a tick that a busy moment delays by two seconds is dropped.
    missedExecutionTolerance: MINUTE,
    logger: { debug: note, info: note, warn: note, error: note },
  });
  void task.start();
  return task;
}

/** The longest wait between two of the coming ticks. An expression does not tell: a step of 45 s waits 45 s, then 15. */
export function longestGap(expression: string): number {
  const task = createTask(expression, () => {}, { timezone: 'UTC' });
  const runs = task.getNextRuns(12).map((run) => run.getTime());
  void task.destroy();
  return Math.max(...runs.map((run, index) => run - (runs[index - 1] ?? run)));
}
