/** One order's story, or why it is not cancelled. */

import { stepAt } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import { type Entry, traceId } from '../db/journal/entries.ts';
import { liveWorkers } from '../db/journal/workers.ts';
import type { Order } from '../db/shop/orders.ts';
import { readAdoption } from './adoption.ts';
import { iso, type ShopContext } from './context.ts';
import { historyOf, type LetterDetail } from './dead-letters.ts';
import { describeStanding, holdOf, readStanding, type UnpaidVerdict } from './standing.ts';

export type Verdict =
  UnpaidVerdict | 'invalid-id' | 'missing' | 'cancelled' | 'paid-late' | 'paid' | 'not-unpaid' | 'no-worker';

export type EntryView = Pick<Entry, 'id' | 'kind' | 'state' | 'foundBy' | 'payment' | 'attempts' | 'error' | 'note'> &
  Pick<LetterDetail, 'request' | 'history' | 'traceId'> & {
    /** Where it waits or is stuck. */
    step: string | null;
    deadline: string;
    createdAt: string;
    cancelledAt: string | null;
    nextAttemptAt: string | null;
  };

export type Explanation = {
  orderId: string;
  verdict: Verdict;
  /** The verdict in words, with what to do about it. */
  summary: string;
  order: { unpaid: boolean; paid: boolean; deadline: string | null } | null;
  /** `null` if it has no live key, or Redis is away. */
  keyEndsInMs: number | null;
  entries: EntryView[];
};

type Reason = [verdict: Verdict, summary: string];

export async function explain(context: ShopContext, text: string): Promise<Explanation> {
  const { config, journal, orders } = context;
  const id = orders.parseId(text);
  if (id === undefined) {
    const summary = `No order can have this id: ${config.orders.id} is ${{ integer: 'an integer', text: 'text', binary: 'binary, written in hex' }[orders.keyed.type.kind]}.`;
    return { orderId: text, verdict: 'invalid-id', summary, order: null, keyEndsInMs: null, entries: [] };
  }
  const adoption = await readAdoption(context);
  const { order, entries, keyLeft: left } = await readStanding(context, adoption, id);
  let [verdict, summary]: Reason = order?.unpaid
    ? describeStanding(context, { order, entries, keyLeft: left }, adoption, await holdOf(context, adoption))
    : whatEndedIt(order, entries);
  if (verdict === 'due' && (await liveWorkers(journal)).length === 0) {
    [verdict, summary] = ['no-worker', 'It is due, but no worker is running.'];
  }
  return {
    orderId: id,
    verdict,
    summary,
    order: order ? { unpaid: order.unpaid, paid: order.paid, deadline: iso(order.deadline) } : null,
    keyEndsInMs: left < 0 ? null : left,
    entries: await Promise.all(entries.map((entry) => viewOf(context, entry))),
  };
}

function whatEndedIt(order: Order | undefined, entries: Entry[]): Reason {
  const last = entries.findLast(({ cancelledAt, kind }) => cancelledAt !== null || kind === 'late_payment');
  if (last?.kind === 'late_payment')
    return ['paid-late', `It was paid after this worker had cancelled it.${unfinished(last)}`];
  if (last?.cancelledAt) {
    const when = `${formatDuration(Math.max(0, last.cancelledAt - last.deadlineAt))} after its deadline`;
    return order?.paid
      ? ['paid', `It was cancelled ${when}, and is paid now.${unfinished(last)}`]
      : ['cancelled', `It was cancelled ${when}.${unfinished(last)}`];
  }
  if (!order) return ['missing', 'There is no such order.'];
  if (order.paid) return ['paid', 'It is paid, so it will not be cancelled.'];
  return [
    'not-unpaid',
    'It does not match orders.unpaid: it is paid, or the shop has ended it. This worker did not cancel it.',
  ];
}

function unfinished({ id, state, waitsAt, error }: Entry): string {
  if (state === 'dead') return ` Its step ${waitsAt} is dead letter ${id}: ${error}`;
  if (state === 'ignored') return ` Its step ${waitsAt} was ignored.`;
  return state === 'done' ? '' : ` Its step ${waitsAt} has yet to finish.`;
}

async function viewOf({ journal }: ShopContext, entry: Entry): Promise<EntryView> {
  const { id, kind, state, foundBy, payment, attempts, error, note } = entry;
  return {
    id,
    kind,
    state,
    foundBy,
    payment,
    attempts,
    error,
    note,
    step: entry.waitsAt === '' ? null : (entry.step ?? stepAt(entry.waitsAt)),
    deadline: iso(entry.deadlineAt),
    createdAt: iso(entry.createdAt),
    cancelledAt: iso(entry.cancelledAt),
    nextAttemptAt: state === 'open' || state === 'compensating' ? iso(Math.max(entry.dueAt, entry.createdAt)) : null,
    traceId: traceId(journal.name, entry),
    ...(await historyOf(journal, entry)),
  };
}
