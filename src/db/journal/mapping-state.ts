/** The one row per mapping: when it was adopted, who runs its triggers, and what its scans last found. */
import { type Journal, now, rowsOf, table } from './journal.ts';

export type MappingState = {
  adoptedAt: number;
  leaseHolder: string | null;
  leaseEndsAt: number;
  /** How much later than their deadlines recent keys end, how many do, and under which mapping that was seen. */
  keyGap: number | null;
  keyGapKeys: number;
  keyGapMapping: string | null;
  scannedAt: number | null;
  overdue: number;
  /** Overdue by `overdueAlert` or more. */
  longOverdue: number;
  oldestOverdueAt: number | null;
  beforeAdoption: number | null;
  /** The last look for late payments. */
  watchedAt: number | null;
};

const COLUMNS = {
  adoptedAt: 'adopted_at',
  leaseHolder: 'lease_holder',
  leaseEndsAt: 'lease_ends_at',
  keyGap: 'key_gap',
  keyGapKeys: 'key_gap_keys',
  keyGapMapping: 'key_gap_mapping',
  scannedAt: 'scanned_at',
  overdue: 'overdue',
  longOverdue: 'long_overdue',
  oldestOverdueAt: 'oldest_overdue_at',
  beforeAdoption: 'before_adoption',
  watchedAt: 'watched_at',
} as const satisfies Record<keyof MappingState, string>;

/** Only the first call has an effect. */
export async function adopt(journal: Journal, window: number): Promise<void> {
  await table(journal, 'mappings')
    .insert({ name: journal.name, adopted_at: now(journal, -window) })
    .onConflict()
    .merge(['name']);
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
  const values = Object.entries(change).map(([field, value]) => [COLUMNS[field as keyof MappingState], value]);
  await rowsOf(journal, 'mappings').update(Object.fromEntries(values));
}

/** Takes the lease if it is free, or extends it if it is this worker's. */
export async function takeLease(journal: Journal, workerId: string, ms: number): Promise<boolean> {
  const taken: number = await rowsOf(journal, 'mappings')
    .whereRaw('(lease_holder = ? OR lease_ends_at < ?)', [workerId, now(journal)])
    .update({ lease_holder: workerId, lease_ends_at: now(journal, ms) });
  return taken > 0;
}

export async function releaseLease(journal: Journal, workerId: string): Promise<void> {
  await rowsOf(journal, 'mappings').where({ lease_holder: workerId }).update({ lease_holder: null, lease_ends_at: 0 });
}
