import { DAY } from '../../lib/time/units.ts';
import { entriesBy } from './entries.ts';
import type { Journal } from './journal.ts';

type Cancellation = { id: number; orderId: string; cancelledAt: number };

/** How long a cancellation is watched for a late payment. */
export const WATCHED_FOR = 3 * DAY;
const PAGE_SIZE = 1000;

/** The ids of the orders that were cancelled in these spans, each after `from` and up to `to`, a page at a time. */
export async function* cancelledIn(journal: Journal, spans: [from: number, to: number][]): AsyncGenerator<string[]> {
  const within = spans.map(([from, to]) => `cancelled_at BETWEEN ${from + 1} AND ${to}`).join(' OR ');
  let last: Omit<Cancellation, 'orderId'> | undefined = { cancelledAt: 0, id: 0 };
  while (last) {
    const page: Cancellation[] = await entriesBy(journal, 'by_cancelled')
      .whereRaw('(cancelled_at > :cancelledAt OR cancelled_at = :cancelledAt AND id > :id)', last)
      .whereRaw(`(${within})`)
      .orderBy(['cancelled_at', 'id'])
      .limit(PAGE_SIZE)
      .select({ id: 'id', orderId: 'order_id', cancelledAt: 'cancelled_at' });
    yield page.map(({ orderId }) => orderId);
    last = page[PAGE_SIZE - 1];
  }
}
