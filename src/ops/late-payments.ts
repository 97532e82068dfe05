import { findingOf, latePaymentOf } from '../cancel/late-payments.ts';
import { whyObsolete } from '../cancel/obsolete-letters.ts';
import type { Mapping } from '../config/config.ts';
import { recordAction } from '../db/journal/actions.ts';
import { changeLocked, isClaimed } from '../db/journal/claims.ts';
import { PAID_SINCE_REASON } from '../db/journal/dead-letters.ts';
import {
  addEntries,
  type Entry,
  entriesOfOrders,
  isWaiting,
  placeAt,
  RESOLUTIONS,
  type Resolution,
  recordOf,
  stepsOwed,
} from '../db/journal/entries.ts';
import { inTransaction, type Journal } from '../db/journal/journal.ts';
import { awaitsApproval, isRefunded, isUnsure, OPEN_STATES, openLatePayments } from '../db/journal/late-payments.ts';
import { lockState } from '../db/journal/mapping-state.ts';
import { type Row, readNow } from '../db/query.ts';
import type { Order, Orders } from '../db/shop/orders.ts';
import type { Fate } from '../lib/words/en/story.ts';
import type { Text } from '../lib/words/text.ts';
import { iso, type JournalContext, type OrdersContext, UsageError } from './context.ts';

export type LatePayment = Pick<Entry, 'id' | 'orderId' | 'state'> & {
  foundAt: string;
  /** The step that it waits at, or `null` if it waits for a person. */
  step: string | null;
  /** Whether the shop may have reopened the order instead, so that the payment is a rightful one. */
  unsure: boolean;
  /** Whether the worker has refunded it, so that the order must not be shipped. */
  refunded: boolean;
  /** Whether it has steps that wait for `approve`. */
  approvable: boolean;
  /** As they were before the cancellation. */
  fields: Row;
};

/** `next` is the `after` of the next page, or `null` on the last. */
export async function listLatePayments(
  { config, journal }: JournalContext,
  { after = 0, limit = 100 } = {},
): Promise<{ items: LatePayment[]; next: number | null }> {
  const entries = await openLatePayments(journal, config, after, limit + 1);
  const items = entries.slice(0, limit).map((entry) => {
    const { id, orderId, state, createdAt, waitsAt } = entry;
    const { fields = {} } = recordOf(entry);
    const approvable = config.onLatePayment.length > 0 && awaitsApproval(entry);
    return {
      id,
      orderId,
      state,
      foundAt: iso(createdAt),
      step: waitsAt || null,
      unsure: isUnsure(entry),
      refunded: isRefunded(entry),
      approvable,
      fields,
    };
  });
  return { items, next: entries.length > limit ? (items.at(-1)?.id ?? null) : null };
}

/** Whether `resolve` would end this entry's wait. */
export function awaitsResolution({ kind, state, reason }: Entry): boolean {
  return kind === 'late_payment' ? OPEN_STATES.includes(state) : state === 'dead' && reason === PAID_SINCE_REASON;
}

/** What has become of a payment after the cancellation that has this stored time, if there was one. Pure. */
export function fateOfLatePayment(
  storedTime: string,
  order: Order | undefined,
  entries: Entry[],
  mapping: Mapping,
): Fate | undefined {
  const own = entries.filter((entry) => entry.storedTime === storedTime);
  const late = own.find(({ kind }) => kind === 'late_payment');
  // Retention may have deleted the cancellation, which records it too.
  const resolved =
    own.map((entry) => recordOf(entry).resolved).find(Boolean) ??
    RESOLUTIONS.find((as) => late?.note === `resolved as ${as}`);
  if (resolved) return resolved;
  const fresh = order?.paid ? findingOf(order, entries, mapping) : undefined;
  if (fresh?.cancellation.storedTime === storedTime)
    return fresh.kind === 'unsure' ? 'to be decided' : 'not dealt with';
  if (!late) return undefined;
  if (late.state === 'dropped' || whyObsolete(late, order, entries, mapping)) return 'no longer paid';
  if (late.state === 'ignored') return 'dismissed';
  if (late.state === 'done') return 'handled by its steps';
  if (late.state === 'unresolved' && recordOf(late).refunded) return 'do not ship';
  if (isBeingRefunded(late)) return 'being refunded';
  return isUnsure(late) ? 'to be decided' : late.state === 'unresolved' ? 'not dealt with' : 'being handled';
}

/** Whether a built-in channel has accepted its refund, and its steps have yet to finish. */
function isBeingRefunded(entry: Entry): boolean {
  const { refundingSince, refunded } = recordOf(entry);
  return isWaiting(entry) && Boolean(refundingSince ?? refunded);
}

/**
 * Locks an order's entries, and keeps the watch from starting steps meanwhile. The watch looks at an old cancellation
 * only now and then, so its late payment may still be `unnoticed`.
 */
async function lockOrder(
  trx: Journal,
  orders: Orders,
  orderId: string,
): Promise<{ now: number; entries: Entry[]; unnoticed?: Entry }> {
  await lockState(trx);
  const entries = (await entriesOfOrders(trx, [orderId], { lock: true })).get(orderId) ?? [];
  const order = (await orders.read(trx.db, [orderId])).get(orderId);
  const finding = order?.paid ? findingOf(order, entries, orders.mapping) : undefined;
  return { now: await readNow(trx.db), entries, unnoticed: finding?.cancellation };
}

/** A person says that the payment came late. Each step still checks that the order is paid. */
export function approveLatePayment(
  { config, journal, orders }: OrdersContext,
  orderId: string,
  source: Text,
): Promise<{ orderId: string; steps: string[] }> {
  return inTransaction(journal, async (trx) => {
    const { now, unnoticed } = await lockOrder(trx, orders, orderId);
    if (unnoticed) await addEntries(trx, [latePaymentOf(unnoticed, config, now, true)], 'restartDropped');
    const entry = (await entriesOfOrders(trx, [orderId], { lock: true })).get(orderId)?.findLast(awaitsApproval);
    // If none of its steps has run yet, it gets the steps that the file has now.
    const done = JSON.parse(entry?.doneSteps ?? '[]') as string[];
    const owed = entry && done[0] ? stepsOwed(entry, config) : config.onLatePayment.map(({ name }) => name);
    const steps = owed.filter((name) => !done.includes(name));
    if (!entry || !steps[0]) throw new UsageError({ code: 'nothing to approve', orderId });

    const record = JSON.stringify({ ...recordOf(entry), steps: owed, approved: true });
    await changeLocked(trx, entry, { ...placeAt(steps[0]), record, dueAt: now, attempts: 0 });
    await recordAction(trx, { source, action: 'approve', detail: { code: 'one order', orderId } });
    return { orderId, steps };
  });
}

/**
 * Records what a person has done, and ends the late payment's own steps. The follow-ups that the cancellation still
 * owes go on after a refund, and are dropped for an order that is honoured.
 */
export function resolveLatePayment(
  { config, journal, orders }: OrdersContext,
  orderId: string,
  resolved: Resolution,
  source: Text,
): Promise<{ orderId: string; resolved: Resolution }> {
  return inTransaction(journal, async (trx) => {
    const { now, entries, unnoticed } = await lockOrder(trx, orders, orderId);
    const open = entries.filter(awaitsResolution);
    if (open.length === 0 && !unnoticed) throw new UsageError({ code: 'no late payment', orderId });
    if (open.some((entry) => isClaimed(entry, now))) throw new UsageError({ code: 'step is running', orderId });
    if (resolved === 'honoured' && open.some(isBeingRefunded))
      throw new UsageError({ code: 'refund has begun', orderId });

    const ended = { state: 'done', waitsAt: '', note: `resolved as ${resolved}` } as const;
    for (const entry of open) {
      const next = entry.kind === 'late_payment' ? ended : ({ state: 'open' } as const);
      await changeLocked(trx, entry, { ...next, dueAt: now, attempts: 0, claimedBy: '' });
    }
    for (const entry of entries) {
      if (entry.cancelledAt === null || ![...open, unnoticed].some((one) => one?.storedTime === entry.storedTime))
        continue;
      const record = JSON.stringify({ ...recordOf(entry), steps: stepsOwed(entry, config), resolved });
      await changeLocked(trx, entry, { record });
    }
    await recordAction(trx, { source, action: 'resolve', detail: { code: 'order resolved', orderId, as: resolved } });
    return { orderId, resolved };
  });
}
