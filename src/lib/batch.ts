import { Mutex } from 'async-mutex';
import { sleep } from './time/wait.ts';

/** Gathers the items that are asked for within `gatherMs`, and answers them with one call. Calls do not overlap. */
export class Batch<Item, Answer> {
  private next?: { items: Item[]; answers: Promise<Answer[]> };
  private readonly running = new Mutex();

  /** `run` answers in the order of the items. */
  constructor(
    private readonly gatherMs: number,
    private readonly run: (items: Item[]) => Promise<Answer[]>,
  ) {}

  async ask(item: Item): Promise<Answer> {
    if (this.gatherMs === 0) return (await this.run([item]))[0] as Answer;
    this.next ??= { items: [], answers: this.gatherAndRun() };
    const index = this.next.items.push(item) - 1;
    return (await this.next.answers)[index] as Answer;
  }

  private async gatherAndRun(): Promise<Answer[]> {
    await sleep(this.gatherMs);
    return this.running.runExclusive(() => {
      const { items } = this.next!;
      this.next = undefined;
      return this.run(items);
    });
  }
}
