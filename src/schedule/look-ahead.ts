/** Gives each unpaid order that falls due before long a timer, so that it is on time with or without its event. */
import type { Brakes } from '../cancel/brakes/review.ts';
import { UnpaidOrders } from '../db/shop/unpaid-orders.ts';
import { SECOND } from '../lib/time/units.ts';
import { sleep } from '../lib/time/wait.ts';
import type { TriggerContext } from './context.ts';
import type { DueOrders } from './due-orders.ts';
import { ScanLoop } from './scan-loop.ts';

/** Page after page would crowd out the orders that are falling due meanwhile. */
const BETWEEN_PAGES_MS = 30;

export class LookAhead {
  readonly loop: ScanLoop;
  private readonly unpaid: UnpaidOrders;

  constructor(
    private readonly context: TriggerContext,
    private readonly due: DueOrders,
    private readonly brakes: Brakes,
  ) {
    this.unpaid = new UnpaidOrders(context.journal.db, context.orders);
    this.loop = new ScanLoop(context, 'look-ahead', this.unpaid.reader);
  }

  start(stop: AbortSignal): Promise<void> {
    return this.loop.start(stop, () => this.runOnce(stop));
  }

  private async runOnce(stop: AbortSignal): Promise<void> {
    const { due, loop, unpaid } = this;
    const { clock } = this.context;
    const from = clock.now();
    const to = from + loop.horizon;
    const spentBefore = unpaid.reader.spent;
    let run = { deadline: 0, length: 0 };
    const range = { from, to, timeouts: await unpaid.timeouts() };
    for await (const page of (await loop.mayFind(unpaid.query(range))) ? unpaid.pages(range) : []) {
      for (const { id, deadline } of await this.brakes.withoutSuspects(page, unpaid, range.timeouts)) {
        if (deadline !== run.deadline) run = { deadline, length: 0 };
        // The rest of a burst is left to the scan, so that the orders which follow it still find room on the wheel.
        if (++run.length > due.plenty) due.drop(deadline);
        else due.addAt({ id, trigger: 'wheel' }, deadline);
      }
      // Later pages hold only later orders.
      if (stop.aborted || (unpaid.byTime && due.wheelIsFull && due.droppedAt <= run.deadline)) break;
      if (due.nextAt < clock.now() + BETWEEN_PAGES_MS) await sleep(BETWEEN_PAGES_MS, stop);
    }
    // Resting must not outlast what the wheel knows.
    loop.by(Math.max(to - 2 * (unpaid.reader.spent - spentBefore), clock.now() + SECOND));
  }
}
