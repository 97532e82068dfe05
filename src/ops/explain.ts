/** One order's story, or why it is not cancelled. It says only what the journal and the order's row can show. */
import { extended } from '../cancel/decide.ts';
import { stepAt } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import { type Entry, recordOf, traceId } from '../db/journal/entries.ts';
import { extensionInForce } from '../db/journal/extensions.ts';
import { liveWorkers } from '../db/journal/workers.ts';
import type { Row } from '../db/query.ts';
import type { Order } from '../db/shop/orders.ts';
import { sayStored } from '../lib/words/text.ts';
import { readAdoption } from './adoption.ts';
import { advise, type Next, nextByEntries } from './advice.ts';
import { iso, type ShopContext } from './context.ts';
import { historyOf, type LetterDetail } from './dead-letters.ts';
import { type Restored, restoredBy } from './history.ts';
import { unnoticed } from './late-payments.ts';
import { ambiguity, idsMeant } from './look-up.ts';
import { describeStanding, holdOf, readStanding, type UnpaidVerdict } from './standing.ts';

export type Verdict =
  | UnpaidVerdict
  | 'invalid-id'
  | 'ambiguous'
  | 'missing'
  | 'cancelled'
  | 'paid-late'
  | 'paid'
  | 'not-unpaid'
  | 'no-worker';

export type EntryView = Pick<Entry, 'id' | 'kind' | 'state' | 'foundBy' | 'payment' | 'attempts' | 'error' | 'note'> &
  Pick<LetterDetail, 'request' | 'history' | 'traceId'> & {
    /** Where it waits or is stuck. */
    step: string | null;
    deadline: string;
    createdAt: string;
    cancelledAt: string | null;
    nextAttemptAt: string | null;
    gave: Restored[];
  };

export type Explanation = {
  /** The mapping's. */
  name: string;
  orderId: string;
  number: string | null;
  verdict: Verdict;
  /** The verdict in words. */
  summary: string;
  next: { kind: Next; text: string };
  /** The ids of the orders that an `ambiguous` text fits. */
  matches: string[];
  /** As it is now. `columns` are those that `unpaid` and `paid` test. The deadline includes an extension. */
  order: { unpaid: boolean; paid: boolean; deadline: string | null; columns: Row } | null;
  /** `null` if it has no live key, or Redis is away. */
  keyEndsInMs: number | null;
  /** The entry of the extension that could be taken back. */
  extensionId: number | null;
  entries: EntryView[];
};

type Reason = [verdict: Verdict, summary: string];

export async function explain(context: ShopContext, text: string): Promise<Explanation> {
  const { journal, orders } = context;
  const matches = await idsMeant(context, text);
  const [id] = matches;
  if (id === undefined || matches.length > 1) {
    const [verdict, summary] =
      id === undefined ? whyNone(context) : (['ambiguous', `It ${ambiguity(matches)}`] as Reason);
    const next = advise('check', text);
    return {
      name: journal.name,
      orderId: text,
      number: null,
      verdict,
      summary,
      next,
      matches,
      order: null,
      keyEndsInMs: null,
      extensionId: null,
      entries: [],
    };
  }
  const adoption = await readAdoption(context);
  const { order, entries, keyLeft } = await readStanding(context, adoption, id);
  const late = unnoticed(orders, order, entries)?.kind;
  let [verdict, summary]: Reason = order?.unpaid
    ? describeStanding(context, { order, entries, keyLeft }, adoption, await holdOf(context, adoption))
    : whatEndedIt(context, order, entries, late !== undefined);
  if (verdict === 'due' && (await liveWorkers(journal)).length === 0) {
    [verdict, summary] = ['no-worker', 'It is due, but no worker is running.'];
  }
  const waits = entries.some(({ state }) => state === 'open' || state === 'compensating');
  const next = nextByEntries(entries, late) ?? NEXT[verdict] ?? (waits ? 'wait' : 'nothing');
  const deadline = order?.deadline ? iso(extended(order.deadline, entries)) : null;
  return {
    name: journal.name,
    orderId: id,
    number: (await orders.numbers(journal.db, [id])).get(id) ?? null,
    verdict,
    summary,
    next: advise(next, id),
    matches: [],
    order: order
      ? { unpaid: order.unpaid, paid: order.paid, deadline, columns: await orders.tested(journal.db, id) }
      : null,
    keyEndsInMs: keyLeft < 0 ? null : keyLeft,
    extensionId: (order?.unpaid && extensionInForce(entries, order.readAt)?.entry.id) || null,
    entries: await Promise.all(entries.map((entry) => viewOf(context, entry))),
  };
}

function whyNone({ config: { orders: mapping }, orders }: ShopContext): Reason {
  if (mapping.number) return ['missing', 'No order has this id or number.'];
  const type = { integer: 'an integer', text: 'text', binary: 'binary, written in hex' }[orders.keyed.type.kind];
  return [
    'invalid-id',
    `No order can have this id: ${mapping.id} is ${type}. To find orders by number, set orders.number.`,
  ];
}

function whatEndedIt({ config }: ShopContext, order: Order | undefined, entries: Entry[], paidLate: boolean): Reason {
  const last = entries.findLast(({ cancelledAt, kind }) => cancelledAt !== null || kind === 'late_payment');
  const resolved = last && recordOf(last).resolved;
  if (last && (paidLate || resolved || last.kind === 'late_payment'))
    return [
      'paid-late',
      `It was paid after this worker had cancelled it.${resolved ? ` That is resolved as ${resolved}.` : ''}${unfinished(last)}`,
    ];
  if (last?.cancelledAt) {
    const when = `${formatDuration(Math.max(0, last.cancelledAt - last.deadlineAt))} after its deadline`;
    return order?.paid
      ? ['paid', `It was cancelled ${when}, and is paid now.${unfinished(last)}`]
      : ['cancelled', `It was cancelled ${when}.${unfinished(last)}`];
  }
  if (!order) return ['missing', `No order has this id${config.orders.number ? ' or number' : ''} now.`];
  if (order.paid) return ['paid', 'It is paid, so it will not be cancelled.'];
  const kept = `The journal has no cancellation of it, but keeps them for only ${formatDuration(config.retention)}.`;
  return ['not-unpaid', `It is no longer unpaid: it has been ${config.orders.paid ? '' : 'paid or '}closed. ${kept}`];
}

function unfinished({ id, state, waitsAt, error }: Entry): string {
  if (state === 'dead') return ` Its step ${waitsAt} is dead letter ${id}: ${sayStored(error)}`;
  if (state === 'ignored') return ` Its step ${waitsAt} was ignored.`;
  if (state === 'unresolved') return ' Nobody has dealt with that yet.';
  return waitsAt === '' ? '' : ` Its step ${waitsAt} has yet to finish.`;
}

const NEXT: Partial<Record<Verdict, Next>> = {
  missing: 'check',
  'not-due': 'extend',
  'key-live': 'extend',
  due: 'extend',
  paused: 'status',
  'no-worker': 'status',
  'before-adoption': 'backfill',
  ignored: 'shop',
  suspect: 'shop',
  'no-deadline': 'shop',
};

async function viewOf(context: ShopContext, entry: Entry): Promise<EntryView> {
  const { config, journal, words } = context;
  const { id, kind, state, foundBy, payment, attempts, error, note } = entry;
  return {
    id,
    kind,
    state,
    foundBy,
    payment,
    attempts,
    error: sayStored(error, words),
    note: sayStored(note, words),
    step: entry.waitsAt === '' || kind === 'extension' ? null : (entry.step ?? stepAt(entry.waitsAt)),
    deadline: iso(entry.deadlineAt),
    createdAt: iso(entry.createdAt),
    cancelledAt: iso(entry.cancelledAt),
    nextAttemptAt: state === 'open' || state === 'compensating' ? iso(Math.max(entry.dueAt, entry.createdAt)) : null,
    gave: restoredBy(config, entry),
    traceId: traceId(journal.name, entry),
    ...(await historyOf(context, entry)),
  };
}
