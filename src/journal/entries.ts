/**
 * An entry is one cancellation, or one late payment, from first sight to its end. The same row is the record that it
 * happened, the work that is left and, at worst, the dead letter.
 *
 *   open ◄─► compensating ─► dead ─► ignored       `replay` takes dead back to open
 *     ├─► done
 *     └─► dropped                                  paid, gone or given more time while it waited
 */
import { hash } from 'node:crypto';
import type { Knex } from 'knex';
import type { PaymentState } from '../config/functions.ts';
import type { FailureClass } from '../failure.ts';
import { groupBy } from '../group-by.ts';
import { textLiteral } from '../sql/literals.ts';
import type { Journal } from './journal.ts';

export const TRIGGERS = ['event', 'wheel', 'scan', 'check', 'backfill'] as const;
export type Trigger = (typeof TRIGGERS)[number];

export const WAITING_STATES = ['open', 'compensating'] as const;
export type WaitingState = (typeof WAITING_STATES)[number];

export type Entry = {
  id: number;
  orderId: string;
  stamp: string;
  /** `reopened` is the dead letter of an order that came back unpaid with the time of an earlier cancellation. */
  kind: 'cancellation' | 'reopened' | 'late_payment';
  state: WaitingState | 'dead' | 'done' | 'dropped' | 'ignored';
  /** Where it waits: `cancel` until the order is cancelled, then a follow-up's name, and empty at the end. */
  lane: string;
  /** While waiting, the next attempt or the end of a claim. Otherwise, when it got into its state. */
  dueAt: number;
  deadlineAt: number;
  createdAt: number;
  foundBy: Trigger;
  cancelledAt: number | null;
  /** The channel's last answer, and when it was first asked. */
  payment: PaymentState | null;
  askedAt: number | null;
  /** When the shop was first asked to cancel, with `cancelVia`. */
  intentAt: number | null;
  /** While follow-ups are left, the finished ones' names, as a JSON array. */
  doneSteps: string | null;
  /** The worker that is at it, or empty. */
  claimedBy: string;
  /** The last failure: its step, the attempts used at that step, and what went wrong. */
  step: string | null;
  attempts: number;
  class: FailureClass | null;
  reason: string | null;
  error: string | null;
  note: string | null;
};

export const COLUMNS = {
  id: 'id',
  orderId: 'order_id',
  stamp: 'stamp',
  kind: 'kind',
  state: 'state',
  lane: 'lane',
  dueAt: 'due_at',
  deadlineAt: 'deadline_at',
  createdAt: 'created_at',
  foundBy: 'found_by',
  cancelledAt: 'cancelled_at',
  payment: 'payment',
  askedAt: 'asked_at',
  intentAt: 'intent_at',
  doneSteps: 'done_steps',
  claimedBy: 'claimed_by',
  step: 'step',
  attempts: 'attempts',
  class: 'class',
  reason: 'reason',
  error: 'error',
  note: 'note',
} as const satisfies Record<keyof Entry, string>;

/** This mapping's entries through one index. Most rows are finished, which misleads the planner about the others. */
export function entriesBy({ db, name }: Journal, index: 'by_order' | 'by_due' | 'by_cancelled'): Knex.QueryBuilder {
  return db.from(db.raw(`order_timeout_journal FORCE INDEX (${index})`)).where({ name });
}

/** Every entry of these orders, oldest first. */
export async function entriesOfOrders(
  journal: Journal,
  orderIds: string[],
  { lock = false } = {},
): Promise<Map<string, Entry[]>> {
  if (orderIds.length === 0) return new Map();
  const query = entriesBy(journal, 'by_order')
    .whereRaw(`order_id IN (${orderIds.map(textLiteral).join(',')})`)
    .select(COLUMNS);
  const entries: Entry[] = await (lock ? query.forUpdate() : query);
  return groupBy(
    entries.toSorted((a, b) => a.id - b.id),
    ({ orderId }) => orderId,
  );
}

/** Those of these orders that may have an entry in this lane. Reading a short lane costs less than asking for each. */
export async function mayBeIn(journal: Journal, lane: string, orderIds: string[]): Promise<string[]> {
  if (orderIds.length === 0) return [];
  const inLane: string[] = await entriesBy(journal, 'by_due')
    .whereIn('state', [...WAITING_STATES, 'dead', 'ignored'])
    .where({ lane })
    .limit(orderIds.length)
    .pluck('order_id');
  const known = new Set(inLane);
  return inLane.length < orderIds.length ? orderIds.filter((id) => known.has(id)) : orderIds;
}

export type NewEntry = Pick<Entry, 'orderId' | 'stamp' | 'deadlineAt' | 'foundBy'> &
  Partial<Pick<Entry, 'payment' | 'note'>>;
export type Placement = Pick<Entry, 'kind' | 'state' | 'lane'> & {
  at: number;
  cancelled: boolean;
  /** Starts an existing entry afresh, where the caller knows that it is not under way. Otherwise one fails the statement. */
  replace: boolean;
};

/** Where an entry goes when `steps` are still to run. */
export function placeAt(steps: { name: string }[]): Pick<Entry, 'state' | 'lane'> {
  return steps[0] ? { state: 'open', lane: steps[0].name } : { state: 'done', lane: '' };
}

const START_AFRESH = `ON DUPLICATE KEY UPDATE state = VALUES(state), lane = VALUES(lane), due_at = VALUES(due_at),
  cancelled_at = VALUES(cancelled_at), deadline_at = VALUES(deadline_at), payment = VALUES(payment), note = VALUES(note),
  asked_at = NULL, intent_at = NULL, claimed_by = '', step = NULL, attempts = 0, class = NULL, reason = NULL, error = NULL`;

export async function writeEntries(journal: Journal, entries: NewEntry[], place: Placement): Promise<void> {
  if (entries.length === 0) return;
  // This is the hot path of a burst, where the query builder would cost as much as the insert.
  const { kind, state, lane, at, cancelled, replace } = place;
  const text = (value?: string | null): string => (value ? textLiteral(value) : 'NULL');
  const shared = [...[journal.name, kind, state, lane].map(textLiteral), at, at, cancelled ? at : 'NULL'].join(',');
  const rows = entries.map(
    ({ orderId, stamp, deadlineAt, foundBy, payment, note }) =>
      `(${shared},${text(orderId)},${textLiteral(stamp)},${deadlineAt},${text(foundBy)},${text(payment)},${text(note)})`,
  );
  await journal.db.raw(
    `INSERT INTO order_timeout_journal
       (name, kind, state, lane, due_at, created_at, cancelled_at, order_id, stamp, deadline_at, found_by, payment, note)
     VALUES ${rows.join(',')} ${replace ? START_AFRESH : ''}`,
  );
}

/** Names one entry in every worker and every service, and survives the loss of the row. It is a W3C trace id. */
export function traceId(name: string, { orderId, stamp, kind }: Pick<Entry, 'orderId' | 'stamp' | 'kind'>): string {
  return hash('sha256', JSON.stringify([name, orderId, stamp, kind])).slice(0, 32);
}
