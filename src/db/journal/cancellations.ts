import type { Knex } from 'knex';
import { DAY } from '../../lib/time/units.ts';
import { COLUMNS, type Entry, entriesBy } from './entries.ts';
import type { Journal } from './journal.ts';

/** How long a cancellation is watched for a late payment. */
export const WATCHED_FOR = 3 * DAY;

/** Each is after `from` and up to `to`. */
export type Span = [from: number, to: number];

export function cancelledWithin(journal: Journal, spans: Span[]): Knex.QueryBuilder {
  const within = spans.map(([from, to]) => `cancelled_at BETWEEN ${from + 1} AND ${to}`).join(' OR ');
  return entriesBy(journal, 'by_cancelled').whereRaw(`(${within})`);
}

/** Oldest first, a page at a time. */
export async function* cancelledIn<Field extends keyof Entry>(
  journal: Journal,
  spans: Span[],
  fields: Field[],
  pageSize = 1000,
): AsyncGenerator<Pick<Entry, Field | 'id' | 'cancelledAt'>[]> {
  const columns = Object.fromEntries(
    [...fields, 'id' as const, 'cancelledAt' as const].map((one) => [one, COLUMNS[one]]),
  );
  let last: Pick<Entry, 'id' | 'cancelledAt'> | undefined = { cancelledAt: 0, id: 0 };
  while (last) {
    const page: Entry[] = await cancelledWithin(journal, spans)
      .whereRaw('(cancelled_at > :at OR cancelled_at = :at AND id > :id)', { at: last.cancelledAt, id: last.id })
      .orderBy(['cancelled_at', 'id'])
      .limit(pageSize)
      .select(columns);
    yield page;
    last = page[pageSize - 1];
  }
}

/** Whether one of the latest cancellations has had this `restore` find a row. */
export async function hasGiven(journal: Journal, step: string): Promise<boolean> {
  const records: { gave: string | null }[] = await entriesBy(journal, 'by_cancelled')
    .whereNotNull('cancelled_at')
    .orderBy('cancelled_at', 'desc')
    .limit(1000)
    .select({ gave: journal.db.raw("CAST(JSON_EXTRACT(record, '$.gave[*][0]') AS CHAR)") });
  return records.some(({ gave }) => (JSON.parse(gave ?? '[]') as string[]).includes(step));
}
