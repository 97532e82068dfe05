/** All of a worker's lanes, and the sweep that wakes them. */
import { placesWithWork } from '../journal/claims.ts';
import { MINUTE, SECOND } from '../time/units.ts';
import { repeat, settlesWithin } from '../time/wait.ts';
import { Lane, type LaneParts, type LaneWork } from './lane.ts';

export class Lanes {
  private readonly lanes = new Map<string, Lane>();
  private readonly abandon = new AbortController();
  private running?: Promise<unknown>;

  constructor(private readonly parts: Omit<LaneParts, 'announce'> & { wakeLater(lane: string, delay: number): void }) {}

  add(work: LaneWork): void {
    this.lanes.set(work.lane, new Lane({ ...this.parts, announce: (lane, delay) => this.announce(lane, delay) }, work));
  }

  get names(): string[] {
    return [...this.lanes.keys()];
  }

  wake(lane: string): void {
    this.lanes.get(lane)?.wake();
  }

  start(stop: AbortSignal): void {
    void repeat(SECOND, stop, () => this.parts.outages.guard('compensation sweep', () => this.sweep()));
    this.running = Promise.all([...this.lanes.values()].map((lane) => lane.run(stop, this.abandon.signal)));
  }

  /** After `stop`: gives running calls time to end, then cuts them short and hands their entries back. */
  async finish(patience: number): Promise<void> {
    if (this.running && !(await settlesWithin(patience, this.running))) {
      for (const lane of this.lanes.values()) lane.interrupt();
      await settlesWithin(2 * SECOND, this.running);
    }
    this.abandon.abort();
  }

  /** Finds what nothing has announced: slow retries, replays, a dead worker's entries, and whatever Redis lost. */
  private async sweep(): Promise<void> {
    const { journal, clock } = this.parts;
    for (const { lane, state } of await placesWithWork(journal, this.names, clock.now()))
      this.lanes.get(lane)?.wake(state);
  }

  private announce(lane: string, delay: number): void {
    if (delay <= 0) this.wake(lane);
    // For a longer wait the sweep is exact enough, and Redis is spared the job.
    else if (delay < MINUTE) this.parts.wakeLater(lane, delay);
  }
}
