/** The lease holder's periodic work besides the triggers. Each has its own loop, so a slow one delays no other. */
import { spansToWatch, watchLatePayments } from '../cancel/late-payments.ts';
import { closeObsoleteLetters, mayBeObsolete } from '../cancel/obsolete-letters.ts';
import { cancelledWithin } from '../db/journal/cancellations.ts';
import { deleteOldBookkeeping, deleteSomeFinished, finishedBefore } from '../db/journal/retention.ts';
import { HOUR, MINUTE } from '../lib/time/units.ts';
import { repeat, sleep } from '../lib/time/wait.ts';
import type { Alerts } from '../observe/alerts/alerts.ts';
import type { TriggerContext } from '../schedule/context.ts';
import { SHARE } from '../schedule/scan-budget.ts';

const BETWEEN_DELETES_MS = 50;

export function startUpkeep(context: TriggerContext & { alerts: Alerts }, stop: AbortSignal): void {
  const { config, journal, outages, gate, cron, clock } = context;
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
  void cron.follow(stop, () =>
    outages.guard('closing letters', async () => {
      if (!(await gate.mayFind(mayBeObsolete(journal, config).toQuery()))) return;
      const began = performance.now();
      await closeObsoleteLetters(context, stop);
      await sleep(Math.min((performance.now() - began) / SHARE, MINUTE), stop);
    }),
  );
  let watchedAt: number | undefined;
  const watch = (): Promise<boolean> =>
    outages.guard('late-payment watch', async () => {
      const spans = watchedAt && spansToWatch(watchedAt, clock.now());
      if (spans && !(await gate.mayFind(cancelledWithin(journal, spans).toQuery()))) return;
      watchedAt = await watchLatePayments(context, stop);
    });
  // Without `paid` there is nothing to find, but the first run records that, for a later file that has it.
  void watch().then(() => (config.orders.paid ? cron.follow(stop, watch) : undefined));
}
