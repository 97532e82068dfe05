/**
 * Keeps a step to so many attempts at a time. A journal transaction costs as much as dozens of quick calls, so a step
 * whose calls are quick claims more entries than it has slots, and those wait here. One that is slow or failing claims
 * none ahead, and leaves them to other workers.
 */
import { Semaphore, type SemaphoreInterface, withTimeout } from 'async-mutex';
import type { Result } from './attempt.ts';

/** It claims ahead as many entries as it has just finished in this time. */
const AHEAD = { ms: 250, most: 500 };
/** What was read for an entry must still be fresh at its call, and a pause must take effect. */
const LONGEST_WAIT_MS = 500;

export class Slots {
  private readonly free: SemaphoreInterface;
  private readonly doneAt: number[] = [];
  private failuresInARow = 0;

  constructor(private readonly count: number) {
    this.free = withTimeout(new Semaphore(count), LONGEST_WAIT_MS);
  }

  /** How many entries are worth holding. */
  get wanted(): number {
    return this.count + this.ahead;
  }

  /** Whether the entries that are `held` would keep the slots busy while more are claimed. */
  areFedBy(held: number): boolean {
    return held > this.count + this.ahead / 2;
  }

  /** `attempt` must not reject. */
  async run(attempt: () => Promise<Result>, stop: AbortSignal): Promise<Result> {
    const waits = this.free.isLocked();
    const turn = await this.free.acquire().catch(() => undefined);
    const start = turn !== undefined && !(waits && (stop.aborted || this.failing));
    const result: Result = start ? this.note(await attempt()) : { kind: 'unstarted' };
    if (turn) this.free.release();
    return result;
  }

  private note(result: Result): Result {
    this.failuresInARow = 'failure' in result ? this.failuresInARow + 1 : 0;
    if (result.kind === 'done') this.doneAt.push(performance.now());
    if (this.doneAt.length > AHEAD.most) this.doneAt.shift();
    return result;
  }

  private get failing(): boolean {
    return this.failuresInARow >= this.count;
  }

  private get ahead(): number {
    const since = performance.now() - AHEAD.ms;
    while ((this.doneAt[0] ?? since) < since) this.doneAt.shift();
    return this.failing ? 0 : this.doneAt.length;
  }
}
