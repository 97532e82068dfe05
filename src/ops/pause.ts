import { stepNames } from '../config/config.ts';
import { recordAction } from '../db/journal/actions.ts';
import { inTransaction, type Journal } from '../db/journal/journal.ts';
import { EVERYTHING, pauseStep, readPauses, resumeSteps } from '../db/journal/pauses.ts';
import { stored, type Text } from '../lib/words/text.ts';
import { type JournalContext, UsageError } from './context.ts';

/** Without a step, everything. What is in progress finishes. `source` says who asks, for the record. */
export async function pause(
  { config, journal }: JournalContext,
  step: string | undefined,
  source: Text,
): Promise<{ changed: boolean; paused: string[] }> {
  if (step !== undefined) requireKnown(step, stepNames(config));
  return inTransaction(journal, async (trx) => {
    const changed = await pauseStep(trx, {
      step: step ?? EVERYTHING,
      cause: '',
      by: 'operator',
      reason: stored({ code: 'paused from', quote: source }),
      probeAt: 0,
    });
    if (changed)
      await recordAction(trx, { source, action: 'pause', detail: { code: 'some steps', steps: [step ?? EVERYTHING] } });
    return { changed, paused: await pausedSteps(trx) };
  });
}

/** `ended` are the steps whose pauses it has ended, and `paused` those that still have one. */
export type Resumption = { resumed: number; ended: string[]; paused: string[] };

/** Without a step, every pause ends, a breaker's too. While everything is paused, no step can be resumed alone. */
export async function resume(
  { config, journal }: JournalContext,
  step: string | undefined,
  source: Text,
): Promise<Resumption> {
  return inTransaction(journal, async (trx) => {
    const before = await pausedSteps(trx);
    if (step !== undefined && !before.includes(step)) requireKnown(step, stepNames(config));
    const held = step !== undefined && step !== EVERYTHING && before.includes(EVERYTHING);
    const resumed = held ? 0 : await resumeSteps(trx, step === undefined ? {} : { step });
    const paused = await pausedSteps(trx);
    const ended = before.filter((one) => !paused.includes(one));
    if (resumed > 0)
      await recordAction(trx, { source, action: 'resume', detail: { code: 'some steps', steps: ended } });
    return { resumed, ended, paused };
  });
}

async function pausedSteps(journal: Journal): Promise<string[]> {
  return [...new Set((await readPauses(journal)).map(({ step }) => step))];
}

export function requireKnown(step: string, known: string[]): void {
  if (!known.includes(step)) throw new UsageError(`There is no step "${step}". The steps are: ${known.join(', ')}.`);
}
