import { stepNames } from '../config/config.ts';
import { recordAction } from '../db/journal/actions.ts';
import { exchangesOf } from '../db/journal/attempts.ts';
import { idsOf } from '../db/journal/claims.ts';
import {
  findEntry,
  holdsStock,
  ignoreLetters,
  type LetterFilter,
  listLetters,
  QUESTIONS,
  reviveLetters,
} from '../db/journal/dead-letters.ts';
import { type Entry, traceId } from '../db/journal/entries.ts';
import type { Journal } from '../db/journal/journal.ts';
import { NAMED_ORDERS } from '../db/journal/mapping-state.ts';
import { moveProbe } from '../db/journal/pauses.ts';
import { readNow } from '../db/query.ts';
import type { FailureClass } from '../lib/failure.ts';
import { paged } from '../lib/lists.ts';
import { sayStored, type Text } from '../lib/words/text.ts';
import { iso, type JournalContext, UsageError } from './context.ts';
import { requireKnown } from './pause.ts';

export type Letter = Pick<Entry, 'id' | 'orderId' | 'step' | 'class' | 'reason' | 'error' | 'attempts'> & {
  /** Whether the order itself was cancelled. If not, it is still unpaid and holds its stock. */
  cancelled: boolean;
  diedAt: string;
  traceId: string;
};
export type AttemptView = { step: string; at: string; durationMs: number; class: FailureClass | null; answer: string };
export type LetterDetail = Letter & { state: Entry['state']; request: string | null; history: AttemptView[] };

export const MAX_PAGE = 1000;
/** About a hundred a second, so that a replay does not knock over the service that has just been mended. */
export const REPLAY_SPACING_MS = 10;

/** A mistyped step must not read as one without letters. A step that has left the file may still have some. */
export async function requireLetterStep({ config, journal }: JournalContext, step: string): Promise<void> {
  if ((await listLetters(journal, { step }, 0, 1)).length === 0) requireKnown(step, stepNames(config));
}

/** `next` is the `after` of the next page, or `null` on the last. */
export async function listDeadLetters(
  context: JournalContext,
  filter: LetterFilter,
  { after = 0, limit = 100 }: { after?: number; limit?: number } = {},
): Promise<{ items: Letter[]; next: number | null }> {
  const size = Math.min(limit, MAX_PAGE);
  const entries = await listLetters(context.journal, filter, after, size + 1);
  const items = entries.slice(0, size).map((entry) => letterOf(context, entry));
  return { items, next: entries.length > size ? (items.at(-1)?.id ?? null) : null };
}

/** Also one that has since been replayed or ignored. */
export async function showDeadLetter(context: JournalContext, id: number): Promise<LetterDetail> {
  const entry = await findEntry(context.journal, id);
  if (!entry) throw new UsageError(`There is no dead letter ${id}. For an order's letters, use --order.`);
  return { ...letterOf(context, entry), state: entry.state, ...(await historyOf(context, entry)) };
}

/** Letters that are named by id may have been replayed or ignored since. */
export async function showDeadLetters(context: JournalContext, filter: LetterFilter): Promise<LetterDetail[]> {
  const { ids, orderId, step } = filter;
  const page = ids ? undefined : await listDeadLetters(context, filter);
  if (page?.next) throw new UsageError(`More than ${page.items.length} letters match. List them, and name some by id.`);
  const letters = await Promise.all((ids ?? idsOf(page?.items ?? [])).map((id) => showDeadLetter(context, id)));
  return letters.filter(
    (letter) => (orderId ?? letter.orderId) === letter.orderId && (step ?? letter.step) === letter.step,
  );
}

export async function historyOf(
  { journal, words }: JournalContext,
  entry: Entry,
): Promise<Pick<LetterDetail, 'request' | 'history'>> {
  const exchanges = await exchangesOf(journal, entry.id);
  return {
    request: exchanges.findLast(({ request }) => request !== null)?.request ?? null,
    history: exchanges.map(({ step, startedAt, durationMs, class: failureClass, answer }) => ({
      step,
      at: iso(startedAt),
      durationMs,
      class: failureClass,
      answer: sayStored(answer, words),
    })),
  };
}

/** Makes letters due, oldest first. Workers recheck each order as at any attempt. `questions` were left for a person. */
export async function replay(
  { journal }: JournalContext,
  filter: LetterFilter,
  source: Text,
): Promise<{ replayed: number; questions?: number }> {
  const named = (filter.ids ?? filter.orderId ?? filter.reason) !== undefined;
  const from = await readNow(journal.db);
  const { changed, left } = await changeLetters(journal, filter, {
    record: { source, action: 'replay' },
    takes: ({ reason }) => named || !Object.values<string | null>(QUESTIONS).includes(reason),
    change: (ids, before) => reviveLetters(journal, ids, from + before * REPLAY_SPACING_MS, REPLAY_SPACING_MS),
  });
  await moveProbe(journal, filter.step === undefined ? {} : { step: filter.step }, 0);
  return { replayed: changed, ...(left > 0 && { questions: left }) };
}

/** Closes letters for good. An order whose cancellation is ignored stays unpaid, and is not picked up again. */
export async function ignore(
  context: JournalContext,
  filter: LetterFilter,
  source: Text,
): Promise<{ ignored: number; stillUnpaid?: number }> {
  const { changed, unpaid } = await changeLetters(context.journal, filter, {
    record: { source, action: 'ignore' },
    change: (ids) => ignoreLetters(context.journal, ids),
  });
  return { ignored: changed, ...(unpaid > 0 && { stillUnpaid: unpaid }) };
}

type LetterAction = {
  record: { source: Text; action: 'replay' | 'ignore' };
  takes?: (letter: Entry) => boolean;
  /** `before` is how many the earlier pages have changed. */
  change: (ids: number[], before: number) => Promise<number>;
};

/** Goes page by page, and records the action. `left` were not taken, and `unpaid` are of orders that hold their stock. */
async function changeLetters(
  journal: Journal,
  filter: LetterFilter,
  { record, takes = () => true, change }: LetterAction,
): Promise<Record<'changed' | 'left' | 'unpaid', number>> {
  const counts = { changed: 0, left: 0, unpaid: 0 };
  const steps = new Set<string>();
  const orderIds: string[] = [];
  for await (const page of paged<Entry>(MAX_PAGE, (last) => listLetters(journal, filter, last?.id ?? 0, MAX_PAGE))) {
    const letters = page.filter(takes);
    if (letters.length > 0) counts.changed += await change(idsOf(letters), counts.changed);
    counts.left += page.length - letters.length;
    counts.unpaid += letters.filter(holdsStock).length;
    for (const { step, waitsAt } of letters) steps.add(step ?? waitsAt);
    orderIds.push(...letters.slice(0, NAMED_ORDERS - orderIds.length).map(({ orderId }) => orderId));
  }
  const detail: Text = { code: 'orders at steps', orderIds, count: counts.changed, steps: [...steps] };
  if (counts.changed > 0) await recordAction(journal, { ...record, detail });
  return counts;
}

function letterOf({ journal: { name }, words }: JournalContext, entry: Entry): Letter {
  const { id, orderId, step, reason, error, attempts, cancelledAt, dueAt } = entry;
  const cancelled = cancelledAt !== null || entry.kind === 'late_payment' || reason === QUESTIONS.whose;
  return {
    id,
    orderId,
    step,
    class: entry.class,
    reason,
    error: sayStored(error, words),
    attempts,
    cancelled,
    diedAt: iso(dueAt),
    traceId: traceId(name, entry),
  };
}
