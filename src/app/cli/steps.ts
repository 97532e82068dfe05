/** `pause`, `resume` and `retry`. */
import { commandFor } from '../../config/config.ts';
import { EVERYTHING } from '../../db/journal/pauses.ts';
import { ENGLISH } from '../../lib/words/english.ts';
import { sayStepList } from '../../lib/words/text.ts';
import { pause, type Resumption, resume } from '../../ops/pause.ts';
import { retry } from '../../ops/retry.ts';
import { type Session, SOURCE, withJournal } from './session.ts';
import { reportEach } from './several.ts';

export function pauseStep(session: Session, step?: string): Promise<void> {
  return reportEach(
    session,
    (config) => withJournal(config, (context) => pause(context, step, SOURCE)),
    ({ changed, paused }, _several, config) => [
      `${changed ? 'Paused' : 'Paused already'}: ${sayStepList(paused)}. Work waits until \`${session.suggest(commandFor(config, 'resume'))}\`.`,
    ],
  );
}

export function retryStep(session: Session, step: string): Promise<void> {
  return reportEach(
    session,
    (config) => withJournal(config, (context) => retry(context, step, SOURCE)),
    ({ retried, paused }) => [ENGLISH.done.retry(step, retried, paused)],
  );
}

export function resumeStep(session: Session, step?: string): Promise<void> {
  return reportEach(
    session,
    (config) => withJournal(config, (context) => resume(context, step, SOURCE)),
    (result) => [
      resumed(result, step),
      result.paused.length > 0 && ENGLISH.done.stillPaused(sayStepList(result.paused)),
    ],
  );
}

function resumed({ ended, paused }: Resumption, step: string | undefined): string {
  if (ended.length > 0) return ENGLISH.done.resume(sayStepList(ended));
  if (!step) return 'Nothing was paused.';
  return paused.includes(EVERYTHING)
    ? `Nothing has changed: ${step} stays paused while everything is. \`order-timeout resume\` ends every pause.`
    : `${step} had no pause of its own.`;
}
