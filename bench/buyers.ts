/** The shop's own customers. None retries, so each death in a deadlock is a lost sale. */
import type { Connection, Pool } from 'mysql2/promise';
import { inTransaction, isDeadlock } from './database.ts';
import { quantile } from './quantiles.ts';
import { sleepUntil } from './trial.ts';

export type Checkout = (db: Connection, id: number) => Promise<void>;
export type Sales = { count: number; p50: number; p99: number; deaths: number };
type Sale = { at: number; ms: number; died: boolean };

export const CHECKOUTS_A_SECOND = 100;

/** An open loop: each checkout is timed from when it should have begun. Those before `from` only warm up. */
export async function steadily(
  pool: Pool,
  checkout: Checkout,
  firstId: number,
  from: number,
  until: Promise<unknown>,
): Promise<Sales> {
  const over = signalOf(until);
  const sales: Promise<Sale>[] = [];
  const began = Date.now();
  while (!over.aborted) {
    const at = began + (sales.length * 1000) / CHECKOUTS_A_SECOND;
    await sleepUntil(at);
    sales.push(sell(pool, checkout, firstId + sales.length, at));
  }
  return summarise(await Promise.all(sales), from);
}

/** A closed loop: each buyer checks out again at once, so a row that several want is never free. */
export async function eagerly(
  pool: Pool,
  buyers: Checkout[],
  firstId: number,
  from: number,
  until: Promise<unknown>,
): Promise<Sales> {
  const over = signalOf(until);
  const sales: Sale[] = [];
  let id = firstId;
  await Promise.all(
    buyers.map(async (checkout) => {
      while (!over.aborted) sales.push(await sell(pool, checkout, id++, Date.now()));
    }),
  );
  return summarise(sales, from);
}

async function sell(pool: Pool, checkout: Checkout, id: number, at: number): Promise<Sale> {
  // The wall clock has only whole milliseconds.
  const shouldBegin = performance.now() - (Date.now() - at);
  const died = await inTransaction(pool, (db) => checkout(db, id)).then(
    () => false,
    (error: unknown) => isDeadlock(error) || Promise.reject(error),
  );
  return { at, ms: performance.now() - shouldBegin, died };
}

function summarise(sales: Sale[], from: number): Sales {
  const measured = sales.filter(({ at }) => at >= from);
  const times = measured.map(({ ms }) => ms);
  const deaths = measured.filter(({ died }) => died).length;
  return { count: measured.length, p50: quantile(times, 0.5), p99: quantile(times, 0.99), deaths };
}

function signalOf(work: Promise<unknown>): AbortSignal {
  const over = new AbortController();
  const end = (): void => over.abort();
  work.then(end, end);
  return over.signal;
}
