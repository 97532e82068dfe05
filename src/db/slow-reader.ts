import type { Knex } from 'knex';
import { HOUR, MINUTE } from '../lib/time/units.ts';
import { select } from './query.ts';

/**
 * Reads that may have to walk a whole table. Such a read is as silent as a dead connection, so the patience for it
 * follows the slowest one of the last hour, and one that was cut off gets three times as long at its next try.
 */
export class SlowReader {
  /** All the time spent reading so far, in milliseconds. */
  spent = 0;
  private slowest = { ms: 0, at: 0 };

  constructor(private readonly db: Knex) {}

  async select<Row>(sql: string): Promise<Row[]> {
    const started = performance.now();
    if (started - this.slowest.at > HOUR) this.slowest.ms = 0;
    try {
      return await select<Row>(this.db, sql, Math.min(3 * this.slowest.ms, 15 * MINUTE));
    } finally {
      const ms = performance.now() - started;
      this.spent += ms;
      if (ms > this.slowest.ms) this.slowest = { ms, at: started };
    }
  }
}
