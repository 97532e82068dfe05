import { settlesWithin } from './wait.ts';

/** Wakes a loop that has run out of work. A ring while the loop is busy is kept for its next wait. */
export class Bell {
  private resolve = (): void => {};
  private rung = this.arm();

  ring(): void {
    this.resolve();
  }

  async wait(atMost: number): Promise<void> {
    await settlesWithin(atMost, this.rung);
    this.rung = this.arm();
  }

  private arm(): Promise<void> {
    return new Promise((resolve) => {
      this.resolve = resolve;
    });
  }
}
