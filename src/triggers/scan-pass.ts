/** One pass over a range of deadlines: what is coming goes to the wheel, and what is overdue goes on at once. */
import { parkedIn } from '../cancel/judge.ts';
import type { Sighting } from '../cancel/sighting.ts';
import { CANCEL_STEP } from '../config/config.ts';
import { entriesOfOrders, mayBeIn } from '../journal/entries.ts';
import type { Journal } from '../journal/journal.ts';
import type { DueOrder, DueOrders, Range } from '../shop/due-orders.ts';
import type { Clock } from '../time/clock.ts';
import { SECOND } from '../time/units.ts';
import { sleep } from '../time/wait.ts';
import type { Wheel } from './wheel.ts';

export type PassParts = {
  journal: Journal;
  dueOrders: DueOrders;
  wheel: Wheel;
  clock: Clock;
  /** Returns when there is room for more. */
  offer: (sightings: Sighting[]) => Promise<void>;
};

/** The unpaid orders that a pass has found past their deadlines. Ignored ones are left out. */
export class Overdue {
  overdue = 0;
  longOverdue = 0;
  oldest: number | null = null;

  constructor(private readonly longAfter: number) {}

  add(deadline: number, now: number): void {
    this.oldest = Math.min(deadline, this.oldest ?? deadline);
    // One that has only just fallen due is being cancelled, not overdue.
    if (now - deadline > SECOND) this.overdue++;
    if (now - deadline >= this.longAfter) this.longOverdue++;
  }
}

/** An order whose timer fires within this time is in hand already. */
const IN_HAND = 3 * SECOND;
const BETWEEN_PAGES_MS = 30;

export async function scanPass(parts: PassParts, range: Range, backlog: Overdue, stop: AbortSignal): Promise<void> {
  const { journal, dueOrders, wheel, clock, offer } = parts;
  for await (const page of dueOrders.pages(range)) {
    if (stop.aborted) return;
    const now = clock.now();
    const overdue: DueOrder[] = [];
    for (const order of page) {
      const { id, deadline } = order;
      if (deadline > now) wheel.add({ id, trigger: 'wheel' }, deadline);
      else if (wheel.firesBy(id, now + IN_HAND)) backlog.add(deadline, now);
      else overdue.push(order);
    }

    const ids = overdue.map(({ id }) => id);
    const entries = await entriesOfOrders(journal, await mayBeIn(journal, CANCEL_STEP, ids));
    const sightings: Sighting[] = [];
    for (const { id, stamp, deadline } of overdue) {
      const parked = parkedIn(entries.get(id) ?? [], stamp);
      if (parked?.state !== 'ignored') backlog.add(deadline, now);
      if (!parked) sightings.push({ id, trigger: 'scan' });
    }
    if (sightings.length > 0) await offer(sightings);
    // Page after page would crowd out the orders that are falling due meanwhile.
    else if (wheel.nextAt < now + BETWEEN_PAGES_MS) await sleep(BETWEEN_PAGES_MS, stop);
  }
}
