/** The shop's rows whose locks keep orders from being cancelled, so that the verdict can name them. */
import { NAMED_ORDERS } from '../db/journal/mapping-state.ts';
import type { Locked } from '../db/journal/workers.ts';
import { SECOND } from '../lib/time/units.ts';

/** A checkout lets go long before this. An order that is still kept out is tried again well within it. */
const LASTING = 5 * SECOND;

export class LockedRows {
  /** By order. */
  private readonly waits = new Map<string, { rows: string[]; since: number; lastAt: number }>();

  /** An order has found these rows locked. With none, it was its own row, or the same as before. */
  met(orderId: string, rows: string[], ownRow: string, now = performance.now()): void {
    const known = this.waits.get(orderId);
    this.waits.set(orderId, {
      rows: rows[0] ? rows : (known?.rows ?? [ownRow]),
      since: known?.since ?? now,
      lastAt: now,
    });
  }

  passed(orderId: string): void {
    this.waits.delete(orderId);
  }

  lasting(now = performance.now()): Locked | undefined {
    const rows = new Set<string>();
    for (const [orderId, wait] of this.waits) {
      // Another worker has cancelled it, or it is paid.
      if (now - wait.lastAt > 2 * LASTING) this.waits.delete(orderId);
      else if (wait.lastAt - wait.since >= LASTING) for (const row of wait.rows) rows.add(row);
    }
    return rows.size > 0 ? { rows: [...rows].toSorted().slice(0, NAMED_ORDERS), count: this.waits.size } : undefined;
  }
}
