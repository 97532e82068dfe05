import { settlesWithin } from './wait.ts';

/** Wakes a loop that has run out of work. A ring while the loop is busy is kept for its next wait. */
export class Bell {
  private rung = false;
  private wake?: () => void;

  ring(): void {
    if (!this.rung) this.wake?.();
    this.rung = true;
  }

  async wait(atMost: number): Promise<void> {
    if (!this.rung) await settlesWithin(atMost, new Promise<void>((resolve) => (this.wake = resolve)));
    this.rung = false;
    this.wake = undefined;
  }
}
