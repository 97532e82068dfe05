/**
 * Every way in which an order comes to be looked at. None of them decides anything.
 *
 *   listener ──────────────────────────────┐
 *   scan ─► wheel ─► second opinion (PTTL) ─┴─► collector ─► cancel job
 *
 * The lease holder listens and scans. Every worker has a wheel and a collector, for orders that its jobs put off.
 */
import { cancelGroup, type JobParts, retryAfterOutage } from '../cancel/job.ts';
import type { Queues } from '../cancel/queues.ts';
import type { Sighting } from '../cancel/sighting.ts';
import { SECOND } from '../time/units.ts';
import { settlesWithin } from '../time/wait.ts';
import { Collector } from './collector.ts';
import { listen } from './listener.ts';
import { Scan, type ScanParts } from './scan.ts';
import { Wheel } from './wheel.ts';

export type TriggerParts = Omit<ScanParts & JobParts, 'wheel' | 'offer' | 'putOff'> & {
  queues: Queues;
  stop: AbortSignal;
};

export class Triggers {
  readonly scan: Scan;
  readonly job: JobParts;
  private readonly wheel: Wheel;
  private readonly collector: Collector;

  constructor(private readonly parts: TriggerParts) {
    const { clock } = parts;
    this.wheel = new Wheel(clock, (at) => this.scan.catchUp(at));
    this.job = { ...parts, putOff: (sighting, until) => this.wheel.add(sighting, until) };
    this.scan = new Scan({ ...parts, wheel: this.wheel, offer: (sightings) => this.offer(sightings) });
    this.collector = new Collector({
      ...parts,
      cancelDirectly: (group) => this.cancelDirectly(group).catch(() => {}),
      onBypass: () => this.scan.reachBack(),
      onFull: () => this.scan.catchUp(clock.now()),
    });
  }

  async run(): Promise<void> {
    const { stop } = this.parts;
    await Promise.all([this.wheel.run(stop, (due) => this.offer(due)), this.collector.run(stop)]);
  }

  /** Listens and scans until `lost`. Resolves once both have begun. */
  async lead(lost: AbortSignal): Promise<void> {
    const { clock, secondOpinion } = this.parts;
    let satOut = false;
    const wanted = (): boolean => {
      // In a burst, events mostly repeat what the wheel and the scan know, and reading them slows the cancelling.
      const sitOut = this.collector.isBehind() && !secondOpinion.holding;
      satOut ||= sitOut;
      return !sitOut;
    };
    const onGap = (): void => {
      this.scan.reachBack();
      // A gap of the worker's own making must not wait for the scan's share.
      if (satOut) this.scan.catchUp(clock.now());
      satOut = false;
    };
    // Subscribed first, so that nothing falls between the scan and the events.
    await listen({ ...this.parts, onGap, wanted, onExpired: (text, node) => this.hear(text, node) }, lost);
    if (!lost.aborted) await settlesWithin(2 * SECOND, this.scan.start(lost));
  }

  /** Looks at these orders now, without a job. Rejects in an outage. */
  async check(ids: string[]): Promise<void> {
    await this.cancelDirectly(await this.withoutLiveKeys(ids.map((id) => ({ id, trigger: 'check' }))));
  }

  private hear(text: string, node: string): void {
    const id = this.parts.orders.parseId(text);
    if (id === undefined) return;
    this.parts.meter.heard(node);
    const keyEndedAt = this.wheel.remove(id)?.keyEndedAt;
    const sighting: Sighting = { id, trigger: 'event' };
    if (keyEndedAt) sighting.keyEndedAt = Math.min(keyEndedAt, this.parts.clock.now());
    this.collector.offer(sighting);
  }

  /** A job's worth at a time, so that the wheel and the scan take turns, and Redis is asked no faster than needed. */
  private async offer(sightings: Sighting[]): Promise<void> {
    const { canceller, stop } = this.parts;
    const left = [...sightings];
    while (left.length > 0 && !stop.aborted) {
      for (const sighting of await this.withoutLiveKeys(left.splice(0, canceller.appetite))) {
        this.collector.offer(sighting);
      }
      await this.collector.room(stop);
    }
  }

  private async withoutLiveKeys(sightings: Sighting[]): Promise<Sighting[]> {
    const { clear, live } = await this.parts.secondOpinion.ask(sightings);
    for (const sighting of live) this.wheel.add(sighting, sighting.keyEndedAt);
    return clear;
  }

  private async cancelDirectly(group: Sighting[]): Promise<void> {
    await cancelGroup(this.job, group).catch((error: unknown) => {
      retryAfterOutage(this.job, group);
      throw error;
    });
  }
}
