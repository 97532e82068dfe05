/** Writes down what a lane's attempts came to. */
import type { Config } from '../config/config.ts';
import { groupBy } from '../group-by.ts';
import { addExchanges } from '../journal/attempts.ts';
import { changeClaimed, type Holder } from '../journal/claims.ts';
import { traceId } from '../journal/entries.ts';
import type { Journal } from '../journal/journal.ts';
import type { Log } from '../log.ts';
import type { Meter } from '../metrics/meter.ts';
import type { Finished } from './breaker.ts';
import { decide } from './decide.ts';
import type { RetryDelays } from './delays.ts';

export type RecordParts = { config: Config; workerId: string; delays: RetryDelays; meter: Meter; log: Log };

const MAX_JITTER = 0.2;

/** Attempts that end together get one time and one jitter, so that most share a change, and a statement. */
export function decideAll({ config, delays }: RecordParts, finished: Finished[], now: number): Finished[] {
  const jitter = 1 + Math.random() * MAX_JITTER;
  return finished.map(({ attempt, result, probeOf }) => {
    const circumstances = { config, now, jitter, probe: probeOf.length > 0, delays: () => delays.of(attempt.step) };
    return { attempt, result, probeOf, change: decide(attempt, result, circumstances) };
  });
}

export async function recordAll(journal: Journal, holder: Holder, finished: Finished[]): Promise<void> {
  for (const alike of groupBy(finished, ({ change }) => JSON.stringify(change)).values()) {
    const [{ change }] = alike;
    if (change)
      await changeClaimed(
        journal,
        holder,
        alike.map(({ attempt }) => attempt.entry.id),
        { ...change, claimedBy: '' },
      );
  }
  await addExchanges(
    journal,
    finished.flatMap(({ attempt }) => attempt.exchanges),
  );
}

/** Metrics and the log, once the record has committed. */
export function reportAll({ config, delays, meter, log }: RecordParts, finished: Finished[]): void {
  for (const { attempt, change } of finished) {
    for (const { step, class: failureClass, durationMs } of attempt.exchanges) {
      if (failureClass) {
        meter.failed(step, failureClass);
      } else {
        meter.succeeded(step, attempt.earlierAttempts(step) + 1);
        delays.observe(step, durationMs);
      }
    }
    if (!change?.error) continue;
    const { entry, step } = attempt;
    const about = {
      orderId: entry.orderId,
      step,
      attempt: change.attempts,
      error: change.error,
      traceId: traceId(config.name, entry),
    };
    if (change.state === 'dead') log.warn({ ...about, letter: entry.id, class: change.class }, 'dead letter');
    else log.debug(about, 'attempt failed');
  }
}
