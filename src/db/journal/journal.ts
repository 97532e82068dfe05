import type { Knex } from 'knex';
import type { Config } from '../../config/config.ts';
import { NOW_MS } from '../../lib/time/clock.ts';

/** One mapping's rows in the worker's own tables, on the pool or in a transaction. */
export type Journal = { db: Knex; name: string };
/** The same, with the mapping's configuration. */
export type JournalContext = { config: Config; journal: Journal };

type TableName =
  | 'journal'
  | 'attempts'
  | 'calls'
  | 'keys'
  | 'mappings'
  | 'pauses'
  | 'shadow'
  | 'turns'
  | 'workers'
  | 'alerts'
  | 'outbox'
  | 'actions'
  | 'counts';

export function table({ db }: Journal, name: TableName): Knex.QueryBuilder {
  return db(`order_timeout_${name}`);
}

/** This mapping's rows of a table. */
export function rowsOf(journal: Journal, name: TableName): Knex.QueryBuilder {
  return table(journal, name).where({ name: journal.name });
}

/** The database's time, `ms` from now. */
export function now({ db }: Journal, ms = 0): Knex.Raw {
  return db.raw(`${NOW_MS} + ?`, [Math.round(ms)]);
}

export function inTransaction<Result>(journal: Journal, work: (journal: Journal) => Promise<Result>): Promise<Result> {
  return journal.db.transaction((db) => work({ ...journal, db }));
}

/** The same values under their columns' names. */
export function toColumns<Row extends object>(columns: Record<keyof Row, string>, values: Row): object {
  return Object.fromEntries(Object.entries(values).map(([field, value]) => [columns[field as keyof Row], value]));
}
