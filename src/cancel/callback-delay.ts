/**
 * Taking an order's index entries leaves one way to kill a callback. At REPEATABLE READ, one that begins to wait in the
 * next moment also locks the gap in which the new entry belongs, and MySQL cannot be told not to wait for that. So where
 * callbacks have been seen to come this way at the deadline, orders are left to them a little longer.
 */
import { HOUR, SECOND } from '../lib/time/units.ts';
import type { Log } from '../observe/log.ts';

const DELAY_MS = 2 * SECOND;

export class CallbackDelay {
  private endsAt = 0;

  constructor(private readonly log: Log) {}

  /** How long after its deadline an order is left alone. */
  get ms(): number {
    return performance.now() < this.endsAt ? DELAY_MS : 0;
  }

  begin(): void {
    if (this.ms === 0)
      this.log.warn(
        'the shop locks due orders through an index that cancel changes, so for an hour they go 2 s late; run doctor',
      );
    this.endsAt = performance.now() + HOUR;
  }
}
