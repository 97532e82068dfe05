/** What is wrong right now, across all workers. Alerts, `status` and the page all say the same because they ask here. */
import { cancellingSteps } from '../cancel/transaction.ts';
import { CANCEL_STEP, type Config } from '../config/config.ts';
import type { Alert } from '../journal/alerts.ts';
import { type Cause, letterCauses } from '../journal/dead-letters.ts';
import type { Journal } from '../journal/journal.ts';
import { findState, type MappingState } from '../journal/mapping-state.ts';
import { EVERYTHING, type Pause, readPauses } from '../journal/pauses.ts';
import { type Compensation, compensations, countWaitingIn } from '../journal/totals.ts';
import { type LiveWorker, liveWorkers } from '../journal/workers.ts';
import { standingKeyGap } from '../triggers/key-gap.ts';
import * as texts from './texts.ts';

export type Facts = {
  state: (MappingState & { now: number }) | undefined;
  workers: LiveWorker[];
  pauses: (Pause & { waiting: number })[];
  causes: Cause[];
  compensating: Compensation[];
};

export async function readFacts(journal: Journal, config: Config): Promise<Facts> {
  const pauses = [];
  for (const pause of await readPauses(journal)) {
    const lane = [EVERYTHING, ...cancellingSteps(config)].includes(pause.step) ? CANCEL_STEP : pause.step;
    pauses.push({ ...pause, waiting: await countWaitingIn(journal, lane) });
  }
  return {
    state: await findState(journal),
    workers: await liveWorkers(journal),
    pauses,
    causes: await letterCauses(journal),
    compensating: await compensations(journal),
  };
}

/** The most pressing first. */
export function problemsIn({ state, workers, pauses, causes, compensating }: Facts, config: Config): Alert[] {
  const outages = new Map(workers.flatMap((worker) => worker.outages).map((outage) => [outage.server, outage]));
  const keyGap = state && standingKeyGap(config, state);
  const letters = new Map<string, number>();
  for (const { step, count } of causes) letters.set(step, (letters.get(step) ?? 0) + count);

  const problems = [
    ...[...outages.values()].map(texts.outageAlert),
    ...(keyGap ? [texts.keyGapAlert(keyGap)] : []),
    ...pauses.map((pause) => texts.pauseAlert(pause, pause.waiting)),
    ...causes.map(texts.deadLetterAlert),
    ...[...letters]
      .filter(([, count]) => count >= config.deadLetters.alertAt)
      .map(([step, count]) => texts.manyLettersAlert(step, count)),
    ...(state?.longOverdue
      ? [texts.overdueAlert(config, state.longOverdue, state.now - (state.oldestOverdueAt ?? state.now))]
      : []),
    ...compensating.map(texts.compensationAlert),
  ];
  return problems.toSorted((a, b) => Number(b.level === 'critical') - Number(a.level === 'critical'));
}
