/**
 * How far back each pass of the scan reads. An order can turn up long after its deadline: the shop reopens it, or
 * `unpaid` has left it out while a payment was under way. Pure.
 */
import { HOUR } from '../lib/time/units.ts';

export class Reach {
  /** Whether reading all the way back costs no more than reading one window, as with the index that `doctor` asks for. */
  free = false;
  /** When a pass must next read all the way back, whatever that costs. */
  fullAt = 0;
  private passes = 0;

  constructor(private readonly window: number) {}

  /**
   * The earliest deadline for the next pass. Every second pass reads two windows, every fourth four, and so on. So an
   * order waits for a small part of its age, and the average pass reads a few windows.
   */
  next(now: number): number {
    const windows = ++this.passes & -this.passes;
    return this.free || now >= this.fullAt ? 0 : now - windows * this.window;
  }

  /** A pass that was due to read all the way back has begun. */
  restart(now: number): void {
    this.fullAt = now + HOUR;
    this.passes = 0;
  }
}
