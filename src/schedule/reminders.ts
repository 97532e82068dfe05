/**
 * Looks ahead for reminders as the look-ahead does for deadlines. It writes each into the journal a few ticks early,
 * and wakes its step's runner at its time. Whether it is sent is decided then, in `remind.ts`.
 */

import { extended } from '../cancel/decide.ts';
import type { Reminder } from '../config/config.ts';
import { idsOf } from '../db/journal/claims.ts';
import { addEntries, type Entry, entriesOfOrders, type NewEntry } from '../db/journal/entries.ts';
import { pagesBy } from '../db/journal/pages.ts';
import { awaitingPayment, closeReminded, extensionsEnding, newReminder, stepOf } from '../db/journal/reminders.ts';
import type { Order } from '../db/shop/orders.ts';
import { groupBy } from '../lib/lists.ts';
import { SECOND } from '../lib/time/units.ts';
import type { Runner } from '../steps/runner.ts';
import type { Work } from '../steps/work.ts';
import type { TriggerContext } from './context.ts';
import { isMissed, isTooLate, reminderWork, TOO_LATE } from './remind.ts';
import { ScanLoop } from './scan-loop.ts';

/** Reminders whose times lie this close share a timer. */
const TIMER_MS = 100;

export class Reminders {
  readonly loop: ScanLoop;
  private readonly timers = new Set<string>();

  /** `runners` are by step. */
  constructor(
    private readonly context: TriggerContext,
    private readonly runners: Map<string, Runner>,
  ) {
    this.loop = new ScanLoop(context, 'looking for reminders', (stop) => this.runOnce(stop));
  }

  static work(context: TriggerContext): Work[] {
    return context.config.reminders.map((reminder) => reminderWork(context, reminder));
  }

  private async runOnce(stop: AbortSignal): Promise<void> {
    const { loop } = this;
    const { unpaid } = loop;
    const { config, journal, clock, gate } = this.context;
    const from = clock.now();
    const until = from + loop.horizon;
    const to = until + Math.max(...config.reminders.map(({ before }) => before));
    const range = { from, to, timeouts: await unpaid.timeouts() };
    const [extensions, sent] = [extensionsEnding(journal, from, to), awaitingPayment(journal)];
    const [anyUnpaid, anyExtended, anySent] = await Promise.all([
      loop.mayFind(unpaid.query(range)),
      gate.mayFind(extensions.toQuery()),
      gate.mayFind(sent.toQuery()),
    ]);
    for await (const page of anyUnpaid ? unpaid.pages(range) : []) {
      if (stop.aborted) return;
      await this.arm(page, until);
    }
    // The shop's own deadline of such an order may be long past.
    for await (const page of anyExtended ? pagesBy(extensions, 'dueAt', ['orderId']) : []) {
      const orders = [...(await this.ordersOf(page)).values()].filter((order) => order.unpaid);
      await this.arm(orders, until);
    }
    for await (const page of anySent ? pagesBy(sent, 'dueAt', ['orderId', 'deadlineAt', 'record']) : [])
      await this.countPayments(page);
    loop.by(Math.max(until - 2 * (clock.now() - from), clock.now() + SECOND));
  }

  /** Writes the reminders that these unpaid orders get by `until` into the journal, and sets their timers. */
  private async arm(orders: Pick<Order, 'id' | 'deadline'>[], until: number): Promise<void> {
    const { config, journal, clock, meter } = this.context;
    const ids = orders.map(({ id }) => id);
    const entries = await entriesOfOrders(journal, ids, { reminders: true });
    const now = clock.now();
    for (const reminder of config.reminders) {
      const added: NewEntry[] = [];
      const times: number[] = [];
      for (const { id, deadline } of orders) {
        if (deadline === null) continue;
        const own = entries.get(id) ?? [];
        const entry = newReminder(id, reminder.name, extended(deadline, own), now);
        const dueAt = entry.deadlineAt - reminder.before;
        if (dueAt > until) continue;
        const known = own.find(({ kind, storedTime }) => kind === 'reminder' && storedTime === entry.storedTime);
        if (isTooLate(reminder, entry, now)) {
          if (!known) added.push({ ...entry, state: 'dropped', waitsAt: '', note: TOO_LATE });
        } else if (!known || (known.state === 'dropped' && !isMissed(known))) {
          // It may have been dropped while a payment was under way that then failed.
          added.push({ ...entry, dueAt });
          times.push(dueAt);
        } else if (known.state === 'open' && dueAt > now) times.push(dueAt);
      }
      if (added.length > 0) await addEntries(journal, added, 'restartDropped');
      meter.reminders(reminder.name, 'dropped', added.filter(({ state }) => state === 'dropped').length);
      for (const time of times) this.wakeAt(reminder, time);
    }
  }

  private wakeAt({ name }: Reminder, time: number): void {
    const now = this.context.clock.now();
    // Strictly later, since a timer may fire a little early.
    const at = (Math.floor((Math.max(time, now) + 5) / TIMER_MS) + 1) * TIMER_MS;
    const key = `${at} ${name}`;
    if (this.timers.has(key)) return;
    this.timers.add(key);
    setTimeout(() => this.timers.delete(key) && this.runners.get(name)?.wake(), at - now).unref();
  }

  /** A sent reminder is watched until its order is paid or gone. One that stays unpaid is given up a window after its deadline. */
  private async countPayments(sent: Pick<Entry, 'id' | 'orderId' | 'deadlineAt' | 'record'>[]): Promise<void> {
    const { config, journal, clock, meter } = this.context;
    const now = clock.now();
    const orders = await this.ordersOf(sent);
    const paid = sent.filter(({ orderId }) => orders.get(orderId)?.paid);
    for (const [step, own] of groupBy(paid, stepOf))
      meter.reminders(step, 'paid', await closeReminded(journal, idsOf(own), 'paid'));
    const over = sent.filter(
      ({ orderId, deadlineAt }) => now > deadlineAt + (orders.get(orderId)?.unpaid ? config.scan.window : 0),
    );
    await closeReminded(journal, idsOf(over), null);
  }

  private ordersOf(entries: Pick<Entry, 'orderId'>[]): Promise<Map<string, Order>> {
    const { journal, orders } = this.context;
    const ids = entries.map(({ orderId }) => orderId);
    return orders.readSparing(journal.db, ids);
  }
}
