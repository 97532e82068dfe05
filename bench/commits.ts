/**
 * Times commits from outside: an order counts as cancelled when another connection can read its journal row.
 * A time written inside the transaction would leave out the commit. This one is late by up to one look.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pool } from 'mysql2/promise';
import { rowsOf } from './database.ts';
import type { Schedule } from './schedule.ts';

/** A skipped id belongs to a transaction that is still open, or to one that was rolled back and will never show. */
const FORGET_GAP_AFTER_MS = 20_000;

export class Commits {
  /** By order id. 0 until it is seen. */
  readonly seenAt: Float64Array;
  count = 0;
  lastAt = 0;
  private highest = 0;
  /** Journal ids to read again, in rising order, and until when. */
  private readonly awaited = new Map<number, number>();

  constructor(
    private readonly db: Pool,
    { last }: Schedule,
  ) {
    this.seenAt = new Float64Array(last + 1);
  }

  async watch(everyMs: number, done: () => boolean): Promise<void> {
    while (!done()) await Promise.all([this.look(), sleep(everyMs)]);
  }

  private async look(): Promise<void> {
    const wanted = [
      `id > ${this.highest}`,
      ...this.awaitedRanges().map(([from, to]) => `id BETWEEN ${from} AND ${to}`),
    ];
    const rows = await rowsOf<[id: number, orderId: number | null]>(
      this.db,
      `SELECT id, IF(cancelled_at, CAST(order_id AS SIGNED), NULL) FROM order_timeout_journal FORCE INDEX (PRIMARY)
       WHERE ${wanted.join(' OR ')} ORDER BY id`,
    );
    const now = Date.now();
    for (const [id, orderId] of rows) {
      while (this.highest < id - 1) this.awaited.set(++this.highest, now + FORGET_GAP_AFTER_MS);
      this.highest = Math.max(this.highest, id);
      // The worker also journals an order that it has put off.
      if (orderId === null) {
        this.awaited.set(id, Number.POSITIVE_INFINITY);
        continue;
      }
      this.awaited.delete(id);
      this.seenAt[orderId] = this.lastAt = now;
      this.count++;
    }
  }

  private awaitedRanges(): [from: number, to: number][] {
    const now = Date.now();
    const ranges: [number, number][] = [];
    for (const [id, until] of this.awaited) {
      const range = ranges.at(-1);
      if (until < now) this.awaited.delete(id);
      else if (range?.[1] === id - 1) range[1] = id;
      else ranges.push([id, id]);
    }
    return ranges;
  }
}
