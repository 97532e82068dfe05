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
import { NAMED_ORDERS, readState } from '../db/journal/mapping-state.ts';
import { moveProbe } from '../db/journal/pauses.ts';
import type { FailureClass } from '../lib/failure.ts';
import { paged } from '../lib/lists.ts';
import { sayStored, type Text } from '../lib/words/text.ts';
import { iso, type JournalContext, UsageError } from './context.ts';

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

/** Makes letters due, oldest first, and returns. Workers recheck each order like at any attempt. `questions` were left. */
export async function replay(
  { journal }: JournalContext,
  filter: LetterFilter,
  source: Text,
): Promise<{ replayed: number; questions?: number }> {
  let replayed = 0;
  let from: number | undefined;
  const named = (filter.ids ?? filter.orderId ?? filter.reason) !== undefined;
  let questions = 0;
  const sample = new Sample();
  for await (const letters of pagesOf(journal, filter)) {
    const ids = sample.idsOf(
      letters.filter(({ reason }) => named || !Object.values<string>(QUESTIONS).includes(String(reason))),
    );
    questions += letters.length - ids.length;
    if (ids.length === 0) continue;
    from ??= (await readState(journal)).now;
    replayed += await reviveLetters(journal, ids, from + replayed * REPLAY_SPACING_MS, REPLAY_SPACING_MS);
  }
  await moveProbe(journal, filter.step === undefined ? {} : { step: filter.step }, 0);
  if (replayed > 0) await recordAction(journal, { source, action: 'replay', detail: sample.describe(replayed) });
  return { replayed, ...(questions > 0 && { questions }) };
}

/** Closes letters for good. An order whose cancellation is ignored stays unpaid, and is not picked up again. */
export async function ignore(
  { journal }: JournalContext,
  filter: LetterFilter,
  source: Text,
): Promise<{ ignored: number; stillUnpaid?: number }> {
  let ignored = 0;
  const sample = new Sample();
  for await (const letters of pagesOf(journal, filter)) ignored += await ignoreLetters(journal, sample.idsOf(letters));
  if (ignored > 0) await recordAction(journal, { source, action: 'ignore', detail: sample.describe(ignored) });
  return { ignored, ...(sample.unpaid > 0 && { stillUnpaid: sample.unpaid }) };
}

function pagesOf(journal: Journal, filter: LetterFilter): AsyncGenerator<Entry[]> {
  return paged<Entry>(MAX_PAGE, (last) => listLetters(journal, filter, last?.id ?? 0, MAX_PAGE));
}

/** What the record of an action says about its letters. */
class Sample {
  unpaid = 0;
  private readonly steps = new Set<string>();
  private readonly orderIds: string[] = [];

  idsOf(letters: Entry[]): number[] {
    for (const { step, orderId, waitsAt, reason } of letters) {
      this.steps.add(step ?? waitsAt);
      if (this.orderIds.length < NAMED_ORDERS) this.orderIds.push(orderId);
      if (holdsStock({ waitsAt, reason })) this.unpaid++;
    }
    return idsOf(letters);
  }

  describe(count: number): Text {
    return { code: 'orders at steps', orderIds: this.orderIds, count, steps: [...this.steps] };
  }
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
