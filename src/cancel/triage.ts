/** What a transaction does with each of its candidates, once it has their rows. Pure. */
import type { PaymentState } from '../config/functions.ts';
import type { Entry, Trigger } from '../journal/entries.ts';
import type { Order } from '../shop/orders.ts';
import { cancelledBefore, judge, parkedIn, type Standing } from './judge.ts';

export type Candidate = {
  id: string;
  trigger: Trigger;
  /** Set by the cancel lane: the entry that it has claimed, and what the channel has just answered. */
  claim?: { entry: Entry; channel: number | null; payment: PaymentState | null };
  /** It has failed alone. The lane takes it from here, since that is where attempts are counted. */
  faulty?: boolean;
};

/** To cancel now, or to hand to the cancel lane: as a cancellation, or as an order that was reopened with its old time. */
export type Due = { kind: 'cancel' | 'defer' | 'reopened'; candidate: Candidate; order: Order; deadline: number };
export type Left = Extract<Standing, { kind: 'notDue' | 'settled' }> | { kind: 'busy'; targets: [] };

/** For an order that the transaction has locked. `direct` is whether SQL may cancel right now. */
export function triage(candidate: Candidate, order: Order, entries: Entry[], direct: boolean): Due | Left {
  const standing = judge(order, entries);
  if (!('order' in standing)) return standing;
  const due = (kind: Due['kind']): Due => ({ kind, candidate, order, deadline: standing.deadline });
  const parked = parkedIn(entries, order.stamp);
  const { claim } = candidate;

  if (claim) {
    // If anything has changed since the lane looked, it must look again.
    const unchanged =
      parked?.id === claim.entry.id && parked.claimedBy === claim.entry.claimedBy && order.channel === claim.channel;
    return unchanged && standing.kind === 'due' ? due('cancel') : { kind: 'busy', targets: [] };
  }
  if (parked) return { kind: 'settled', why: 'it is in the journal already' };
  if (cancelledBefore(entries, order.stamp)) return due('reopened');
  return due(direct && standing.kind === 'due' && order.channel === null && !candidate.faulty ? 'cancel' : 'defer');
}

/** For one that it could not lock. If that is due all the same, somebody else holds it. */
export function triageUnlocked(order: Order | undefined): Left {
  const standing = judge(order, []);
  return 'order' in standing ? { kind: 'busy', targets: [] } : standing;
}
