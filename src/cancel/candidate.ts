/** What goes into a group, and what comes out. */
import type { PaymentState } from '../config/functions.ts';
import type { Entry, Trigger } from '../db/journal/entries.ts';
import type { Target } from '../db/shop/targets.ts';
import type { Failure } from '../lib/failure.ts';
import type { Settled } from './decide.ts';

/** An id that a trigger suggests, and nothing more. Jobs store these. */
export type Candidate = {
  id: string;
  trigger: Trigger;
  /** When its key ran out, if it had to wait for that. */
  keyEndedAt?: number;
  clearance?: Clearance;
};

/** For an order that waited in the journal: the entry that this worker has claimed, and what its channel has said. */
export type Clearance = { entry: Entry; channel: number | null; payment: PaymentState | null };

export type Outcome =
  | { kind: 'cancelled'; deadline: number }
  /** It now waits in the journal: for a payment check, the shop's own code, the end of a pause, or a retry. */
  | { kind: 'journalled' }
  /** A `restore` that is not proven finds nothing for it. The next scan brings it again. */
  | { kind: 'unproven' }
  | Settled
  | { kind: 'notDue' | 'keyLive'; until: number }
  /** Somebody holds these rows or, if there are none, a row that cannot be waited for. */
  | { kind: 'busy'; targets: Target[] }
  | { kind: 'failed'; failure: Failure };

/** By order. */
export type Outcomes = Map<string, Outcome>;
