/**
 * A key does not say which shard its order is in, so every shard of a file hears every event. Mostly one of them has the
 * order on its wheel, and that settles it. For the rest all tables must be asked, which gets a small share of the time.
 * An event is only a hint: what does not fit, or cannot be asked, is left to the wheel and the scan.
 */

import type { Gate } from '../db/journal/gate.ts';
import type { Orders } from '../db/shop/orders.ts';
import { groupBy } from '../lib/lists.ts';
import { predicate } from '../lib/sql/literals.ts';
import { SECOND } from '../lib/time/units.ts';
import { sleep } from '../lib/time/wait.ts';
import type { DueOrders } from './due-orders.ts';

export type Shard = { orders: Orders; gate: Gate; due: DueOrders; stop: AbortSignal };
type Heard = { shard: Shard; id: string };

const KEYS_AT_ONCE = 200;
const GATHER_MS = 100;
const REST = { perWork: 9, most: 5 * SECOND };

export class ShardEvents {
  /** By key: the shards that may have its order. */
  private readonly unplaced = new Map<string, Heard[]>();
  /** The key that was last found on a wheel. All shards hear a key before any hears the next. */
  private placed?: string;
  private asking = false;
  private restUntil = 0;

  constructor(private readonly stop: AbortSignal) {}

  hear(key: string, shard: Shard, id: string): void {
    if (shard.due.has(id)) {
      this.placed = key;
      this.unplaced.delete(key);
      return shard.due.addNow({ id, trigger: 'event' });
    }
    if (key === this.placed) return;
    if (!this.unplaced.has(key) && this.unplaced.size < KEYS_AT_ONCE) this.unplaced.set(key, []);
    this.unplaced.get(key)?.push({ shard, id });
    if (!this.asking) void this.keepAsking();
  }

  private async keepAsking(): Promise<void> {
    this.asking = true;
    while (this.unplaced.size > 0) {
      await sleep(Math.max(this.restUntil - performance.now(), GATHER_MS), this.stop);
      const byShard = groupBy([...this.unplaced.values()].flat(), ({ shard }) => shard);
      this.unplaced.clear();
      const began = performance.now();
      await Promise.allSettled([...byShard].map(([shard, heard]) => offerIfUnpaid(shard, heard)));
      this.restUntil = performance.now() + Math.min(REST.perWork * (performance.now() - began), REST.most);
    }
    this.asking = false;
  }
}

async function offerIfUnpaid({ orders, gate, due, stop }: Shard, heard: Heard[]): Promise<void> {
  const ids = heard.map(({ id }) => id);
  const unpaid = `SELECT 1 FROM ${orders.keyed.from} ${orders.where(ids)} AND ${predicate(orders.mapping.unpaid)}`;
  if (stop.aborted || !(await gate.finds.ask(unpaid))) return;
  for (const id of ids) due.addNow({ id, trigger: 'event' });
}
