/**
 * An entry is one cancellation, or one late payment, from first sight to its end. The same row is the record that it
 * happened, the work that is left and, at worst, the dead letter.
 *
 *   open ◄─► compensating ─► dead ─► ignored       `replay` takes dead back to open
 *     ├─► done ◄─ unresolved                       a late payment that no step has dealt with
 *     └─► dropped                                  paid, gone or given more time while it waited
 */
import { hash } from 'node:crypto';
import type { Knex } from 'knex';
import type { Config } from '../../config/config.ts';
import type { PaymentState } from '../../config/functions.ts';
import type { FailureClass } from '../../lib/failure.ts';
import { groupBy } from '../../lib/lists.ts';
import { textLiteral } from '../../lib/sql/literals.ts';
import { execute, insertRows, type Row } from '../query.ts';
import type { Journal } from './journal.ts';

export const TRIGGERS = ['event', 'wheel', 'scan', 'check', 'backfill'] as const;
export type Trigger = (typeof TRIGGERS)[number];

export const WAITING_STATES = ['open', 'compensating'] as const;
export type WaitingState = (typeof WAITING_STATES)[number];

export type Entry = {
  id: number;
  orderId: string;
  /** Tells one order's entries of a kind apart. For a cancellation it is the order's time, as the shop stored it. */
  storedTime: string;
  /**
   * `reopened` is the dead letter of an order that came back unpaid with the time of an earlier cancellation.
   * An `extension` is no work: it holds the deadline that an operator has given, and its state is `extended`.
   * A `reminder` has its own course, which `reminders.ts` shows.
   */
  kind: 'cancellation' | 'reopened' | 'late_payment' | 'extension' | 'reminder';
  state: WaitingState | 'dead' | 'done' | 'dropped' | 'ignored' | 'unresolved' | 'extended' | 'reminded';
  /** Its lane: one of `cancel` until the order is cancelled, then a follow-up's name, and empty at the end. */
  waitsAt: string;
  /** For a waiting entry, when it is to be tried next. For any other, when it came to its state. */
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
  /** A `CancellationRecord`, as JSON. Entries of release 0.1 have none. */
  record: string | null;
};

export type GivenAmount = [step: string, target: string, amount: string];

export type CancellationRecord = {
  /** As they were just before `cancel`. `items` are by step. */
  fields?: Row;
  items?: Record<string, Row[]>;
  /** The `restore` and `sql` steps that committed with it. Release 0.2 kept neither these nor `missed`. */
  ran?: string[];
  /** What each `restore` gave, and what it could not give because the target had no row. */
  gave?: GivenAmount[];
  missed?: GivenAmount[];
  /** The follow-ups that it is owed. */
  steps?: string[];
  /** The `when` of the channel that has answered `paid`. */
  paidVia?: string;
  /** Whether a person has let the steps of a late payment run. */
  approved?: boolean;
  /** Of a late payment: since when a built-in channel has had its refund under way, or that it has finished it. */
  refundingSince?: number;
  refunded?: true;
  /** What a person has done about a payment that came after it. */
  resolved?: Resolution;
};

export const RESOLUTIONS = ['refunded', 'honoured'] as const;
export type Resolution = (typeof RESOLUTIONS)[number];

export function isWaiting({ state }: Pick<Entry, 'state'>): boolean {
  return state === 'open' || state === 'compensating';
}

export function recordOf({ record }: Pick<Entry, 'record'>): CancellationRecord {
  return JSON.parse(record ?? '{}') as CancellationRecord;
}

/** An entry of release 0.1 is owed the steps that are configured now. */
export function stepsOwed(entry: Entry, config: Pick<Config, 'followUps' | 'onLatePayment'>): string[] {
  if (entry.record !== null) return recordOf(entry).steps ?? [];
  return (entry.kind === 'late_payment' ? config.onLatePayment : config.followUps).map(({ name }) => name);
}

export const COLUMNS = {
  id: 'id',
  orderId: 'order_id',
  storedTime: 'stamp',
  kind: 'kind',
  state: 'state',
  waitsAt: 'lane',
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
  record: 'record',
} as const satisfies Record<keyof Entry, string>;

/** This mapping's entries through one index. Most rows are finished, which misleads the planner about the others. */
export function entriesBy({ db, name }: Journal, index: 'by_order' | 'by_due' | 'by_cancelled'): Knex.QueryBuilder {
  return db.from(db.raw(`order_timeout_journal FORCE INDEX (${index})`)).where({ name });
}

/** The entries of these orders, oldest first. Reminders have no bearing on a cancellation, and come only when asked for. */
export async function entriesOfOrders(
  journal: Journal,
  orderIds: string[],
  { lock = false, reminders = false } = {},
): Promise<Map<string, Entry[]>> {
  if (orderIds.length === 0) return new Map();
  const query = entriesBy(journal, 'by_order').whereRaw(`order_id IN (${orderIds.map(textLiteral).join(',')})`);
  if (!reminders) void query.whereRaw("kind <> 'reminder'");
  const entries: Entry[] = await (lock ? query.forUpdate() : query).select(COLUMNS);
  return groupBy(
    entries.toSorted((a, b) => a.id - b.id),
    ({ orderId }) => orderId,
  );
}

/** Those of these orders that may wait at this step, or have been given more time. Reading a short queue costs less than asking for each. */
export async function mayWaitAt(journal: Journal, step: string, orderIds: string[]): Promise<string[]> {
  if (orderIds.length === 0) return [];
  const waiting: string[] = await entriesBy(journal, 'by_due')
    .whereIn('state', [...WAITING_STATES, 'dead', 'ignored', 'extended'])
    .whereRaw("(lane LIKE ? OR state = 'extended')", [`${step}%`])
    .limit(orderIds.length)
    .pluck('order_id');
  const known = new Set(waiting);
  return waiting.length < orderIds.length ? orderIds.filter((id) => known.has(id)) : orderIds;
}

export type NewEntry = Pick<
  Entry,
  'orderId' | 'storedTime' | 'kind' | 'state' | 'waitsAt' | 'deadlineAt' | 'createdAt' | 'foundBy'
> &
  Partial<Pick<Entry, 'dueAt' | 'cancelledAt' | 'payment' | 'note' | 'record'>>;

/** Where an entry goes when this step is its next, or when it has none left. */
export function placeAt(step: string | undefined): Pick<Entry, 'state' | 'waitsAt'> {
  return step === undefined ? { state: 'done', waitsAt: '' } : { state: 'open', waitsAt: step };
}

/** The state comes last, since each assignment sees those before it. What a channel has said is never forgotten. */
const RESTARTED = `lane due_at cancelled_at deadline_at payment note record asked_at intent_at claimed_by step attempts
  class reason error state`
  .split(/\s+/)
  .map((column) => [
    column,
    /payment|record/.test(column) ? `COALESCE(VALUES(${column}), ${column})` : `VALUES(${column})`,
  ]);
const IF_THERE = {
  fail: [],
  keep: ['name = name'],
  restart: RESTARTED.map(([column, value]) => `${column} = ${value}`),
  restartDropped: RESTARTED.map(([column, value]) => `${column} = IF(state = 'dropped', ${value}, ${column})`),
};

/** `ifThere` says what happens to an entry that exists. Restart one only under its order's lock, having read it. */
export async function addEntries(journal: Journal, entries: NewEntry[], ifThere: keyof typeof IF_THERE): Promise<void> {
  // This is the hot path of a burst, where the query builder would cost as much as the insert.
  const text = (value?: string | null): string => (value ? textLiteral(value) : 'NULL');
  const name = textLiteral(journal.name);
  const rows = entries.map((e) =>
    [
      name,
      `'${e.kind}','${e.state}','${e.foundBy}'`,
      textLiteral(e.waitsAt),
      text(e.orderId),
      textLiteral(e.storedTime),
      `${e.dueAt ?? e.createdAt},${e.createdAt},${e.cancelledAt ?? 'NULL'},${e.deadlineAt}`,
      text(e.payment),
      text(e.note),
      text(e.record),
    ].join(),
  );
  await insertRows(
    journal.db,
    `order_timeout_journal (name, kind, state, found_by, lane, order_id, stamp, due_at, created_at, cancelled_at,
       deadline_at, payment, note, record)`,
    rows,
    ifThere === 'fail' ? '' : `ON DUPLICATE KEY UPDATE ${IF_THERE[ifThere].join(', ')}`,
  );
}

/** Takes back entries that this transaction has added. */
export async function removeEntries(
  journal: Journal,
  entries: Pick<Entry, 'orderId' | 'storedTime' | 'kind'>[],
): Promise<void> {
  const each = entries.map(
    ({ orderId, storedTime, kind }) =>
      `order_id = ${textLiteral(orderId)} AND stamp = ${textLiteral(storedTime)} AND kind = '${kind}'`,
  );
  if (each.length === 0) return;
  await execute(
    journal.db,
    `DELETE entry FROM order_timeout_journal AS entry FORCE INDEX (by_order)
     WHERE name = ${textLiteral(journal.name)} AND (${each.join(' OR ')})`,
  );
}

/** Names one entry in every worker and every service, and survives the loss of the row. It is a W3C trace id. */
export function traceId(
  name: string,
  { orderId, storedTime, kind }: Pick<Entry, 'orderId' | 'storedTime' | 'kind'>,
): string {
  return hash('sha256', JSON.stringify([name, orderId, storedTime, kind])).slice(0, 32);
}
