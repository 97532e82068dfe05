/** What a shadow has seen of each order. A real worker never reads it. */
import { paged } from '../../lib/lists.ts';
import { type Journal, rowsOf, table, toColumns } from './journal.ts';

export type Observation = {
  orderId: string;
  seenAt: number;
  /** As it was when the order was last seen unpaid. */
  deadlineAt: number | null;
  /** When the worker would have cancelled it. */
  wouldAt: number | null;
  /** `other` is an order that matches neither `unpaid` nor `paid`, and has not been closed. */
  state: 'unpaid' | 'other' | 'paid' | 'closed';
  /** When it was first seen paid or closed. */
  endedAt: number | null;
};

const COLUMNS = {
  orderId: 'order_id',
  seenAt: 'seen_at',
  deadlineAt: 'deadline_at',
  wouldAt: 'would_at',
  state: 'state',
  endedAt: 'ended_at',
};
const PAGE_SIZE = 1000;

export async function observationsOf(journal: Journal, ids: string[]): Promise<Map<string, Observation>> {
  const rows: Observation[] = await rowsOf(journal, 'shadow').whereIn('order_id', ids).select(COLUMNS);
  return new Map(rows.map((row) => [row.orderId, row]));
}

/** All of them, or only those that have not ended. */
export function observations(journal: Journal, which: 'all' | 'open'): AsyncGenerator<Observation[]> {
  return paged<Observation>(PAGE_SIZE, async (last) =>
    rowsOf(journal, 'shadow')
      .where(which === 'open' ? { ended_at: null } : {})
      .where('order_id', '>', last?.orderId ?? '')
      .orderBy('order_id')
      .limit(PAGE_SIZE)
      .select(COLUMNS),
  );
}

export async function saveObservations(journal: Journal, mapping: string, changed: Observation[]): Promise<void> {
  if (changed.length === 0) return;
  const rows = changed.map((one) => ({ name: journal.name, mapping, ...toColumns(COLUMNS, one) }));
  await table(journal, 'shadow').insert(rows).onConflict().merge();
}

/** What another mapping would have done says nothing about this one. Returns how many orders it forgot. */
export function forgetOtherMappings(journal: Journal, mapping: string): Promise<number> {
  return rowsOf(journal, 'shadow').whereNot({ mapping }).delete();
}

export async function shadowedMapping(journal: Journal): Promise<string | undefined> {
  const [mapping]: string[] = await rowsOf(journal, 'shadow').limit(1).pluck('mapping');
  return mapping;
}
