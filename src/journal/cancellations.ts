import { DAY } from '../time/units.ts';
import { entriesBy } from './entries.ts';
import type { Journal } from './journal.ts';

type Cancellation = { id: number; orderId: string; cancelledAt: number };

/** How long a cancellation is watched for a late payment. */
export const WATCHED_FOR = 3 * DAY;
const PAGE_SIZE = 1000;

/** The ids of the orders that were cancelled after `from` and up to `to`, a page at a time. */
export async function* cancelledBetween(journal: Journal, from: number, to: number): AsyncGenerator<string[]> {
  let last: Omit<Cancellation, 'orderId'> | undefined = { cancelledAt: from + 1, id: 0 };
  while (last) {
    const page: Cancellation[] = await entriesBy(journal, 'by_cancelled')
      .whereRaw('(cancelled_at > :cancelledAt OR cancelled_at = :cancelledAt AND id > :id)', last)
      .where('cancelled_at', '<=', to)
      .orderBy(['cancelled_at', 'id'])
      .limit(PAGE_SIZE)
      .select({ id: 'id', orderId: 'order_id', cancelledAt: 'cancelled_at' });
    yield page.map(({ orderId }) => orderId);
    last = page[PAGE_SIZE - 1];
  }
}
