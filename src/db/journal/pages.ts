import type { Knex } from 'knex';
import { paged } from '../../lib/lists.ts';
import { COLUMNS, type Entry } from './entries.ts';

/** The query's entries, a page at a time, in the order of the time that its index ends in. */
export function pagesBy<Time extends 'dueAt' | 'cancelledAt', Field extends keyof Entry>(
  query: Knex.QueryBuilder,
  time: Time,
  fields: Field[],
  pageSize = 1000,
): AsyncGenerator<Pick<Entry, Field | Time | 'id'>[]> {
  const columns = Object.fromEntries([...fields, time, 'id' as const].map((one) => [one, COLUMNS[one]]));
  const column = COLUMNS[time];
  return paged<Entry>(pageSize, async (last) =>
    query
      .clone()
      .whereRaw(`(${column} > :at OR ${column} = :at AND id > :id)`, { at: last?.[time] ?? 0, id: last?.id ?? 0 })
      .orderBy([column, 'id'])
      .limit(pageSize)
      .select(columns),
  );
}

/** The query's entries that come after this id, oldest first. */
export async function pageAfter(query: Knex.QueryBuilder, id: number, limit: number): Promise<Entry[]> {
  return query.where('id', '>', id).orderBy('id').limit(limit).select(COLUMNS);
}
