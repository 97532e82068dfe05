/** An in-process timer for each coming deadline. The scan refills it, so a restart costs it nothing. */
import TinyQueue from 'tinyqueue';
import type { Sighting } from '../cancel/sighting.ts';
import { Bell } from '../time/bell.ts';
import type { Clock } from '../time/clock.ts';
import { HOUR, SECOND } from '../time/units.ts';

type Timer = { sighting: Sighting; at: number };

/** Anything later is left to the scans, of which there is one an hour at least. */
export const HORIZON = 2 * HOUR;
const CAPACITY = 100_000;
const FIRED_AT_ONCE = 1000;

export class Wheel {
  private readonly timers = new Map<string, Timer>();
  /** May still hold timers that were removed or replaced. They are skipped when their time comes. */
  private heap = byTime([]);
  private readonly bell = new Bell();

  /** `onFull` is told the time of each timer for which there was no room. */
  constructor(
    private readonly clock: Pick<Clock, 'now'>,
    private readonly onFull: (at: number) => void,
    private readonly capacity = CAPACITY,
  ) {}

  /** An order has one timer. Adding another replaces it. */
  add(sighting: Sighting, at: number): void {
    const existing = this.timers.get(sighting.id);
    if (existing?.at === at) {
      // Without its count, a retry would be taken for the double of an event.
      if (sighting.tries) existing.sighting = sighting;
      return;
    }
    if (at > this.clock.now() + HORIZON) return void this.timers.delete(sighting.id);
    if (!existing && this.timers.size >= this.capacity) return this.onFull(at);
    const timer = { sighting, at };
    this.timers.set(sighting.id, timer);
    this.heap.push(timer);
    if (this.heap.length > 2 * this.capacity) this.heap = byTime([...this.timers.values()]);
    if (this.heap.peek() === timer) this.bell.ring();
  }

  remove(id: string): Sighting | undefined {
    const timer = this.timers.get(id);
    this.timers.delete(id);
    return timer?.sighting;
  }

  get nextAt(): number {
    return this.heap.peek()?.at ?? Number.POSITIVE_INFINITY;
  }

  firesBy(id: string, time: number): boolean {
    return (this.timers.get(id)?.at ?? Number.POSITIVE_INFINITY) <= time;
  }

  /** Earliest first. */
  takeDue(limit: number): Sighting[] {
    const now = this.clock.now();
    const due: Sighting[] = [];
    for (let next = this.heap.peek(); next && next.at <= now && due.length < limit; next = this.heap.peek()) {
      this.heap.pop();
      if (this.timers.get(next.sighting.id) !== next) continue;
      this.timers.delete(next.sighting.id);
      due.push(next.sighting);
    }
    return due;
  }

  async run(stop: AbortSignal, fire: (due: Sighting[]) => Promise<void>): Promise<void> {
    stop.addEventListener('abort', () => this.bell.ring());
    while (!stop.aborted) {
      const due = this.takeDue(FIRED_AT_ONCE);
      if (due.length > 0) await fire(due);
      // Never long, since the clock may be corrected meanwhile.
      else await this.bell.wait(Math.min(this.nextAt - this.clock.now(), SECOND));
    }
  }
}

function byTime(timers: Timer[]): TinyQueue<Timer> {
  return new TinyQueue(timers, (a, b) => a.at - b.at);
}
