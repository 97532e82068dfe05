/** What a start with this file would do that the workers so far have not. */
import { digestOf, stepNames } from '../../config/config.ts';
import { letterCauses } from '../../db/journal/dead-letters.ts';
import { waitingWork } from '../../db/journal/totals.ts';
import { liveWorkers } from '../../db/journal/workers.ts';
import type { Orders } from '../../db/shop/orders.ts';
import { UnpaidOrders } from '../../db/shop/unpaid-orders.ts';
import { groupBy, sum } from '../../lib/lists.ts';
import { SECOND } from '../../lib/time/units.ts';
import { counted } from '../../lib/wording.ts';
import { readAdoption } from '../adoption.ts';
import { ok, type Verdict, warning } from '../checks/check.ts';
import type { JournalContext } from '../context.ts';

export async function checkChange(context: JournalContext & { orders: Orders }): Promise<Verdict[]> {
  const { config, journal, orders } = context;
  const { now, adoptedAt, state } = await readAdoption(context);
  const workers = state ? await liveWorkers(journal) : [];
  if (workers.length > 0 && workers.every(({ mapping }) => mapping === digestOf(config)))
    return [ok('The running workers have this mapping.')];

  const unpaid = new UnpaidOrders(journal.db, orders);
  const due = await unpaid.count({ from: adoptedAt, to: now - SECOND, timeouts: await unpaid.timeouts() });
  if (!state) return [ok(`A first start would find ${counted(due, 'order')} due.`)];

  const more = due - state.overdue;
  const against = workers.length > 0 ? 'the running mapping' : "the worker's last scan";
  const verdicts =
    more > 0
      ? [
          warning(
            `With this file, ${counted(more, 'more order')} would be due at once than by ${against}.`,
            'Check the timeout, its unit and the zone. `order-timeout preview` lists them.',
          ),
        ]
      : [];
  const kept = stepNames(config);
  const letters = (await letterCauses(journal)).filter(({ cancelled }) => cancelled);
  const lost = [...(await waitingWork(journal)), ...letters].filter(({ step }) => !kept.includes(step));
  for (const [step, own] of groupBy(lost, (one) => one.step)) {
    verdicts.push(
      warning(
        `This file has no step ${step}, and it has ${counted(sum(own), 'order')} waiting there.`,
        'Keep the step until `order-timeout status` shows none, or they end as dead letters.',
      ),
    );
  }
  return verdicts.length > 0
    ? verdicts
    : [ok(`No more orders would be due than by ${against}, and no waiting work loses its step.`)];
}
