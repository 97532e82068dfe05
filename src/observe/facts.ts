/** All that a verdict rests on, from the worker's own tables. */
import type { Config } from '../config/config.ts';
import { type Cause, letterCauses } from '../db/journal/dead-letters.ts';
import type { Journal } from '../db/journal/journal.ts';
import { countLatePayments, type LatePayments } from '../db/journal/late-payments.ts';
import { findState, type MappingState, type SomeOrders } from '../db/journal/mapping-state.ts';
import { type Pause, readPauses } from '../db/journal/pauses.ts';
import { BLIP, type Failing, failingWork, latestAttempts, type Waiting, waitingWork } from '../db/journal/totals.ts';
import { type OutageReport, readWorkers, type SeenWorker } from '../db/journal/workers.ts';
import { groupBy, sum } from '../lib/lists.ts';

export type Facts = {
  state: (MappingState & { now: number }) | undefined;
  workers: SeenWorker[];
  lost: SeenWorker[];
  outages: OutageReport[];
  pauses: Pause[];
  waiting: Waiting[];
  /** By step and lane. It `answers` if it has just succeeded for some order, and has `recovered` if it has not failed since. */
  failing: (Failing & { answers: boolean; recovered: boolean })[];
  causes: Cause[];
  latePayments: LatePayments;
  /** Late payments that have been refunded, and whose orders still say paid. */
  refunded: SomeOrders;
};

/** A worker passes its `own` outages: one that MySQL lets read but not write could not have reported them. */
export async function readFacts(journal: Journal, config: Config, own: OutageReport[] = []): Promise<Facts> {
  const waiting = await waitingWork(journal);
  const { live: workers, lost } = await readWorkers(journal);
  const state = await findState(journal);
  return {
    state,
    workers,
    lost,
    outages: [...own.filter(({ server }) => server !== 'redis'), ...workers.flatMap(({ outages }) => outages)],
    pauses: await readPauses(journal),
    waiting,
    failing: await readFailing(journal, waiting, workers, state?.now ?? 0),
    causes: await letterCauses(journal),
    ...(await countLatePayments(journal, config)),
  };
}

async function readFailing(
  journal: Journal,
  waiting: Waiting[],
  workers: SeenWorker[],
  now: number,
): Promise<Facts['failing']> {
  const placeOf = ({ step, lane }: Failing): string => `${step} ${lane}`;
  const failed = groupBy(await failingWork(journal, waiting), placeOf);
  const hanging = groupBy(
    workers.flatMap((worker) => worker.hanging ?? []),
    placeOf,
  );
  if (failed.size + hanging.size === 0) return [];
  const latest = await latestAttempts(journal, now);
  // A call that hangs may be the retry of one that has failed, so the two are not added up.
  return [...new Map([...hanging, ...failed])].map(([place, own]) => {
    const { successAt, failureAt } = latest(own[0]);
    const recovered = successAt > failureAt && now - failureAt > BLIP && !hanging.has(place);
    return { ...own[0], count: sum(own), answers: now - successAt < 2 * BLIP, recovered };
  });
}
