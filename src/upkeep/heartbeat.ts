/**
 * Once a second: sets the clock, takes or keeps the lease, and says that this worker is alive.
 * The lease only saves work. Two holders for a moment, as when a frozen one thaws, sight orders twice and no more.
 */
import { hostname } from 'node:os';
import type { Alerts } from '../alerts/alerts.ts';
import { allClear, outageAlert } from '../alerts/texts.ts';
import type { Alert } from '../journal/alerts.ts';
import type { Journal } from '../journal/journal.ts';
import { type MappingState, readState, releaseLease, takeLease } from '../journal/mapping-state.ts';
import { removeWorker, reportWorker } from '../journal/workers.ts';
import type { Log } from '../log.ts';
import type { Outages } from '../recovery/outages.ts';
import type { Clock } from '../time/clock.ts';
import { SECOND } from '../time/units.ts';

export type HeartbeatParts = {
  journal: Journal;
  workerId: string;
  lanes: string[];
  clock: Clock;
  outages: Outages;
  alerts: Alerts;
  log: Log;
  /** Starts the holder's work, which goes on until `lost`. */
  onLease(lost: AbortSignal): void;
  onState(state: MappingState): void;
  /** MySQL was away and is back. */
  onReturn(): void;
};

const SOURCE = 'heartbeat';
const LEASE_MS = 10 * SECOND;
/** Each write is a commit in the shop's binary log, so not every beat writes. */
const WRITE_EVERY = 3 * SECOND;
const STALE_AFTER = 6 * SECOND;

export class Heartbeat {
  private lease?: AbortController;
  private readonly startedAt: number;
  private reported = { at: 0, outages: '' };
  private beatAt = performance.now();
  private away = false;
  private alert?: Alert;

  constructor(private readonly parts: HeartbeatParts) {
    this.startedAt = parts.clock.now();
  }

  /** While MySQL is away nobody can take the lease, so its last holder carries on. */
  get leading(): boolean {
    return this.lease !== undefined;
  }

  get reachesMysql(): boolean {
    return !this.away && performance.now() - this.beatAt < STALE_AFTER;
  }

  async beat(stop: AbortSignal): Promise<void> {
    const { outages, alerts } = this.parts;
    if (await outages.guard(SOURCE, () => this.exchange(stop))) {
      this.beatAt = performance.now();
      if (this.away) this.parts.onReturn();
      if (this.alert) alerts.notifyWithoutMysql(allClear(this.alert));
      this.away = false;
      this.alert = undefined;
      return;
    }
    this.away = true;
    const outage = outages.lasting().find(({ source }) => source === SOURCE);
    if (!outage || !this.leading || this.alert) return;
    this.alert = outageAlert(outage);
    alerts.notifyWithoutMysql(this.alert);
  }

  /** Hands the lease over at once. Call it after the last beat. */
  async resign(): Promise<void> {
    const { journal, workerId } = this.parts;
    await releaseLease(journal, workerId);
    await removeWorker(journal, workerId);
  }

  private async exchange(stop: AbortSignal): Promise<void> {
    const { journal, workerId, clock, outages, log } = this.parts;
    const state = await clock.sync(() => readState(journal));
    this.parts.onState(state);
    const left = state.leaseEndsAt - state.now;
    const mine = state.leaseHolder === workerId;
    const holds = left < (mine ? LEASE_MS - WRITE_EVERY : 0) ? await takeLease(journal, workerId, LEASE_MS) : mine;
    if (this.away) outages.clearServer('mysql', SOURCE);
    await this.report(state.now);

    if (holds === this.leading || stop.aborted) return;
    log.info(holds ? 'this worker runs the triggers' : 'another worker runs the triggers now');
    this.lease?.abort();
    this.lease = holds ? new AbortController() : undefined;
    if (this.lease) this.parts.onLease(AbortSignal.any([stop, this.lease.signal]));
  }

  private async report(now: number): Promise<void> {
    const { journal, workerId, lanes } = this.parts;
    const outages = this.parts.outages.lasting().filter(({ source }) => source !== SOURCE);
    const summary = outages.map(({ source }) => source).join();
    if (now - this.reported.at < WRITE_EVERY && summary === this.reported.outages) return;
    await reportWorker(journal, workerId, {
      host: hostname(),
      pid: process.pid,
      startedAt: this.startedAt,
      lanes,
      outages,
    });
    this.reported = { at: now, outages: summary };
  }
}
