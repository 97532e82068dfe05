/** The lease holder's periodic work besides the triggers. Each has its own loop, so a slow one delays no other. */
import { type WatchParts, watchLatePayments } from '../cancel/late-payments.ts';
import { parkOutsideLanes } from '../journal/dead-letters.ts';
import { deleteOldBookkeeping, deleteSomeFinished } from '../journal/retention.ts';
import type { Outages } from '../recovery/outages.ts';
import { onCron } from '../time/cron.ts';
import { MINUTE, SECOND } from '../time/units.ts';
import { repeat, sleep } from '../time/wait.ts';
import { problemsIn, readFacts } from './problems.ts';

export type DutyParts = WatchParts & { outages: Outages };

const BETWEEN_DELETES_MS = 50;

export function startDuties(parts: DutyParts, stop: AbortSignal): void {
  const { config, outages } = parts;
  void repeat(SECOND, stop, () => outages.guard('alerting', () => review(parts, stop)));
  void repeat(Math.min(config.retention, MINUTE), stop, () => outages.guard('retention', () => deleteOld(parts, stop)));
  if (!config.orders.paid) return;
  const watch = (): Promise<boolean> => outages.guard('late-payment watch', () => watchLatePayments(parts, stop));
  void watch().then(() => onCron(config.scan.cron, stop, watch));
}

async function review({ config, journal, alerts }: DutyParts, stop: AbortSignal): Promise<void> {
  const began = performance.now();
  const facts = await readFacts(journal, config);
  const cost = performance.now() - began;
  await alerts.reconcile(problemsIn(facts, config).map(({ trouble: _trouble, ...alert }) => alert));
  // During a rolling upgrade, a step that only the new workers know is not gone.
  const lanes = facts.workers.flatMap((worker) => worker.lanes);
  if (lanes.length > 0) await parkOutsideLanes(journal, lanes);
  // Counting a great many dead letters must not keep the database busy.
  await sleep(Math.min(10 * cost, 10 * SECOND), stop);
}

async function deleteOld({ config, journal }: DutyParts, stop: AbortSignal): Promise<void> {
  await deleteOldBookkeeping(journal, config.retention);
  while (!stop.aborted && (await deleteSomeFinished(journal, config.retention))) await sleep(BETWEEN_DELETES_MS, stop);
}
