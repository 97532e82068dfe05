/**
 * Calls to the shop's own code take turns: a few at a time and one for each order, across all workers and all mappings
 * of one table. A turn that its worker does not give back ends by itself.
 */
import { inTransaction, type Journal, now, rowsOf, table } from './journal.ts';

/** The journal's name stands for the shop's table here. Returns whether the order got a turn, for `ms`. */
export function beginCall(journal: Journal, orderId: string, atOnce: number, ms: number): Promise<boolean> {
  return inTransaction(journal, async (trx) => {
    await table(trx, 'turns').insert({ name: trx.name }).onConflict().merge(['name']);
    const running: string[] = await rowsOf(trx, 'calls').where('ends_at', '>', now(trx)).pluck('order_id');
    if (running.length >= atOnce || running.includes(orderId)) return false;
    await table(trx, 'calls')
      .insert({ name: trx.name, order_id: orderId, ends_at: now(trx, ms) })
      .onConflict()
      .merge(['ends_at']);
    return true;
  });
}

export async function endCall(journal: Journal, orderId: string): Promise<void> {
  await rowsOf(journal, 'calls').where({ order_id: orderId }).delete();
}
