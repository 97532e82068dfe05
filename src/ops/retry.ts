import { CANCEL_STEP, cancelLane, cancellingSteps, stepNames } from '../config/config.ts';
import { recordAction } from '../db/journal/actions.ts';
import { bringForward } from '../db/journal/claims.ts';
import { findState } from '../db/journal/mapping-state.ts';
import { moveProbe, pausesOver } from '../db/journal/pauses.ts';
import type { Text } from '../lib/words/text.ts';
import type { JournalContext } from './context.ts';
import { REPLAY_SPACING_MS } from './dead-letters.ts';
import { requireKnown } from './pause.ts';

/** Makes the work that has failed at a step due now, at the pace of a replay. While it is `paused`, that work still waits. */
export async function retry(
  { config, journal }: JournalContext,
  step: string,
  source: Text,
): Promise<{ retried: number; paused: boolean }> {
  requireKnown(step, stepNames(config));
  const cancelling = cancellingSteps(config).includes(step);
  const lanes = cancelling ? [CANCEL_STEP, ...config.payment.channels.map((_, index) => cancelLane(index))] : [step];
  const state = await findState(journal);
  const retried = state ? await bringForward(journal, { step, lanes }, state.now, REPLAY_SPACING_MS) : 0;
  // A breaker ends by itself once its probe succeeds.
  await moveProbe(journal, { step }, 0);
  if (retried > 0) await recordAction(journal, { source, action: 'retry', detail: step });
  const pauses = await pausesOver(journal, cancelling ? cancellingSteps(config) : [step]);
  return { retried, paused: pauses.some(({ by }) => by !== 'breaker') };
}
