/** What each attempt sent and what came back. */
import type { FailureClass } from '../../lib/failure.ts';
import { textLiteral } from '../../lib/sql/literals.ts';
import { insertRows } from '../query.ts';
import { type Journal, table } from './journal.ts';

export type Exchange = {
  entryId: number;
  step: string;
  startedAt: number;
  durationMs: number;
  /** `null` for a success. */
  class: FailureClass | null;
  answer: string;
  /** Kept for failures only. */
  request: string | null;
};

export async function addExchanges(journal: Journal, exchanges: Exchange[]): Promise<void> {
  const text = (value: string | null): string => (value === null ? 'NULL' : textLiteral(value));
  const rows = exchanges.map((e) =>
    [e.entryId, e.startedAt, e.durationMs, ...[e.step, e.class, e.answer, e.request].map(text)].join(),
  );
  await insertRows(
    journal.db,
    'order_timeout_attempts (entry_id, started_at, duration_ms, step, class, answer, request)',
    rows,
  );
}

/** The latest 200, oldest first. */
export async function exchangesOf(journal: Journal, entryId: number): Promise<Exchange[]> {
  const exchanges: Exchange[] = await table(journal, 'attempts')
    .where({ entry_id: entryId })
    .orderBy('id', 'desc')
    .limit(200)
    .select({ entryId: 'entry_id', step: 'step', startedAt: 'started_at', durationMs: 'duration_ms' })
    .select('class', 'answer', 'request');
  return exchanges.toReversed();
}

/** What these steps answered when they succeeded. */
export async function answersOf(
  journal: Journal,
  entryIds: number[],
  steps: string[],
): Promise<Pick<Exchange, 'entryId' | 'step' | 'answer'>[]> {
  if (entryIds.length === 0 || steps.length === 0) return [];
  return table(journal, 'attempts')
    .whereIn('entry_id', entryIds)
    .whereIn('step', steps)
    .where({ class: null })
    .select('step', 'answer', { entryId: 'entry_id' });
}
