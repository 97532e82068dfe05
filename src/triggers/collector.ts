/**
 * Gathers sightings into groups, and adds a job only when a worker would take it at once. So a group is one order when
 * it is quiet and hundreds in a burst, and a backlog stays in MySQL instead of piling up in Redis.
 */
import type { Canceller } from '../cancel/canceller.ts';
import type { Queues } from '../cancel/queues.ts';
import type { Sighting } from '../cancel/sighting.ts';
import type { Outages } from '../recovery/outages.ts';
import { Bell } from '../time/bell.ts';
import { SECOND } from '../time/units.ts';
import { sleep } from '../time/wait.ts';

export type CollectorParts = {
  queues: Pick<Queues, 'hasRoom' | 'addGroup' | 'working'>;
  canceller: Pick<Canceller, 'appetite' | 'waiting'>;
  outages: Pick<Outages, 'guard'>;
  /** Cancels through MySQL alone. Never throws. */
  cancelDirectly: (group: Sighting[]) => Promise<void>;
  /** There was no room for a sighting, so a scan must find it. */
  onFull(): void;
  /** The queue has stopped moving, perhaps with jobs in it, so a scan must find their orders. */
  onBypass(): void;
};

const CAPACITY = 50_000;
const CROWD = 2000;
const POLL_MS = { first: 4, last: 100 };
/** A job costs as much as its transaction, so a steady stream is not sent order by order. */
const BETWEEN_JOBS_MS = 12;
/** A queue that gives this worker no job for this long, whatever the cause, is bypassed. */
const QUEUE_PATIENCE = SECOND;

export class Collector {
  private readonly gathered = new Map<string, Sighting>();
  private taken = 0;
  private bypassing = false;
  private crowded = false;
  private readonly bell = new Bell();
  private readonly waitingForRoom: (() => void)[] = [];
  /** Whether each order that left in about the last second was found by an event. */
  private sent = { now: new Map<string, boolean>(), before: new Map<string, boolean>(), since: 0 };

  constructor(private readonly parts: CollectorParts) {}

  offer(sighting: Sighting): void {
    const { id, trigger, tries } = sighting;
    const byEvent = trigger === 'event';
    this.forgetOld();
    // The wheel's PTTL makes Redis publish, so most orders are sighted twice within a moment.
    const sentByEvent = this.sent.now.get(id) ?? this.sent.before.get(id);
    if (!tries && sentByEvent !== undefined && sentByEvent !== byEvent) return;
    const known = this.gathered.get(id);
    if (!known && this.gathered.size >= CAPACITY) return this.parts.onFull();
    if (!known) this.gathered.set(id, sighting);
    else if (byEvent) Object.assign(known, sighting);
    this.bell.ring();
  }

  /** From when orders come faster than they can be cancelled, until it has caught up. */
  isBehind(): boolean {
    const waiting = this.gathered.size + this.parts.canceller.waiting;
    this.crowded = waiting >= (this.crowded ? CROWD / 10 : CROWD);
    return this.crowded;
  }

  /**
   * Lets a source that can wait, unlike the listener, go no faster than orders are cancelled. It waits only for the
   * orders that are here now, or a stream of events could keep it waiting for ever.
   */
  async room(stop: AbortSignal): Promise<void> {
    const last = this.taken + this.gathered.size;
    while (last - this.taken >= this.parts.canceller.appetite && !stop.aborted) {
      await new Promise<void>((resolve) => this.waitingForRoom.push(resolve));
    }
  }

  async run(stop: AbortSignal): Promise<void> {
    stop.addEventListener('abort', () => this.bell.ring());
    while (!stop.aborted) {
      if (this.gathered.size > 0) await this.dispatch(stop);
      else await this.bell.wait(SECOND);
      for (const resolve of this.waitingForRoom.splice(0)) resolve();
    }
  }

  private async dispatch(stop: AbortSignal): Promise<void> {
    const { queues, outages, cancelDirectly } = this.parts;
    const hasRoom = await this.roomInQueue(stop).catch(() => false);
    if (stop.aborted) return;
    const group = this.takeGroup();
    const queued = hasRoom && (await outages.guard('queue', () => queues.addGroup(group), 'redis'));
    if (!queued && !this.bypassing) this.parts.onBypass();
    this.bypassing = !queued;
    if (!queued) await cancelDirectly(group);
    else if (this.gathered.size < group.length) await sleep(BETWEEN_JOBS_MS);
  }

  private async roomInQueue(stop: AbortSignal): Promise<boolean> {
    const { queues } = this.parts;
    let movedAt = performance.now();
    for (let wait = POLL_MS.first; !(await queues.hasRoom()); wait = Math.min(2 * wait, POLL_MS.last)) {
      if (queues.working) movedAt = performance.now();
      if (stop.aborted || performance.now() - movedAt > QUEUE_PATIENCE) return false;
      await sleep(wait);
    }
    return true;
  }

  private takeGroup(): Sighting[] {
    const group: Sighting[] = [];
    const size = this.parts.canceller.appetite;
    this.forgetOld();
    for (const [id, sighting] of this.gathered) {
      this.gathered.delete(id);
      this.sent.now.set(id, sighting.trigger === 'event');
      if (group.push(sighting) === size) break;
    }
    this.taken += group.length;
    return group;
  }

  private forgetOld(): void {
    const age = performance.now() - this.sent.since;
    if (age < SECOND / 2) return;
    this.sent = { now: new Map(), before: age < SECOND ? this.sent.now : new Map(), since: performance.now() };
  }
}
