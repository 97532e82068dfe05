/** Locks a group's orders, and asks `decide` about each for the last time. */
import { cancelLane, cancellingSteps } from '../config/config.ts';
import { addEntries, entriesOfOrders, type NewEntry, placeAt } from '../db/journal/entries.ts';
import { pausesOver } from '../db/journal/pauses.ts';
import type { Order } from '../db/shop/orders.ts';
import type { Candidate, Outcome, Outcomes } from './candidate.ts';
import { type Decision, decide } from './decide.ts';
import type { GroupContext } from './guards.ts';

/** `known` is whether the journal has an entry for this very cancellation already. */
export type Due = { candidate: Candidate; order: Order; deadline: number; known: boolean };

const BUSY: Outcome = { kind: 'busy', targets: [] };

/** Returns the orders to cancel here and now. It gives all others their outcome. */
export async function lockAndDecide(context: GroupContext, group: Candidate[], outcomes: Outcomes): Promise<Due[]> {
  const { config, orders, journal } = context;
  const ids = group.map(({ id }) => id);
  const locked = await orders.lockUnpaid(journal.db, ids);
  const skipped = ids.filter((id) => !locked.has(id));
  const unlocked = await orders.read(journal.db, skipped);
  // Locked, so that retention cannot delete a cancellation while its reopening is being written down.
  const allEntries = await entriesOfOrders(journal, [...locked.keys()], { lock: true });
  const pauses = locked.size > 0 ? await pausesOver(journal, cancellingSteps(config)) : [];

  const delay = context.callbackDelay.ms;
  const due: Due[] = [];
  const deferred: NewEntry[] = [];
  for (const candidate of group) {
    const { id, clearance } = candidate;
    const order = locked.get(id);
    if (!order) {
      const decision = decide({ order: unlocked.get(id), entries: [], own: clearance?.entry });
      // If it is due all the same, somebody else holds it.
      outcomes.set(id, 'order' in decision ? BUSY : outcomeOf(decision));
      continue;
    }
    const entries = allEntries.get(id) ?? [];
    const own = entries.find(
      (entry) => entry.id === clearance?.entry.id && entry.claimedBy === clearance.entry.claimedBy,
    );
    // An order that comes from the journal may be a breaker's probe, which the breaker's own pause must let through.
    const paused = pauses.some(({ by }) => by !== 'breaker' || !clearance);
    const decision = decide({ order, entries, own, closedAt: clearance?.channel, paused });
    if (!('order' in decision)) {
      outcomes.set(id, outcomeOf(decision));
    } else if (!clearance && order.readAt < decision.deadline + delay) {
      outcomes.set(id, { kind: 'notDue', until: decision.deadline + delay });
    } else if (decision.kind === 'cancel' && config.orders.cancel.kind !== 'via' && (own || !clearance)) {
      const known = entries.some(({ storedTime }) => storedTime === order.storedTime);
      due.push({ candidate, order, deadline: decision.deadline, known });
    } else if (clearance) {
      // Something has changed since its attempt began, so that must look again.
      outcomes.set(id, BUSY);
    } else if (decision.kind === 'parked') {
      outcomes.set(id, { kind: 'settled', why: 'it is in the journal already' });
    } else {
      const reopened = decision.kind === 'suspect' && decision.reopened;
      deferred.push(waitingEntry(candidate, order, decision.deadline, reopened ? 'reopened' : 'cancellation'));
      outcomes.set(id, { kind: 'journalled' });
    }
  }
  await addEntries(journal, deferred, 'restart');
  return due;
}

/** The entry of an order that waits to be cancelled. */
export function waitingEntry({ trigger }: Candidate, order: Order, deadline: number, kind: NewEntry['kind']): NewEntry {
  const { id: orderId, storedTime, readAt: createdAt } = order;
  const { state, waitsAt } = placeAt(cancelLane(order.channel));
  return { orderId, storedTime, kind, deadlineAt: deadline, createdAt, foundBy: trigger, state, waitsAt };
}

function outcomeOf(decision: Exclude<Decision, { order: Order }>): Outcome {
  return decision.kind === 'notDue' ? { kind: 'notDue', until: decision.deadline } : decision;
}

export function idsOf(due: Due[]): string[] {
  return due.map(({ order }) => order.id);
}
