/**
 * A stock service, in a process of its own. It gives stock back once for each idempotency key.
 * Its argument is the share of first calls to answer late, after taking effect: the time-out that could double stock.
 */
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

export type StockBooks = {
  stock: Record<string, number>;
  firstCalls: number;
  slowCalls: number;
  repeats: number;
  /** When each key was last called, and so answered in time. */
  lastCalledAt: number[];
};
type Call = { data: { items: { sku_id: number; quantity: number }[] } };

const SLOW_SHARE = Number(process.argv[2]);
const SLOW_MS = 300;

const books = { stock: {} as StockBooks['stock'], slowCalls: 0, repeats: 0 };
const calledAt = new Map<unknown, number>();

/** Returns whether to answer late. */
function giveBack(key: unknown, body: string): boolean {
  const repeat = calledAt.has(key);
  calledAt.set(key, Date.now());
  if (repeat) {
    books.repeats++;
    return false;
  }
  for (const { sku_id: sku, quantity } of (JSON.parse(body) as Call).data.items) {
    books.stock[sku] = (books.stock[sku] ?? 0) + quantity;
  }
  const slow = Math.random() < SLOW_SHARE;
  if (slow) books.slowCalls++;
  return slow;
}

const server = createServer((request, response) => {
  if (request.method === 'GET') {
    const all: StockBooks = { ...books, firstCalls: calledAt.size, lastCalledAt: [...calledAt.values()] };
    response.end(JSON.stringify(all));
    return;
  }
  if (request.method === 'DELETE') {
    Object.assign(books, { stock: {}, slowCalls: 0, repeats: 0 });
    calledAt.clear();
    response.end();
    return;
  }
  let body = '';
  request.setEncoding('utf8');
  request.on('data', (chunk: string) => {
    body += chunk;
  });
  request.on('end', () => {
    if (giveBack(request.headers['webhook-id'], body)) setTimeout(() => response.end(), SLOW_MS);
    else response.end();
  });
});
server.listen(0, '127.0.0.1', () => process.send?.((server.address() as AddressInfo).port));
process.on('disconnect', () => process.exit(0));
