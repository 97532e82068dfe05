/** The lease holder's periodic work besides the triggers. Each has its own loop, so a slow one delays no other. */
import { spansToWatch, watchLatePayments } from '../cancel/late-payments.ts';
import { standingAlerts } from '../db/journal/alerts.ts';
import { cancelledWithin } from '../db/journal/cancellations.ts';
import { buryOrphans } from '../db/journal/dead-letters.ts';
import { deleteOldBookkeeping, deleteSomeFinished, finishedBefore } from '../db/journal/retention.ts';
import { ALIVE_FOR } from '../db/journal/workers.ts';
import { HOUR, MINUTE, SECOND } from '../lib/time/units.ts';
import { repeat, sleep } from '../lib/time/wait.ts';
import type { Alerts } from '../observe/alerts/alerts.ts';
import { readFacts } from '../observe/facts.ts';
import { problemOf } from '../observe/problems/problem.ts';
import { definitionsIn } from '../observe/problems.ts';
import type { TriggerContext } from '../schedule/context.ts';

type Context = TriggerContext & { alerts: Alerts };

const BETWEEN_DELETES_MS = 50;

export function startUpkeep(context: Context, stop: AbortSignal): void {
  const { config, journal, outages, alerts, gate, cron, clock } = context;
  void repeat(SECOND / 2, stop, async () => alerts.troubled && outages.guard('alerting', () => review(context, stop)));
  void repeat(HOUR, stop, () =>
    outages.guard('retention', () => deleteOldBookkeeping(journal, config.retention, stop)),
  );
  void repeat(Math.min(config.retention, MINUTE), stop, () =>
    outages.guard('retention', async () => {
      if (!(await gate.mayFind(finishedBefore(journal, config.retention).toQuery()))) return;
      while (!stop.aborted && (await deleteSomeFinished(journal, config.retention)))
        await sleep(BETWEEN_DELETES_MS, stop);
    }),
  );
  if (!config.orders.paid) return;
  let watchedAt: number | undefined;
  const watch = (): Promise<boolean> =>
    outages.guard('late-payment watch', async () => {
      const spans = watchedAt && spansToWatch(watchedAt, clock.now());
      if (spans && !(await gate.mayFind(cancelledWithin(journal, spans).toQuery()))) return;
      watchedAt = await watchLatePayments(context, stop);
    });
  void watch().then(() => cron.follow(stop, watch));
}

async function review({ config, journal, alerts }: Context, stop: AbortSignal): Promise<void> {
  const began = performance.now();
  const standing = await standingAlerts(journal);
  const facts = await readFacts(journal, config);
  const cost = performance.now() - began;
  // A backlog is alerted once it is `overdue`. After an outage, the other workers need a moment to be heard again.
  const silent = ['backlog', 'no-worker', performance.now() - alerts.mysqlBackAt < ALIVE_FOR && 'lost-workers'];
  const problems = definitionsIn(facts, config).filter(
    ({ key, level, covered }) =>
      level !== 'notice' && (!(covered || silent.includes(key)) || standing.some((alert) => alert.key === key)),
  );
  await alerts.reconcile(standing, problems.map(problemOf));
  // During a rolling deploy, a step that only the new workers know is not gone.
  const steps = facts.workers.flatMap((worker) => worker.steps);
  if (steps.length > 0) await buryOrphans(journal, steps);
  // Counting a great many dead letters must not keep the database busy.
  await sleep(Math.min(SECOND / 2 + 10 * cost, 10 * SECOND), stop);
}
