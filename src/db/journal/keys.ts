/** The expiry times of the Redis keys that have held an order back, so that they go on holding it while Redis is away. */
import { type Journal, now, rowsOf, table } from './journal.ts';

export async function saveKeyEnds(journal: Journal, keys: { id: string; left: number }[]): Promise<void> {
  if (keys.length === 0) return;
  // Always in one order, or two of these statements could deadlock.
  const rows = keys
    .toSorted((a, b) => (a.id < b.id ? -1 : 1))
    .map(({ id, left }) => ({ name: journal.name, order_id: id, ends_at: now(journal, left) }));
  await table(journal, 'keys').insert(rows).onConflict().merge(['ends_at']);
}

/** By order, the time that its key had left by now. */
export async function keyTimesLeft(journal: Journal, ids: string[]): Promise<Map<string, number>> {
  const rows: { id: string; left: number | string }[] = await rowsOf(journal, 'keys')
    .whereIn('order_id', ids)
    .select({ id: 'order_id', left: journal.db.raw('ends_at - (?)', [now(journal)]) });
  return new Map(rows.map(({ id, left }) => [id, Number(left)]));
}
