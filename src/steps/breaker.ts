/**
 * Pauses a step that fails for everybody, and resumes it when a probe gets through. The pause is in MySQL, so it holds
 * for all workers. Only first attempts count against a step, so bad orders cannot open it by being retried.
 */
import { PAYMENT_STEP } from '../config/config.ts';
import { countLettersSince } from '../db/journal/dead-letters.ts';
import type { Journal } from '../db/journal/journal.ts';
import { moveProbe, type Pause, pauseStep, resumedAt, resumeSteps } from '../db/journal/pauses.ts';
import { SECOND } from '../lib/time/units.ts';
import { stored } from '../lib/words/text.ts';
import type { Attempt, Result } from './attempt.ts';
import type { Finished } from './finished.ts';

const ORDERS_IN_A_ROW = 50;
const FIRST_PROBE = 2 * SECOND;
const LONGEST_BETWEEN_PROBES = 30 * SECOND;

export class Breaker {
  /** Per step, when each attempt of the current run of failures began. */
  private readonly failures = new Map<string, number[]>();
  private readonly lastSuccess = new Map<string, number>();

  constructor(
    private readonly waitsAt: string,
    private readonly steps: string[],
    private readonly pauseAt: number,
  ) {}

  /** Scattered time-outs end last and together, and would look like a run. So attempts count by when they began. */
  observe({ attempt, result }: Finished): void {
    for (const step of this.steps.filter((other) => passed(other, attempt, result))) {
      const began = Math.max(attempt.began, this.lastSuccess.get(step) ?? 0);
      this.lastSuccess.set(step, began);
      this.failures.set(step, this.failures.get(step)?.filter((other) => other > began) ?? []);
    }
    const { step, began } = attempt;
    const isFirst = attempt.earlierAttempts(step) === 0;
    if (isFirst && keepsFailing(attempt, result) && began > (this.lastSuccess.get(step) ?? 0))
      this.failures.set(step, [...(this.failures.get(step) ?? []).slice(1 - ORDERS_IN_A_ROW), began]);
  }

  /** Call it once these attempts are recorded. */
  async review(journal: Journal, finished: Finished[], now: number): Promise<void> {
    for (const probe of finished) for (const pause of probe.probeOf) await this.judgeProbe(journal, probe, pause, now);

    const failed = finished.filter(({ change, probeOf }) => change?.error && probeOf.length === 0);
    for (const [step, { change }] of new Map(failed.map((one) => [one.attempt.step, one]))) {
      const died = failed.some((one) => one.attempt.step === step && one.change?.state === 'dead');
      const why = await this.reasonToOpen(journal, step, died);
      if (!why) continue;
      const reason = stored({ ...why, reason: String(change?.reason) });
      await pauseStep(journal, { ...this.scopeOf(step), by: 'breaker', reason, probeAt: now + FIRST_PROBE });
    }
  }

  /** A payment channel that fails stops only its own lane. */
  private scopeOf(step: string): { step: string; cause: string } {
    return { step, cause: step === PAYMENT_STEP ? this.waitsAt : '' };
  }

  private async reasonToOpen(
    journal: Journal,
    step: string,
    died: boolean,
  ): Promise<{ code: 'failed in a row' | 'new dead letters'; count: number } | undefined> {
    if ((this.failures.get(step)?.length ?? 0) >= ORDERS_IN_A_ROW) {
      this.failures.delete(step);
      return { code: 'failed in a row', count: ORDERS_IN_A_ROW };
    }
    const letters = died
      ? await countLettersSince(journal, this.waitsAt, step, await resumedAt(journal, this.scopeOf(step)))
      : 0;
    return letters >= this.pauseAt ? { code: 'new dead letters', count: letters } : undefined;
  }

  private async judgeProbe(
    journal: Journal,
    { attempt, result }: Finished,
    { step, cause, pausedAt }: Pause,
    now: number,
  ): Promise<void> {
    if (passed(step, attempt, result)) {
      this.failures.delete(step);
      await resumeSteps(journal, { step, cause, paused_by: 'breaker' });
      return;
    }
    // A probe whose order never got as far as the step has shown nothing, and the next may go at once.
    const failed = ['failed', 'unsettled', 'outage'].includes(result.kind);
    const wait = Math.min(Math.max((now - pausedAt) / 2, FIRST_PROBE), LONGEST_BETWEEN_PROBES);
    await moveProbe(journal, { step, cause }, failed ? now + Math.round(wait) : now);
  }
}

function passed(step: string, { exchanges }: Attempt, result: Result): boolean {
  if (step !== PAYMENT_STEP && result.kind === 'committed') return true;
  return exchanges.some((exchange) => exchange.step === step && exchange.class === null);
}

/** A permanent failure is a dead letter at once, and counts towards `pauseAt` instead. A reminder leaves no letter. */
function keepsFailing({ entry }: Attempt, result: Result): boolean {
  if (result.kind === 'unsettled') return result.payment === null;
  return result.kind === 'failed' && (result.failure.class !== 'permanent' || entry.kind === 'reminder');
}
