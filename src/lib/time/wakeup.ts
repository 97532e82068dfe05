import { settlesWithin } from './wait.ts';

/** Wakes a loop that has run out of work. A ring while the loop is busy is kept for its next wait. */
export class Wakeup {
  private rung = false;
  private wake?: () => void;

  readonly ring = (): void => {
    if (!this.rung) this.wake?.();
    this.rung = true;
  };

  async wait(atMost: number, stop?: AbortSignal): Promise<void> {
    stop?.addEventListener('abort', this.ring);
    if (!this.rung && !stop?.aborted) await settlesWithin(atMost, new Promise<void>((wake) => (this.wake = wake)));
    stop?.removeEventListener('abort', this.ring);
    this.rung = false;
    this.wake = undefined;
  }
}
