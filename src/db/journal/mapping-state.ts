/** The one row per mapping: when it was adopted, who runs its triggers, and what its scans last found. */
import type { Knex } from 'knex';
import type { Config } from '../../config/config.ts';
import { ConfigError } from '../../config/error.ts';
import { NOW_MS } from '../../lib/time/clock.ts';
import { SECOND } from '../../lib/time/units.ts';
import type { DOUBTS } from '../../lib/words/en/brakes.ts';
import type { Trouble } from '../../lib/words/text.ts';
import { type Journal, now, rowsOf, table, toColumns } from './journal.ts';

export type MappingState = {
  adoptedAt: number;
  leaseHolder: string | null;
  leaseEndsAt: number;
  scannedAt: number | null;
  overdue: number;
  /** Overdue by `overdueAlert` or more. */
  longOverdue: number;
  oldestOverdueAt: number | null;
  beforeAdoption: number | null;
  /** `ScanFindings`, as JSON. */
  findings: string | null;
  /** The last look for late payments. */
  watchedAt: number | null;
  /** The table and id column that this name belongs to. */
  ordersTable: string | null;
  /** A `DatabaseIdentity`, as JSON. */
  identity: string | null;
};

/** Overdue orders that only wait for their turn. `endsAt` is `null` unless they have been seen to get fewer. */
export type Backlog = { count: number; oldestAt: number; endsAt: number | null };
/** `orderIds` are the first few. */
export type SomeOrders = { count: number; orderIds: string[] };
/** `ignored` orders are still unpaid. */
export type ScanFindings = { backlog?: Backlog; ignored?: SomeOrders; doubts?: Doubt[] };
/** What looks wrong with the mapping, and stops nothing. */
export type Doubt = Extract<Trouble, { kind: keyof typeof DOUBTS }>;

export const LEASE_MS = 10 * SECOND;
export const NAMED_ORDERS = 5;
/** A backlog that is over sooner is no problem. */
export const BEHIND = 10 * SECOND;

export function findingsOf(state: MappingState | undefined): ScanFindings {
  return JSON.parse(state?.findings ?? '{}') as ScanFindings;
}

const COLUMNS = {
  adoptedAt: 'adopted_at',
  leaseHolder: 'lease_holder',
  leaseEndsAt: 'lease_ends_at',
  scannedAt: 'scanned_at',
  overdue: 'overdue',
  longOverdue: 'long_overdue',
  oldestOverdueAt: 'oldest_overdue_at',
  beforeAdoption: 'before_adoption',
  findings: 'findings',
  watchedAt: 'watched_at',
  ordersTable: 'orders_table',
  identity: 'home',
} as const satisfies Record<keyof MappingState, string>;

/** All but those that only say when something last ran, which change while nothing happens. */
export const FINDING_COLUMNS = Object.values(COLUMNS).filter(
  (column) => !['lease_holder', 'lease_ends_at', 'scanned_at', 'watched_at'].includes(column),
);

/** Only the first call has an effect. Throws if the name belongs to another table. */
export async function adopt(journal: Journal, config: Config): Promise<void> {
  await table(journal, 'mappings')
    .insert({ name: journal.name, adopted_at: now(journal, -config.scan.window), orders_table: tableOf(config) })
    .onConflict()
    .merge({ orders_table: journal.db.raw('COALESCE(orders_table, VALUES(orders_table))') });
  await requireOwnName(journal, config);
}

/** The journal knows orders only by their ids, so under one name another table's orders would pass for these. */
export async function requireOwnName(journal: Journal, config: Config): Promise<void> {
  const [owner, own] = [(await findState(journal))?.ordersTable, tableOf(config)];
  if (!owner || owner === own) return;
  const claim = rowsOf(journal, 'mappings').update({ orders_table: own }).toQuery();
  throw new ConfigError(
    `${config.source}: the name "${config.name}" belongs to ${owner}, and this file maps ${own}. Give it a name of its ` +
      `own, with the key \`name\`. If that table or column has only been renamed, run: ${claim};`,
  );
}

export function tableOf({ database, orders }: Config): string {
  const [name, schema = database.database] = orders.table.split('.').toReversed();
  return `${schema === database.database ? '' : `${schema}.`}${name}.${orders.id.toLowerCase()}`;
}

/** With the database's time. `undefined` until a worker has run. */
export async function findState(journal: Journal): Promise<(MappingState & { now: number }) | undefined> {
  return rowsOf(journal, 'mappings').first({ ...COLUMNS, now: now(journal) });
}

export async function readState(journal: Journal): Promise<MappingState & { now: number }> {
  const state = await findState(journal);
  if (!state) throw missingState(journal);
  return state;
}

export function missingState({ name }: Journal): Error {
  return new Error(`The row "${name}" is gone from order_timeout_mappings. Restart the worker.`);
}

export async function saveState(journal: Journal, change: Partial<MappingState>): Promise<void> {
  await rowsOf(journal, 'mappings').update(toColumns(COLUMNS, change));
}

export async function lockState(trx: Journal): Promise<void> {
  await rowsOf(trx, 'mappings').forUpdate().select('name');
}

export async function noteScans(db: Knex, names: string[]): Promise<void> {
  await db('order_timeout_mappings')
    .whereIn('name', names)
    .update({ scanned_at: db.raw(NOW_MS) });
}

/** Takes the lease if it is free, or extends it if it is this worker's. */
export async function takeLease(journal: Journal, workerId: string, ms: number): Promise<boolean> {
  const taken: number = await rowsOf(journal, 'mappings')
    .whereRaw('(lease_holder = ? OR lease_ends_at < ?)', [workerId, now(journal)])
    .update({ lease_holder: workerId, lease_ends_at: now(journal, ms) });
  return taken > 0;
}

export async function releaseLease(journal: Journal, workerId: string): Promise<void> {
  await rowsOf(journal, 'mappings')
    .where({ lease_holder: workerId })
    .update({ lease_holder: null, lease_ends_at: now(journal, -1) });
}
