/** The worker with an `http` step in place of `restore`, and the stock service that it calls. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { numberOf } from './database.ts';
import type { Rig } from './rig.ts';
import type { StockBooks } from './stock-service.ts';

export type Service = {
  pid: number;
  endpoint: { url: string; items: string };
  books(): Promise<StockBooks>;
  /** A trial that is set up a second time may have made calls already. */
  forget: () => Promise<unknown>;
};

const ITEMS = 'SELECT order_id, sku_id, quantity FROM order_line WHERE order_id IN (:ids)';
const ANY_WAITING = `SELECT 1 FROM order_timeout_journal FORCE INDEX (by_due)
  WHERE name = 'orders' AND state IN ('open', 'compensating') LIMIT 1`;

/** `slowShare` of the first calls are answered late. */
export async function withService<Result>(
  rig: Rig,
  slowShare: number,
  work: (service: Service) => Promise<Result>,
): Promise<Result> {
  const child = fork(join(rig.dir, 'dist/bench/stock-service.js'), [String(slowShare)], { execArgv: [] });
  try {
    const [port] = (await once(child, 'message')) as [number];
    const url = `http://127.0.0.1:${port}/`;
    const books = async (): Promise<StockBooks> => (await (await fetch(url)).json()) as StockBooks;
    const forget = (): Promise<unknown> => fetch(url, { method: 'DELETE' });
    return await work({ pid: Number(child.pid), endpoint: { url, items: ITEMS }, books, forget });
  } finally {
    child.kill();
  }
}

/** Until no journal row has work left. */
export async function settle({ db }: Rig, giveUpAt: number): Promise<void> {
  while (Date.now() < giveUpAt && (await numberOf(db, ANY_WAITING))) await sleep(100);
}
