/** The database's time in unix milliseconds, whatever the connection's zone. */
export const NOW_MS = "(TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(3)) DIV 1000)";

/**
 * The database's clock, as seen from here. Timers follow it, so the time of the worker's machine does not matter.
 * It only says when to try: whether an order is due is decided by a time read together with its row.
 */
export class Clock {
  private offset = Number.NEGATIVE_INFINITY;

  now(): number {
    return Math.floor(performance.now() + this.offset);
  }

  /** The server read its clock between question and answer. An estimate within that span stays as it is. */
  async sync<Reading extends { now: number }>(read: () => Promise<Reading>): Promise<Reading> {
    const asked = performance.now();
    const reading = await read();
    this.offset = Math.min(Math.max(this.offset, reading.now - performance.now()), reading.now + 1 - asked);
    return reading;
  }
}
