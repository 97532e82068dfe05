/**
 * Sets the clock, takes or keeps the lease, says that this worker is alive, and learns where work is due.
 * The lease only saves work. Two holders for a moment, as when a frozen one thaws, look at orders twice and no more.
 */
import { hostname } from 'node:os';
import { digestOf } from '../config/config.ts';
import type { Gate } from '../db/journal/gate.ts';
import { LEASE_MS, missingState, releaseLease, takeLease } from '../db/journal/mapping-state.ts';
import { rewind } from '../db/journal/rewind.ts';
import type { MappingSummary } from '../db/journal/summary.ts';
import { removeWorker, reportWorker, type WorkerReport } from '../db/journal/workers.ts';
import { SECOND } from '../lib/time/units.ts';
import { VERSION } from '../lib/version.ts';
import { formatDuration } from '../lib/wording.ts';
import type { Alerts } from '../observe/alerts/alerts.ts';
import type { AlertReview } from '../observe/alerts/review.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Runner } from '../steps/runner.ts';
import type { Leases } from './leases.ts';

const SOURCE = 'heartbeat';
/** If no worker with room takes a free lease in this time, any worker may. */
const UNWANTED = 5 * SECOND;
/** A clock that goes back by less than this is ignored. */
const CLOCK_STEP = 2 * SECOND;
/** Each write is a commit in the shop's binary log, so not every beat writes. An idle lease holder beats no faster. */
export const SLOW_BEAT = 3 * SECOND;

/** `reconnected` is whether MySQL was away until now, and `rewound` whether its clock has just been put back. */
type Beat = MappingSummary & { reconnected: boolean; rewound: boolean };

export class Heartbeat {
  /** While MySQL is away nobody can take the lease, so its last holder carries on. */
  leading = false;
  private readonly startedAt: number;
  private readonly digest: string;
  private reported?: { tick: number; troubles: string };
  private beatAt = performance.now();
  private away = false;
  /** Set when this worker takes a lease that nobody wanted: the ids of all workers then. It keeps it until they change. */
  private unwantedBy?: string;
  /** By how much the stored times have yet to be put back, at each of the next beats. */
  private rewinds: number[] = [];

  /** `runners` are by step. */
  constructor(
    private readonly runtime: Runtime & { gate: Gate; leases: Leases; review: AlertReview },
    private readonly alerts: Alerts,
    private readonly runners: Map<string, Runner>,
  ) {
    this.startedAt = runtime.clock.now();
    this.digest = digestOf(runtime.config);
  }

  get reachesMysql(): boolean {
    return !this.away && performance.now() - this.beatAt < 2 * SLOW_BEAT;
  }

  /** `undefined` while MySQL is away. */
  async beat(): Promise<Beat | undefined> {
    const { outages, review } = this.runtime;
    try {
      const summary = await this.exchange();
      outages.clear(SOURCE);
      this.beatAt = performance.now();
      this.away = false;
      review.heard(this.alerts, { leading: this.leading, summary });
      return summary;
    } catch (error) {
      outages.report(SOURCE, error);
      this.runtime.leases.forget(this.runtime.journal.name);
      this.away = true;
      const outage = outages.lasting().find(({ source }) => source === SOURCE);
      review.heard(this.alerts, { leading: this.leading, outage });
      return undefined;
    }
  }

  /** Hands the lease over at once. Call it after the last beat. */
  async resign(): Promise<void> {
    const { journal, workerId } = this.runtime;
    await releaseLease(journal, workerId);
    await removeWorker(journal, workerId);
  }

  private async exchange(): Promise<Beat> {
    const { journal, workerId, clock, outages, gate } = this.runtime;
    // Which slow beat this is. All mappings count alike, so that their writes come together.
    const tick = Math.floor(Math.round(performance.now() / SECOND) / (SLOW_BEAT / SECOND));
    const steps = [...this.runners.keys()];
    const before = clock.now();
    const summary = await clock.sync(
      async () => (await gate.summaries.ask({ name: journal.name, steps })) ?? Promise.reject(missingState(journal)),
    );
    if (this.away) outages.clearServer('mysql', SOURCE);
    // A lease that ends too far ahead shows that the clock went back before this worker started.
    const rewound = await this.followClock(Math.max(before, summary.leaseEndsAt - LEASE_MS) - clock.now());
    const report = this.report(steps);
    const troubles = troublesIn(report);
    const writeDue = tick !== this.reported?.tick;
    const changed = troubles !== this.reported?.troubles;
    this.leading = await this.settleLease(summary);

    // The usual beat has nothing new to say, and renews in one statement with the other mappings.
    const renewals = gate.renewals[this.leading ? 'leading' : 'following'];
    const renewed = writeDue && !troubles && !changed && (await renewals.ask(journal.name));
    if (!renewed && writeDue && this.leading) this.leading = await takeLease(journal, workerId, LEASE_MS);
    if (!renewed && (writeDue || changed)) await reportWorker(journal, workerId, report);
    this.reported = { tick, troubles };
    return { ...summary, reconnected: this.away, rewound };
  }

  /** Rewinds twice, since work that was under way may still store a time by the old clock. Returns whether it did. */
  private async followClock(wentBack: number): Promise<boolean> {
    const { config, journal, log, outages } = this.runtime;
    if (wentBack > CLOCK_STEP) {
      log.warn(`the database's clock has gone back by ${formatDuration(wentBack)}`);
      this.rewinds = [wentBack, wentBack];
    }
    const [by] = this.rewinds;
    if (!by) return false;
    if (await outages.guard('following the clock', () => rewind(journal, by, config.scan.window))) this.rewinds.shift();
    return true;
  }

  /** Takes a free lease, or gives up one too many. Returns whether this worker holds it. */
  private async settleLease({ now, leaseHolder, leaseEndsAt, workerIds }: MappingSummary): Promise<boolean> {
    const { journal, workerId, leases } = this.runtime;
    const all = [...new Set([...workerIds, workerId])].toSorted();
    const mine = leaseHolder === workerId;
    if (!mine) this.unwantedBy = leaseEndsAt > 0 && leaseEndsAt < now - UNWANTED ? all.join() : undefined;
    const wanted = leases.wants(journal.name, all) || this.unwantedBy === all.join();
    const taking = !mine && leaseEndsAt < now && wanted;
    leases.note(journal.name, taking || (mine && wanted));
    if (mine && !wanted) await releaseLease(journal, workerId);
    if (!taking) return mine && wanted;
    const taken = await takeLease(journal, workerId, LEASE_MS);
    leases.note(journal.name, taken);
    return taken;
  }

  private report(steps: string[]): WorkerReport {
    const hanging = [...this.runners.values()].flatMap((runner) => runner.hanging);
    const { refusing } = this.alerts;
    const locked = this.runtime.lockedRows.lasting();
    return {
      host: hostname(),
      pid: process.pid,
      startedAt: this.startedAt,
      version: VERSION,
      mapping: this.digest,
      steps,
      outages: this.runtime.outages.lasting().filter(({ source }) => source !== SOURCE),
      ...(hanging[0] && { hanging }),
      ...(refusing[0] && { refusing }),
      ...(locked && { locked }),
    };
  }
}

/** Empty if the worker has nothing to complain of. When it changes, the report is written at once. */
function troublesIn({ outages, hanging = [], refusing = [], locked }: WorkerReport): string {
  const names = [
    outages.map(({ source }) => source),
    hanging.map(({ step }) => step),
    refusing.map(({ robot }) => robot),
  ];
  return [...names.flat(), ...(locked?.rows ?? [])].join();
}
