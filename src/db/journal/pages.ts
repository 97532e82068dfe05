import type { Knex } from 'knex';
import { COLUMNS, type Entry } from './entries.ts';

/** The query's entries, a page at a time, in the order of the time that its index ends in. */
export async function* pagesBy<Time extends 'dueAt' | 'cancelledAt', Field extends keyof Entry>(
  query: Knex.QueryBuilder,
  time: Time,
  fields: Field[],
  pageSize = 1000,
): AsyncGenerator<Pick<Entry, Field | Time | 'id'>[]> {
  const columns = Object.fromEntries([...fields, time, 'id' as const].map((one) => [one, COLUMNS[one]]));
  const column = COLUMNS[time];
  let after: { at: number | null; id: number } | undefined = { at: 0, id: 0 };
  while (after) {
    const page: Entry[] = await query
      .clone()
      .whereRaw(`(${column} > :at OR ${column} = :at AND id > :id)`, after)
      .orderBy([column, 'id'])
      .limit(pageSize)
      .select(columns);
    yield page;
    const last = page[pageSize - 1];
    after = last && { at: last[time], id: last.id };
  }
}
