/** What is wrong right now, across all workers. Alerts, `status` and the page all say the same because they ask here. */

import { CANCEL_STEP, type Config, cancellingSteps } from '../config/config.ts';
import type { Alert } from '../db/journal/alerts.ts';
import { type Cause, letterCauses } from '../db/journal/dead-letters.ts';
import type { Journal } from '../db/journal/journal.ts';
import { findState, type MappingState } from '../db/journal/mapping-state.ts';
import { EVERYTHING, type Pause, readPauses } from '../db/journal/pauses.ts';
import { type Compensation, compensations, waitingWork } from '../db/journal/totals.ts';
import { type LiveWorker, liveWorkers, type OutageReport } from '../db/journal/workers.ts';
import * as texts from './alerts/texts.ts';

export type Facts = {
  state: (MappingState & { now: number }) | undefined;
  workers: LiveWorker[];
  outages: OutageReport[];
  pauses: (Pause & { waiting: number })[];
  causes: Cause[];
  compensating: Compensation[];
};

/** A problem as data, from which the page words it in the reader's language. */
export type Trouble =
  | { kind: 'no-worker' }
  | ({ kind: 'outage' } & OutageReport)
  | { kind: 'key-gap'; gap: number; keys: number }
  | ({ kind: 'paused'; waiting: number } & Pause)
  | ({ kind: 'dead-letters' } & Cause)
  | { kind: 'many-letters'; step: string; count: number }
  | { kind: 'overdue'; count: number; oldest: number }
  | ({ kind: 'compensation' } & Compensation);
export type Problem = Alert & { trouble: Trouble };

/** A worker passes its `own` outages: one that MySQL lets read but not write could not have reported them. */
export async function readFacts(journal: Journal, config: Config, own: OutageReport[] = []): Promise<Facts> {
  const standing = await readPauses(journal);
  const work = standing.length > 0 ? await waitingWork(journal) : [];
  const pauses = standing.map((pause) => {
    const at = [EVERYTHING, ...cancellingSteps(config)].includes(pause.step) ? CANCEL_STEP : pause.step;
    return { ...pause, waiting: work.reduce((sum, { step, count }) => sum + (step === at ? count : 0), 0) };
  });
  const workers = await liveWorkers(journal);
  return {
    state: await findState(journal),
    workers,
    outages: [...own.filter(({ server }) => server !== 'redis'), ...workers.flatMap(({ outages }) => outages)],
    pauses,
    causes: await letterCauses(journal),
    compensating: await compensations(journal),
  };
}

/** The most pressing first. */
export function problemsIn({ state, outages, pauses, causes, compensating }: Facts, config: Config): Problem[] {
  const byServer = new Map(outages.map((outage) => [outage.server, outage]));
  // Keys that end too late set a brake instead.
  const keyGap = state?.keyGap && state.keyGap < 0 && { gap: state.keyGap, keys: state.keyGapKeys };
  const letters = new Map<string, number>();
  for (const { step, count } of causes) letters.set(step, (letters.get(step) ?? 0) + count);

  const oldest = state ? state.now - (state.oldestOverdueAt ?? state.now) : 0;
  const troubles: Trouble[] = [
    ...[...byServer.values()].map((outage) => ({ kind: 'outage' as const, ...outage })),
    ...(keyGap ? [{ kind: 'key-gap' as const, ...keyGap }] : []),
    ...pauses.map((pause) => ({ kind: 'paused' as const, ...pause })),
    ...causes.map((cause) => ({ kind: 'dead-letters' as const, ...cause })),
    ...[...letters]
      .filter(([, count]) => count >= config.deadLetters.alertAt)
      .map(([step, count]) => ({ kind: 'many-letters' as const, step, count })),
    ...(state?.longOverdue ? [{ kind: 'overdue' as const, count: state.longOverdue, oldest }] : []),
    ...compensating.map((step) => ({ kind: 'compensation' as const, ...step })),
  ];
  const problems = troubles.map((trouble) => problemOf(trouble, config));
  return problems.toSorted((a, b) => Number(b.level === 'critical') - Number(a.level === 'critical'));
}

export function problemOf(trouble: Trouble, config: Config): Problem {
  return { ...alertOf(trouble, config), trouble };
}

function alertOf(trouble: Trouble, config: Config): Alert {
  switch (trouble.kind) {
    case 'no-worker':
      return texts.NO_WORKER;
    case 'outage':
      return texts.outageAlert(trouble);
    case 'key-gap':
      return texts.keyGapAlert(trouble);
    case 'paused':
      return texts.pauseAlert(trouble, trouble.waiting);
    case 'dead-letters':
      return texts.deadLetterAlert(trouble);
    case 'many-letters':
      return texts.manyLettersAlert(trouble.step, trouble.count);
    case 'overdue':
      return texts.overdueAlert(config, trouble.count, trouble.oldest);
    case 'compensation':
      return texts.compensationAlert(trouble);
  }
}
