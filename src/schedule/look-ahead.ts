/** Gives each unpaid order that falls due before long a timer, so that it is on time with or without its event. */
import type { Brakes } from '../cancel/brakes/review.ts';
import { SECOND } from '../lib/time/units.ts';
import { sleep } from '../lib/time/wait.ts';
import type { TriggerContext } from './context.ts';
import type { DueOrders } from './due-orders.ts';
import { ScanLoop } from './scan-loop.ts';

/** Page after page would crowd out the orders that are falling due meanwhile. */
const BETWEEN_PAGES_MS = 30;

export function lookAhead(context: TriggerContext, due: DueOrders, brakes: Brakes): ScanLoop {
  const { clock } = context;
  const loop = new ScanLoop(context, 'look-ahead', async (stop) => {
    const { unpaid } = loop;
    const from = clock.now();
    const to = from + loop.horizon;
    const spentBefore = unpaid.reader.spent;
    let run = { deadline: 0, length: 0 };
    const range = { from, to, timeouts: await unpaid.timeouts() };
    for await (const page of (await loop.mayFind(unpaid.query(range))) ? unpaid.pages(range) : []) {
      for (const { id, deadline } of await brakes.withoutSuspects(page, unpaid, range.timeouts)) {
        if (deadline !== run.deadline) run = { deadline, length: 0 };
        // The rest of a burst is left to the scan, so that the orders which follow it still find room on the wheel.
        if (++run.length > due.plenty) due.drop(deadline);
        else due.addAt({ id, trigger: 'wheel' }, deadline);
      }
      // Later pages hold only later orders.
      if (stop.aborted || (unpaid.byTime && due.wheelIsFull && due.droppedAt <= run.deadline)) break;
      if (due.nextAt < clock.now() + BETWEEN_PAGES_MS) await sleep(BETWEEN_PAGES_MS, stop);
    }
    // The next pass must have ended before the last of these timers fires.
    loop.by(Math.max(to - 2 * (unpaid.reader.spent - spentBefore), clock.now() + SECOND));
  });
  return loop;
}
