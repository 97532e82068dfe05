/** Entries that cannot finish without a person. */
import type { Knex } from 'knex';
import { CANCEL_STEP, stepAt } from '../../config/config.ts';
import type { Failure, FailureClass } from '../../lib/failure.ts';
import { stored } from '../../lib/words/text.ts';
import { COLUMNS, type Entry, entriesBy, WAITING_STATES } from './entries.ts';
import { type Journal, now, rowsOf, table } from './journal.ts';
import { pageAfter } from './pages.ts';

/** Every part that is given must match. An empty filter matches all. */
export type LetterFilter = { ids?: number[]; orderId?: string; step?: string; reason?: string; class?: FailureClass };
/** The reasons of letters that ask a question. Replaying one answers yes, so that is never done in bulk. */
export const QUESTIONS = { lateOrReopened: 'reopened or paid late', whose: 'cancelled by whom' } as const;

export const PAID_SINCE_REASON = 'paid since';

export type Cause = {
  step: string;
  reason: string;
  class: FailureClass;
  count: number;
  oldestAt: number;
  /** Those of its latest letter. The others may have another error. */
  error: string;
  orderId: string;
  cancelled: boolean;
};

function letters(
  journal: Journal,
  { ids, orderId, step, reason, class: failureClass }: LetterFilter,
): Knex.QueryBuilder {
  const query = ids
    ? rowsOf(journal, 'journal').whereIn('id', ids)
    : entriesBy(journal, orderId === undefined ? 'by_due' : 'by_order');
  const equal = Object.entries({ state: 'dead', order_id: orderId, step, reason, class: failureClass }).filter(
    ([, value]) => value !== undefined,
  );
  return query.where(Object.fromEntries(equal));
}

export function listLetters(journal: Journal, filter: LetterFilter, after: number, limit: number): Promise<Entry[]> {
  return pageAfter(letters(journal, filter), after, limit);
}

export async function findEntry(journal: Journal, id: number): Promise<Entry | undefined> {
  return rowsOf(journal, 'journal').where({ id }).first(COLUMNS);
}

/** Largest first, each with the error of its latest letter. */
export async function letterCauses(journal: Journal): Promise<Cause[]> {
  const groups = letters(journal, {})
    .groupBy('step', 'reason', 'class')
    .count({ count: '*' })
    .min({ oldestAt: 'due_at' })
    .max({ latest: 'id' });
  const causes: (Cause & { lane: string })[] = await journal.db
    .from(groups.as('g'))
    .join('order_timeout_journal as j', 'j.id', 'g.latest')
    .orderBy('g.count', 'desc')
    .select('j.step', 'j.reason', 'j.class', 'g.count', 'g.oldestAt', 'j.error', 'j.lane', { orderId: 'j.order_id' });
  return causes.map(({ lane, ...cause }) => ({ ...cause, cancelled: !holdsStock({ ...cause, waitsAt: lane }) }));
}

/** Whether a letter's order is still unpaid. One that asks who has cancelled it is not. */
export function holdsStock({ waitsAt, reason }: Pick<Entry, 'waitsAt' | 'reason'>): boolean {
  return stepAt(waitsAt) === CANCEL_STEP && reason !== QUESTIONS.whose;
}

export async function countLettersSince(
  journal: Journal,
  waitsAt: string,
  step: string,
  since: number,
): Promise<number> {
  const recent = letters(journal, { step }).where({ lane: waitsAt }).where('due_at', '>', since);
  const rows: { count: number }[] = await recent.count({ count: '*' });
  return rows[0]?.count ?? 0;
}

/** When the letter at this place died, counting from the newest. */
export async function diedAt(journal: Journal, place: number): Promise<number | undefined> {
  const [at]: number[] = await letters(journal, {}).orderBy('due_at', 'desc').offset(place).limit(1).pluck('due_at');
  return at;
}

/** Makes letters due one after another, `spacing` apart from `from` on, with all their attempts to use again. */
export async function reviveLetters(journal: Journal, ids: number[], from: number, spacing: number): Promise<number> {
  const dueAt = journal.db.raw('? + (FIELD(id, ?) - 1) * ?', [from, ids, spacing]);
  await letters(journal, { ids, reason: QUESTIONS.lateOrReopened }).update({
    record: journal.db.raw("JSON_SET(record, '$.approved', TRUE)"),
  });
  return letters(journal, { ids }).update({ state: 'open', due_at: dueAt, attempts: 0, asked_at: null });
}

/** Gives their cause to these orders' entries that were added to wait for a person. */
export async function giveCause(journal: Journal, orderIds: string[], failure: Failure): Promise<void> {
  await entriesBy(journal, 'by_order')
    .whereIn('order_id', orderIds)
    .where({ state: 'unresolved', reason: null })
    .update({
      step: journal.db.ref('lane'),
      class: failure.class,
      reason: failure.reason,
      error: stored(failure.text),
    });
}

/** A late payment whose step is given up goes to a person, unless its letter asked whether it is one. */
export async function ignoreLetters(journal: Journal, ids: number[]): Promise<number> {
  const late: number = await letters(journal, { ids })
    .where({ kind: 'late_payment' })
    .whereNot({ reason: QUESTIONS.lateOrReopened })
    .update({ state: 'unresolved', lane: '', due_at: now(journal) });
  return late + (await letters(journal, { ids }).update({ state: 'ignored', due_at: now(journal) }));
}

/** Turns some of the entries that wait at none of these steps into dead letters. */
export async function buryOrphans(journal: Journal, steps: string[]): Promise<void> {
  const ids: number[] = await entriesBy(journal, 'by_due')
    .whereIn('state', WAITING_STATES)
    .whereNotIn('lane', steps)
    .limit(1000)
    .pluck('id');
  if (ids.length === 0) return;
  const orphans = (): Knex.QueryBuilder =>
    table(journal, 'journal').whereIn('id', ids).whereIn('state', WAITING_STATES).whereNotIn('lane', steps);
  // An order that waited for a channel which is gone is simply looked at again.
  await orphans().where('lane', 'like', `${CANCEL_STEP}#%`).update({ lane: CANCEL_STEP });
  await orphans()
    .where({ kind: 'reminder' })
    .update({ state: 'dropped', lane: '', due_at: now(journal) });
  await orphans().update({
    state: 'dead',
    due_at: now(journal),
    claimed_by: '',
    step: journal.db.ref('lane'),
    class: 'permanent',
    reason: 'step is not configured',
    error: stored({ code: 'step is not configured' }),
  });
}
