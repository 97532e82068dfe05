import { stepNames } from '../config/config.ts';
import { recordAction } from '../db/journal/actions.ts';
import { inTransaction } from '../db/journal/journal.ts';
import { EVERYTHING, pauseStep, readPauses, resumeSteps } from '../db/journal/pauses.ts';
import { type JournalContext, UsageError } from './context.ts';

/** Without a step, everything. What is in progress finishes. `source` says who asks, for the record. */
export async function pause(
  { config, journal }: JournalContext,
  step: string | undefined,
  source: string,
): Promise<{ paused: string[] }> {
  if (step !== undefined) requireKnown(step, stepNames(config));
  return inTransaction(journal, async (trx) => {
    await pauseStep(trx, {
      step: step ?? EVERYTHING,
      cause: '',
      by: 'operator',
      reason: `Paused from the ${source}.`,
      probeAt: 0,
    });
    await recordAction(trx, { source, action: 'pause', detail: step ?? 'everything' });
    return { paused: (await readPauses(trx)).map((other) => other.step) };
  });
}

/** Without a step, every pause ends, a breaker's too. */
export async function resume(
  { config, journal }: JournalContext,
  step: string | undefined,
  source: string,
): Promise<{ resumed: number; paused: string[] }> {
  return inTransaction(journal, async (trx) => {
    const resumed = await resumeSteps(trx, step === undefined ? {} : { step });
    if (step !== undefined && resumed === 0) requireKnown(step, stepNames(config));
    if (resumed > 0) await recordAction(trx, { source, action: 'resume', detail: step ?? 'everything' });
    return { resumed, paused: (await readPauses(trx)).map((other) => other.step) };
  });
}

function requireKnown(step: string, known: string[]): void {
  if (!known.includes(step)) throw new UsageError(`There is no step "${step}". The steps are: ${known.join(', ')}.`);
}
