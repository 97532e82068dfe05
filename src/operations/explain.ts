/** One order's story, or why it is not cancelled. */

import { judge, parkedIn } from '../cancel/judge.ts';
import { cancellingSteps } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import { type Entry, entriesOfOrders, traceId } from '../journal/entries.ts';
import { findState } from '../journal/mapping-state.ts';
import { pausesOver } from '../journal/pauses.ts';
import { liveWorkers } from '../journal/workers.ts';
import { timeLeft } from '../redis/time-left.ts';
import type { Order } from '../shop/orders.ts';
import { standingKeyGap } from '../triggers/key-gap.ts';
import { shellWord } from '../wording.ts';
import { iso, type ShopContext } from './context.ts';
import { historyOf, type LetterDetail } from './dead-letters.ts';

export type Verdict =
  | 'invalid-id'
  | 'missing'
  | 'cancelled'
  | 'paid-late'
  | 'paid'
  | 'not-unpaid'
  | 'no-deadline'
  | 'not-due'
  | 'dead-letter'
  | 'suspect'
  | 'ignored'
  | 'paused'
  | 'waiting'
  | 'key-live'
  | 'key-gap'
  | 'before-adoption'
  | 'no-worker'
  | 'due';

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
  const { config, journal, orders, redis } = context;
  const id = orders.parseId(text);
  if (id === undefined) {
    const summary = `No order can have this id: ${config.orders.id} is ${{ integer: 'an integer', text: 'text', binary: 'binary, written in hex' }[orders.keyed.type.kind]}.`;
    return { orderId: text, verdict: 'invalid-id', summary, order: null, keyEndsInMs: null, entries: [] };
  }
  const entries = (await entriesOfOrders(journal, [id])).get(id) ?? [];
  const order = (await orders.read(journal.db, [id])).get(id);
  const [left = -1] = await timeLeft(redis, config, [id]).catch(() => []);
  const [verdict, summary] = order?.unpaid
    ? await whyUnpaid(context, order, entries, left)
    : whatEndedIt(order, entries);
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

function unfinished({ id, state, lane, error }: Entry): string {
  if (state === 'dead') return ` Its step ${lane} is dead letter ${id}: ${error}`;
  if (state === 'ignored') return ` Its step ${lane} was ignored.`;
  return state === 'done' ? '' : ` Its step ${lane} has yet to finish.`;
}

async function whyUnpaid(
  { config, journal }: ShopContext,
  order: Order,
  entries: Entry[],
  keyLeft: number,
): Promise<Reason> {
  const standing = judge(order, entries);
  if (standing.kind === 'settled') {
    const rules =
      config.orders.time.key === 'deadline'
        ? ''
        : ', or its timeout is never: no rule matches, the rule says never, or the setting is 0';
    return [
      'no-deadline',
      `It has no deadline, so it is never cancelled: ${config.orders.time.column} is empty${rules}.`,
    ];
  }
  if (standing.kind === 'notDue')
    return ['not-due', `It is not due yet: its deadline is in ${formatDuration(standing.deadline - order.readAt)}.`];

  const parked = parkedIn(entries, order.stamp);
  if (parked?.state === 'dead')
    return [
      'dead-letter',
      `It is dead letter ${parked.id}, at ${parked.step}, and still holds its stock: ${parked.error}`,
    ];
  if (parked?.state === 'ignored')
    return ['ignored', 'Its cancellation was ignored by an operator, so it stays unpaid.'];
  if ((await pausesOver(journal, cancellingSteps(config))).length > 0)
    return ['paused', 'It is due, but cancelling is paused. See `order-timeout status`.'];
  if (parked)
    return [
      'waiting',
      `It is due, and waits at ${parked.step ?? parked.lane}.${parked.error ? ` ${parked.error}` : ''}`,
    ];
  if (keyLeft >= 0)
    return [
      'key-live',
      `It is past its deadline, but its key has ${formatDuration(keyLeft)} left, and the worker waits for that.`,
    ];

  const state = await findState(journal);
  if (state && standingKeyGap(config, state)?.holds) {
    return [
      'key-gap',
      'It is held: recent keys outlive their deadlines, so the mapping may be wrong. Run `order-timeout doctor`.',
    ];
  }
  if (state && standing.deadline < state.adoptedAt) {
    return [
      'before-adoption',
      `It was due before the worker's adoption, so it is left to \`order-timeout backfill\`. Try \`order-timeout preview ${shellWord(order.id)}\`.`,
    ];
  }
  if (standing.kind === 'suspect') return ['suspect', `It will be a dead letter. ${standing.failure.message}`];
  if ((await liveWorkers(journal)).length === 0) return ['no-worker', 'It is due, but no worker is running.'];
  return [
    'due',
    'It is due, and goes at the next scan at the latest, unless the shop holds its row or its stock locked.',
  ];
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
    step: entry.lane === '' ? null : (entry.step ?? entry.lane),
    deadline: iso(entry.deadlineAt),
    createdAt: iso(entry.createdAt),
    cancelledAt: iso(entry.cancelledAt),
    nextAttemptAt: state === 'open' || state === 'compensating' ? iso(Math.max(entry.dueAt, entry.createdAt)) : null,
    traceId: traceId(journal.name, entry),
    ...(await historyOf(journal, entry)),
  };
}
