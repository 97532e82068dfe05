/**
 * A lane works off the journal's entries that wait at one step. Each step has its own, with its own share of calls,
 * so a service that hangs holds up no other. An entry that waits for a retry is only a row: it holds nothing here.
 *
 * Two loops run side by side: one claims as much as there is room for, the other records what has finished.
 */
import { classifySql, Outage } from '../failure.ts';
import { type Claimant, changeClaimed, claimDue } from '../journal/claims.ts';
import { type Entry, WAITING_STATES, type WaitingState } from '../journal/entries.ts';
import { inTransaction, type Journal } from '../journal/journal.ts';
import { moveProbe, type Pause, pausesOver } from '../journal/pauses.ts';
import type { Redact } from '../secrets.ts';
import { Bell } from '../time/bell.ts';
import type { Clock } from '../time/clock.ts';
import { SECOND } from '../time/units.ts';
import { sleep } from '../time/wait.ts';
import { Attempt, type Result } from './attempt.ts';
import { Breaker, type Finished } from './breaker.ts';
import type { Outages } from './outages.ts';
import { decideAll, type RecordParts, recordAll, reportAll } from './record.ts';

export type LaneWork = {
  lane: string;
  /** The steps that an attempt passes through. Pausing any of them pauses the lane. */
  steps: string[];
  capacity: number;
  /** Reads what these entries need, all at once, and returns the function that attempts one of them. */
  prepare(entries: Entry[]): Promise<(attempt: Attempt) => Promise<Result>>;
};

export type LaneParts = RecordParts & {
  journal: Journal;
  clock: Clock;
  redact: Redact;
  outages: Outages;
  /** An entry falls due in this lane after `delay`. */
  announce(lane: string, delay: number): void;
};

type Claim = { entries: Entry[]; probeOf: Pause[] };

/** How long a dead worker's entries wait before another takes them. */
const CLAIM_MS = 15 * SECOND;
const RENEW_EVERY = 4 * SECOND;

export class Lane {
  private readonly breaker: Breaker;
  private readonly bells = { claim: new Bell(), record: new Bell() };
  /** The states in which something may be due. */
  private readonly due = new Set<WaitingState>();
  /** Claimed and not yet recorded, by entry id. */
  private readonly held = new Map<number, Attempt>();
  private finished: Finished[] = [];
  private renewedAt = 0;
  private restUntil = 0;

  constructor(
    private readonly parts: LaneParts,
    private readonly work: LaneWork,
  ) {
    this.breaker = new Breaker(work.lane, work.steps, parts.config.deadLetters.pauseAt);
  }

  wake(state: WaitingState = 'open'): void {
    this.due.add(state);
    this.bells.claim.ring();
  }

  /** After `stop` it claims no more, and ends when what it holds is recorded. `abandon` ends it regardless. */
  async run(stop: AbortSignal, abandon: AbortSignal): Promise<void> {
    const { bells } = this;
    let claiming = true;
    const loop = async (name: keyof typeof bells, turn: () => Promise<void>, goOn: () => boolean): Promise<void> => {
      while (!abandon.aborted && goOn()) {
        const turned = await this.parts.outages.guard(`${name} at ${this.work.lane}`, turn);
        if (!turned) await sleep(SECOND, abandon);
        else if (goOn()) await bells[name].wait(SECOND);
      }
    };
    stop.addEventListener('abort', () => bells.claim.ring());
    const recording = loop(
      'record',
      () => this.record(),
      () => claiming || this.held.size > 0,
    );
    await loop(
      'claim',
      () => this.claim(),
      () => !stop.aborted,
    );
    claiming = false;
    bells.record.ring();
    await recording;
  }

  /** Cuts the running calls short. Their entries go back without having used an attempt. */
  interrupt(): void {
    for (const attempt of this.held.values()) attempt.interrupt();
  }

  private async claim(): Promise<void> {
    const { journal, clock, workerId } = this.parts;
    const now = clock.now();
    // A call that went well makes room at once. A failure does only when the breaker has seen it.
    const wentWell = this.finished.filter(({ result }) => result.kind === 'done').length;
    const room = this.work.capacity - this.held.size + Math.min(wentWell, this.work.capacity);
    if (room <= 0 || this.due.size === 0 || now < this.restUntil) return;
    const claimant = { workerId, now, until: now + CLAIM_MS, held: this.held };
    this.start(await inTransaction(journal, (trx) => this.take(trx, claimant, room)));
  }

  private async record(): Promise<void> {
    const { journal, clock, workerId } = this.parts;
    const now = clock.now();
    const holder = { workerId, lane: this.work.lane };
    const finished = decideAll(this.parts, this.finished, now);
    if (this.held.size === 0) this.renewedAt = now;
    const renew = now - this.renewedAt > RENEW_EVERY;
    if (finished.length === 0 && !renew) return;

    await inTransaction(journal, async (trx) => {
      await recordAll(trx, holder, finished);
      await this.breaker.review(trx, finished, now);
      if (renew) await changeClaimed(trx, holder, [...this.held.keys()], { dueAt: now + CLAIM_MS });
    });

    if (renew) this.renewedAt = now;
    this.finished = this.finished.slice(finished.length);
    this.release(finished, now);
  }

  private async take(trx: Journal, claimant: Claimant, room: number): Promise<Claim> {
    const pauses = await pausesOver(trx, this.work.steps);
    if (pauses.length > 0) return { entries: await this.takeProbe(trx, claimant, pauses), probeOf: pauses };
    const entries: Entry[] = [];
    // Compensation goes first: it has waited longest, and a burst of fresh work must not starve it.
    for (const state of WAITING_STATES.toReversed()) {
      if (entries.length === room || !this.due.delete(state)) continue;
      entries.push(
        ...(await claimDue(trx, { lane: this.work.lane, state }, claimant, { limit: room - entries.length })),
      );
      if (entries.length === room) this.due.add(state);
    }
    return { entries, probeOf: [] };
  }

  private async takeProbe(trx: Journal, claimant: Claimant, pauses: Pause[]): Promise<Entry[]> {
    const states = WAITING_STATES.filter((other) => this.due.delete(other));
    // By chance, so that bad orders in one state cannot keep those in the other from probing.
    const state = states[Math.floor(Math.random() * states.length)];
    if (!state || pauses.some(({ by, probeAt }) => by === 'operator' || probeAt > claimant.now)) return [];
    for (const { step, probeAt } of pauses) {
      if (!(await moveProbe(trx, { step, probe_at: probeAt }, claimant.until))) return [];
    }
    const entries = await claimDue(trx, { lane: this.work.lane, state }, claimant, { limit: 1, newestFirst: true });
    if (entries.length === 0) for (const { step, probeAt } of pauses) await moveProbe(trx, { step }, probeAt);
    return entries;
  }

  private release(finished: Finished[], now: number): void {
    reportAll(this.parts, finished);
    const next = new Map<string, [lane: string, delay: number]>();
    for (const { attempt, change, probeOf } of finished) {
      this.held.delete(attempt.entry.id);
      if (probeOf.length > 0) this.wake();
      if (change?.state !== 'open') continue;
      const due: [string, number] = [change.lane ?? this.work.lane, (change.dueAt ?? now) - now];
      next.set(String(due), due);
    }
    for (const [lane, delay] of next.values()) this.parts.announce(lane, delay);
    this.bells.claim.ring();
  }

  private start({ entries, probeOf }: Claim): void {
    const { clock, redact } = this.parts;
    const attempts = entries.map((entry) => new Attempt(entry, clock, redact));
    for (const attempt of attempts) this.held.set(attempt.entry.id, attempt);
    if (attempts.length > 0) void this.attemptAll(attempts, probeOf);
  }

  private async attemptAll(attempts: Attempt[], probeOf: Pause[]): Promise<void> {
    const attemptOne = await this.work.prepare(attempts.map(({ entry }) => entry)).catch((error: unknown) => {
      // One order's data may have broken the query for all. Alone, each shows whose it was.
      const sharedBlame = attempts.length > 1 && !(classifySql(error) instanceof Outage);
      return sharedBlame ? undefined : () => Promise.reject(error);
    });
    for (const attempt of attempts) {
      if (!attemptOne) await this.attemptAll([attempt], probeOf);
      else
        void attemptOne(attempt)
          .catch(resultOf)
          .then((result) => this.finish(attempt, result, probeOf));
    }
  }

  private finish(attempt: Attempt, outcome: Result, probeOf: Pause[]): void {
    const { outages, clock } = this.parts;
    const result: Result = attempt.interrupted && 'failure' in outcome ? { kind: 'postponed' } : outcome;
    if (result.kind === 'outage') {
      outages.report(this.work.lane, result.outage);
      this.restUntil = clock.now() + SECOND;
    } else if (result.kind === 'done' || result.kind === 'committed') {
      outages.clear(this.work.lane);
    } else if ('failure' in result && !(result.kind === 'unsettled' && result.payment)) {
      attempt.fail(result.failure);
    }
    const finished = { attempt, result, probeOf };
    this.breaker.observe(finished);
    this.finished.push(finished);
    this.bells.record.ring();
    this.bells.claim.ring();
  }
}

function resultOf(error: unknown): Result {
  const classified = classifySql(error);
  return classified instanceof Outage
    ? { kind: 'outage', outage: classified }
    : { kind: 'failed', failure: classified };
}
