/**
 * What waits for a person closes by itself once the shop has settled the matter: the dead letter of an order that has
 * been paid, closed or given more time, and a late payment that has been refunded. A letter stays if a channel holds
 * the buyer's money, or if a call may have cancelled the order.
 */
import type { Knex } from 'knex';
import { CANCEL_STEP, type Config, type Mapping } from '../config/config.ts';
import { changeLocked } from '../db/journal/claims.ts';
import { QUESTIONS } from '../db/journal/dead-letters.ts';
import { type Entry, entriesBy, entriesOfOrders, recordOf } from '../db/journal/entries.ts';
import { inTransaction, type Journal, type JournalContext } from '../db/journal/journal.ts';
import { isRefunded } from '../db/journal/late-payments.ts';
import { readNow } from '../db/query.ts';
import type { Order, Orders } from '../db/shop/orders.ts';
import { chunksOf } from '../lib/lists.ts';
import { mayBeShipped } from '../steps/late-payment.ts';
import { decide, type Settled } from './decide.ts';

type LettersContext = JournalContext & { orders: Orders };

const AT_ONCE = 500;
const FOR_A_PERSON: Entry['state'][] = ['dead', 'unresolved'];

export function mayBeObsolete(journal: Journal, { onLatePayment }: Config): Knex.QueryBuilder {
  // Naming the lanes spares it the dead letters of all follow-ups.
  const lanes = ['', ...onLatePayment.map(({ name }) => name)];
  return entriesBy(journal, 'by_due')
    .whereIn('state', FOR_A_PERSON)
    .where((either) => void either.whereIn('lane', lanes).orWhere('lane', 'like', `${CANCEL_STEP}%`))
    .whereNull('cancelled_at');
}

export async function closeObsoleteLetters(context: LettersContext, stop: AbortSignal): Promise<void> {
  const orderIds: string[] = await mayBeObsolete(context.journal, context.config).pluck('order_id');
  for (const some of chunksOf(orderIds, AT_ONCE)) {
    if (stop.aborted) return;
    const found = await findObsolete(context, some);
    if (found.length === 0) continue;
    await inTransaction(context.journal, async (journal) => {
      const dueAt = await readNow(journal.db);
      // Again under their locks, since a person may have replayed or ignored one meanwhile.
      const ids = found.map(({ letter }) => letter.orderId);
      for (const { letter, why } of await findObsolete({ ...context, journal }, ids, { lock: true }))
        await changeLocked(journal, letter, { state: 'dropped', waitsAt: '', dueAt, note: why });
    });
  }
}

async function findObsolete(
  { config, journal, orders }: LettersContext,
  orderIds: string[],
  { lock = false } = {},
): Promise<{ letter: Entry; why: Settled['why'] }[]> {
  const entries = await entriesOfOrders(journal, orderIds, { lock });
  // An order that cannot be read is not gone.
  const found = await orders.readSparing(journal.db, orderIds, (id) => entries.delete(id));
  return [...entries].flatMap(([id, own]) =>
    own.flatMap((letter) => {
      const why = FOR_A_PERSON.includes(letter.state) && whyObsolete(letter, found.get(id), own, config.orders);
      return why ? { letter, why } : [];
    }),
  );
}

/** Why an attempt at this entry would drop it. `entries` are all of the order's. Pure. */
export function whyObsolete(
  letter: Entry,
  order: Order | undefined,
  entries: Entry[],
  mapping: Mapping,
): Settled['why'] | undefined {
  if (letter.cancelledAt !== null || ['done', 'dropped', 'extended'].includes(letter.state)) return undefined;
  if (letter.kind === 'late_payment') {
    // Whatever the row says, the buyer has no money back until the channel has finished the refund.
    if (recordOf(letter).refundingSince) return undefined;
    const refunded = mapping.paid && order && !order.paid && !order.unpaid;
    return refunded || (isRefunded(letter) && !mayBeShipped(order)) ? 'it is no longer paid' : undefined;
  }
  const seemsPaid = order && !order.unpaid && (mapping.paid ? order.paid : !order.cancelled);
  if (letter.payment === 'paid' && !seemsPaid) return undefined;
  if (letter.intentAt !== null && (!order || order.cancelled || letter.reason === QUESTIONS.whose)) return undefined;
  const decision = decide({ order, entries, own: letter });
  return decision.kind === 'settled' ? decision.why : undefined;
}
