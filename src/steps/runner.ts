/**
 * Works off the journal's entries that wait at one step. Each step has a runner of its own, with its own share of
 * calls, so a service that hangs holds up no other. An entry that waits for a retry is only a row: it holds nothing.
 */
import { stepAt } from '../config/config.ts';
import { addExchanges } from '../db/journal/attempts.ts';
import { CLAIM_MS, changeClaimed, claim, type EntryChange, type Holder, idsOf, lockDue } from '../db/journal/claims.ts';
import { Counts } from '../db/journal/counts.ts';
import { type Entry, traceId, WAITING_STATES } from '../db/journal/entries.ts';
import { inTransaction, type Journal } from '../db/journal/journal.ts';
import { NAMED_ORDERS } from '../db/journal/mapping-state.ts';
import { type Pause, pausesOver } from '../db/journal/pauses.ts';
import { countAttempt, type Failing } from '../db/journal/totals.ts';
import { isBug } from '../lib/errors.ts';
import { classifySql, Failure } from '../lib/failure.ts';
import { groupBy } from '../lib/lists.ts';
import { MINUTE, SECOND } from '../lib/time/units.ts';
import { sleep } from '../lib/time/wait.ts';
import { Wakeup } from '../lib/time/wakeup.ts';
import type { Runtime } from '../observe/runtime.ts';
import { Attempt, type Result } from './attempt.ts';
import { nextState } from './backoff.ts';
import { Breaker, type Finished } from './breaker.ts';
import { RetryDelays } from './delays.ts';
import { Slots } from './slots.ts';

export type Work = {
  /** A step's name, or a payment channel's lane. */
  step: string;
  /** The steps that an attempt passes through. Pausing any of them pauses the runner. */
  passes: string[];
  capacity: number;
  /** Reads what these entries need, all at once, and returns the function that attempts one of them. */
  prepare(entries: Entry[]): Promise<(attempt: Attempt) => Promise<Result>>;
  /** For work whose entries end in their own way: what to write instead, and what follows once that has committed. */
  amend?(change: EntryChange): EntryChange;
  recorded?(entry: Entry, change: EntryChange): void;
};

const MAX_JITTER = 0.2;
const HANGS_AFTER = 7 * SECOND;

export class Runner {
  private readonly holder: Holder;
  private readonly breaker: Breaker;
  private readonly delays: RetryDelays;
  private readonly slots: Slots;
  private readonly wakeup = new Wakeup();
  /** By entry id, with those that wait for a slot. */
  private readonly running = new Map<number, Attempt>();
  /** Not yet recorded. */
  private finished: Finished[] = [];
  private mayBeDue = false;
  private renewedAt = 0;
  private restUntil = 0;

  /** `runners` are all of this mapping, by step. */
  constructor(
    private readonly runtime: Runtime,
    private readonly work: Work,
    private readonly runners: Map<string, Runner>,
  ) {
    this.holder = { workerId: runtime.workerId, step: work.step };
    this.breaker = new Breaker(work.step, work.passes, runtime.config.deadLetters.pauseAt);
    this.slots = new Slots(work.capacity);
    this.delays = new RetryDelays(runtime.config);
  }

  readonly wake = (): void => {
    this.mayBeDue = true;
    this.wakeup.ring();
  };

  /** After `stop` it claims no more, and ends when what it holds is recorded. `abandon` ends it regardless. */
  async run(stop: AbortSignal, abandon: AbortSignal): Promise<void> {
    const busy = (): boolean => this.running.size + this.finished.length > 0;
    while (!abandon.aborted && (busy() || !stop.aborted)) {
      await this.wakeup.wait(SECOND, busy() ? abandon : stop);
      if (!(await this.runtime.outages.guard(`work at ${this.work.step}`, () => this.runOnce(stop)))) {
        await sleep(SECOND, abandon);
      }
    }
  }

  /** The calls that have gone unanswered for far longer than usual. A time-out may be minutes away. */
  get hanging(): Failing[] {
    const calls = [...this.running.values()].filter(({ callingFor }) => callingFor > HANGS_AFTER);
    return [...groupBy(calls, ({ step }) => step)].flatMap(([step, own]) => {
      const usual = this.delays.p99(step) ?? 0;
      const ids = own.filter(({ callingFor }) => callingFor > 2 * usual).map(({ entry }) => entry.orderId);
      return ids[0]
        ? {
            step,
            lane: this.work.step,
            reason: 'no answer yet',
            count: ids.length,
            orderIds: ids.slice(0, NAMED_ORDERS),
          }
        : [];
    });
  }

  /** Cuts the running calls short. Their entries go back without having used an attempt. */
  interrupt(): void {
    for (const attempt of this.running.values()) attempt.interrupt();
  }

  /** In one transaction: records what has finished, lets the breaker see it, and claims as much as there is room for. */
  private async runOnce(stop: AbortSignal): Promise<void> {
    const { config, journal, clock } = this.runtime;
    const now = clock.now();
    // Attempts that end together get one time and one jitter, so that most share a change, and a statement.
    const jitter = 1 + Math.random() * MAX_JITTER;
    const finished = this.finished.map((one) => {
      const at = { config, now, jitter, probe: one.probeOf.length > 0, delays: () => this.delays.of(one.attempt.step) };
      const change = nextState(one.attempt, one.result, at);
      return { ...one, change: change && (this.work.amend?.(change) ?? change) };
    });
    const running = new Set(this.running.keys());
    if (running.size === 0) this.renewedAt = now;
    const renew = Math.abs(now - this.renewedAt) > CLAIM_MS / 4;
    const room =
      this.mayBeDue && !stop.aborted && performance.now() >= this.restUntil ? this.slots.wanted - running.size : 0;
    if (finished.length === 0 && room <= 0 && !renew) return;

    const claimed = await inTransaction(journal, async (trx) => {
      const counts = await this.record(trx, finished);
      await this.breaker.review(trx, finished, now);
      if (renew) await changeClaimed(trx, this.holder, [...running], { dueAt: now + CLAIM_MS });
      const more = room > 0 ? await this.claimDue(trx, now, room, running) : undefined;
      await counts.write(trx, now, this.holder.workerId);
      return more;
    });

    if (renew) this.renewedAt = now;
    this.finished = this.finished.slice(finished.length);
    this.report(finished, now);
    if (claimed?.entries[0]) void this.attemptAll(this.begin(claimed.entries), claimed.probeOf, stop);
  }

  /** Returns the counts to write last, since the cancelling transaction needs their rows too. */
  private async record(trx: Journal, finished: Finished[]): Promise<Counts> {
    const counts = new Counts();
    const kindOf = ({ change, attempt }: Finished): string =>
      JSON.stringify([change, change?.cancelledAt && attempt.entry.foundBy]);
    for (const alike of groupBy(finished, kindOf).values()) {
      const [{ change, attempt }] = alike;
      const ids = idsOf(alike.map((one) => one.attempt.entry));
      const changed = change ? await changeClaimed(trx, this.holder, ids, { ...change, claimedBy: '' }) : 0;
      if (change?.cancelledAt) counts.add('cancelled', '', attempt.entry.foundBy, changed);
    }
    for (const { attempt, result } of finished) {
      const inProgress = result.kind === 'pending' || (result.kind === 'unsettled' && result.payment === 'processing');
      for (const exchange of attempt.exchanges) {
        const { step, class: failed } = exchange;
        countAttempt(counts, this.work.step, exchange);
        if (!failed && !inProgress) counts.add('succeeded', step, attempt.earlierAttempts(step) + 1);
      }
    }
    await addExchanges(
      trx,
      finished.flatMap(({ attempt }) => attempt.exchanges),
    );
    return counts;
  }

  private async claimDue(
    trx: Journal,
    now: number,
    room: number,
    running: Set<number>,
  ): Promise<{ entries: Entry[]; probeOf: Pause[] }> {
    this.mayBeDue = false;
    const probeOf = await pausesOver(trx, this.work.passes, this.work.step);
    const limit = probeOf.length > 0 ? 1 : room;
    const entries: Entry[] = [];
    if (probeOf.some(({ by, probeAt }) => by !== 'breaker' || probeAt > now)) return { entries, probeOf };
    // Compensation goes first: it has waited longest, and a burst of fresh work must not starve it. A probe takes either
    // by chance, so that bad orders in one state cannot keep those in the other from probing.
    for (const state of probeOf[0] && Math.random() < 0.5 ? WAITING_STATES : WAITING_STATES.toReversed()) {
      if (entries.length < limit)
        entries.push(...(await lockDue(trx, this.work.step, state, now, limit - entries.length)));
    }
    if (entries.length === room) this.mayBeDue = true;
    // After a long freeze, an entry that is still running here is due as well.
    const fresh = entries.filter(({ id }) => !running.has(id));
    if (fresh.length > 0 && !(await this.breaker.mayProbe(trx, probeOf, now))) return { entries: [], probeOf };
    await claim(trx, this.holder, fresh, now);
    return { entries: fresh, probeOf };
  }

  private begin(entries: Entry[]): Attempt[] {
    const attempts = entries.map((entry) => new Attempt(entry, this.runtime));
    for (const attempt of attempts) this.running.set(attempt.entry.id, attempt);
    return attempts;
  }

  private async attemptAll(attempts: Attempt[], probeOf: Pause[], stop: AbortSignal): Promise<void> {
    const attemptOne = await this.work.prepare(attempts.map(({ entry }) => entry)).catch((error: unknown) => {
      // One order's data may have broken the query for all. Alone, each shows whose it was.
      return attempts.length > 1 && resultOf(error).kind === 'failed' ? undefined : () => Promise.reject(error);
    });
    for (const attempt of attempts) {
      const finish = (result: Result): void => this.finish(attempt, result, probeOf);
      if (attemptOne) void this.slots.run(() => attemptOne(attempt).catch(resultOf), stop).then(finish);
      else await this.attemptAll([attempt], probeOf, stop);
    }
  }

  private finish(attempt: Attempt, outcome: Result, probeOf: Pause[]): void {
    const { outages } = this.runtime;
    const result: Result = attempt.interrupted && 'failure' in outcome ? { kind: 'postponed' } : outcome;
    if (result.kind === 'outage') {
      outages.report(stepAt(this.work.step), result.error);
      this.restUntil = performance.now() + SECOND;
    } else if (result.kind === 'done' || result.kind === 'committed') {
      outages.clear(stepAt(this.work.step));
    } else if ('failure' in result && !(result.kind === 'unsettled' && result.payment)) {
      attempt.fail(result.failure);
    }
    const finished = { attempt, result, probeOf };
    this.breaker.observe(finished);
    this.running.delete(attempt.entry.id);
    this.finished.push(finished);
    if (result.kind !== 'done' || !this.slots.areFedBy(this.running.size)) this.wakeup.ring();
  }

  /** Once the record has committed: metrics, the log, and waking whoever has work now or soon. */
  private report(finished: Finished[], now: number): void {
    const { config, meter, log } = this.runtime;
    for (const { attempt, change, probeOf } of finished) {
      for (const { step, class: failureClass, durationMs } of attempt.exchanges) {
        if (failureClass) meter.failed(step, failureClass);
        else meter.succeeded(step);
        if (!failureClass) this.delays.observe(step, durationMs);
      }
      if (probeOf.length > 0) this.wake();
      void attempt.tidyUp?.().catch(() => {});
      if (change) this.work.recorded?.(attempt.entry, change);
      if (!change?.error) continue;
      const { entry, step } = attempt;
      const about = {
        orderId: entry.orderId,
        step,
        attempt: change.attempts,
        // The error itself may quote a buyer's details, and stays in the letter.
        reason: change.reason,
        traceId: traceId(config.name, entry),
      };
      if (change.state === 'dead') log.warn({ ...about, letter: entry.id, class: change.class }, 'dead letter');
      else log.debug(about, 'attempt failed');
    }
    for (const [{ change }] of groupBy(finished, ({ change }) => `${change?.waitsAt} ${change?.dueAt}`).values()) {
      const runner = this.runners.get(change?.waitsAt ?? this.work.step);
      const delay = (change?.dueAt ?? now + MINUTE) - now;
      // For a longer wait, the heartbeat is exact enough.
      if (runner && change?.state !== 'dead' && delay < MINUTE) setTimeout(runner.wake, delay && delay + 2).unref();
    }
  }
}

function resultOf(error: unknown): Result {
  const classified = isBug(error) ? error : classifySql(error);
  return classified instanceof Failure
    ? { kind: 'failed', failure: classified }
    : { kind: 'outage', error: classified };
}
