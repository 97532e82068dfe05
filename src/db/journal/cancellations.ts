import type { Knex } from 'knex';
import { DAY } from '../../lib/time/units.ts';
import { type Entry, entriesBy } from './entries.ts';
import type { Journal } from './journal.ts';
import { pagesBy } from './pages.ts';

/** How long a cancellation is watched for a late payment. */
export const WATCHED_FOR = 3 * DAY;

/** Each is after `from` and up to `to`. */
export type Span = [from: number, to: number];

export function cancelledWithin(journal: Journal, spans: Span[]): Knex.QueryBuilder {
  const within = spans.map(([from, to]) => `cancelled_at BETWEEN ${from + 1} AND ${to}`).join(' OR ');
  return entriesBy(journal, 'by_cancelled').whereRaw(`(${within})`);
}

/** Oldest first, a page at a time. */
export function cancelledIn<Field extends keyof Entry>(
  journal: Journal,
  spans: Span[],
  fields: Field[],
  pageSize?: number,
): AsyncGenerator<Pick<Entry, Field | 'id' | 'cancelledAt'>[]> {
  return pagesBy(cancelledWithin(journal, spans), 'cancelledAt', fields, pageSize);
}

/** Whether this `restore` has found a target in one of the latest cancellations. */
export async function hasGiven(journal: Journal, step: string): Promise<boolean> {
  const records: { gave: string | null }[] = await entriesBy(journal, 'by_cancelled')
    .whereNotNull('cancelled_at')
    .orderBy('cancelled_at', 'desc')
    .limit(1000)
    .select({ gave: journal.db.raw("CAST(JSON_EXTRACT(record, '$.gave[*][0]') AS CHAR)") });
  return records.some(({ gave }) => (JSON.parse(gave ?? '[]') as string[]).includes(step));
}
