/** Every way in which an order comes to be looked at. None of them decides anything. Only the lease holder runs them. */

import { Brakes } from '../cancel/brakes/review.ts';
import { BEHIND } from '../db/journal/mapping-state.ts';
import { SECOND } from '../lib/time/units.ts';
import { repeat, settlesWithin } from '../lib/time/wait.ts';
import type { TriggerContext } from './context.ts';
import type { DueOrders } from './due-orders.ts';
import { lookAhead } from './look-ahead.ts';
import type { Reminders } from './reminders.ts';
import { Scan } from './scan.ts';
import type { ScanLoop } from './scan-loop.ts';

export class Triggers {
  private readonly scan: Scan;
  private readonly lookAhead: ScanLoop;
  private caughtUpAt = Number.POSITIVE_INFINITY;

  constructor(
    private readonly context: TriggerContext,
    private readonly due: DueOrders,
    private readonly reminders?: Reminders,
  ) {
    const brakes = new Brakes(context);
    this.scan = new Scan(context, due, brakes);
    this.lookAhead = lookAhead(context, due, brakes);
  }

  /** Resolves once all have begun, and goes on until `stop`. */
  async start(stop: AbortSignal): Promise<void> {
    const { config, listener, meter, orders, gate, shardEvents } = this.context;
    const shard = { orders, gate, due: this.due, stop };
    const onExpired = (text: string, node: string): void => {
      const id = orders.parseId(text);
      if (id === undefined) return;
      meter.heard(node);
      if (config.shardOf) shardEvents.hear(config.timeoutKeyPrefix + text, shard, id);
      else this.due.addNow({ id, trigger: 'event' });
    };
    // Subscribed first, so that nothing falls between the scans and the events.
    await listener.add(config, { onExpired, onGap: () => this.afterGap() }, stop);
    void repeat(SECOND / 10, stop, async () => this.watchDue());
    void this.reminders?.loop.start(stop);
    await settlesWithin(2 * SECOND, Promise.all([this.scan.loop.start(stop), this.lookAhead.start(stop)]));
  }

  /** Redis or MySQL was away, so something may have been missed. */
  afterGap(): void {
    this.scan.reachBack();
    this.lookAhead.soon();
    this.reminders?.loop.soon();
  }

  private watchDue(): void {
    const now = this.context.clock.now();
    if (this.due.ready === 0) this.caughtUpAt = now;
    if (now - this.caughtUpAt > BEHIND) {
      // The scan is what measures a backlog.
      this.scan.loop.soon();
      this.caughtUpAt = now;
    }
    // An order was left in MySQL for lack of room, and is due now. So both scans must fetch more.
    if (this.due.droppedAt >= now) return;
    this.due.droppedAt = Number.POSITIVE_INFINITY;
    for (const loop of [this.scan.loop, this.lookAhead]) loop.by(now + loop.budget.cost);
  }
}
