/**
 * Works off the journal's entries that wait at one step. Each step has a runner of its own, with its own share of
 * calls, so a service that hangs holds up no other. An entry that waits for a retry is only a row: it holds nothing.
 */
import { stepAt } from '../config/config.ts';
import { CLAIM_MS, changeClaimed, type Holder } from '../db/journal/claims.ts';
import { inTransaction } from '../db/journal/journal.ts';
import { NAMED_ORDERS } from '../db/journal/mapping-state.ts';
import type { Pause } from '../db/journal/pauses.ts';
import type { Failing } from '../db/journal/totals.ts';
import { isBug } from '../lib/errors.ts';
import { classifySql, Failure } from '../lib/failure.ts';
import { groupBy, splitOnFailure } from '../lib/lists.ts';
import { MINUTE, SECOND } from '../lib/time/units.ts';
import { sleep } from '../lib/time/wait.ts';
import { Wakeup } from '../lib/time/wakeup.ts';
import type { Runtime } from '../observe/runtime.ts';
import { Attempt, type Result } from './attempt.ts';
import { nextState } from './backoff.ts';
import { Breaker } from './breaker.ts';
import { type Claimed, claimDue } from './claim.ts';
import { RetryDelays } from './delays.ts';
import { type Finished, recordFinished, reportFinished } from './finished.ts';
import { Slots } from './slots.ts';
import type { Work } from './work.ts';

const MAX_JITTER = 0.2;
/** Entries whose data cannot be read together are read in this many parts. */
const PARTS = 8;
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
      const orderIds = ids.slice(0, NAMED_ORDERS);
      return ids[0] ? { step, lane: this.work.step, reason: 'no answer yet', count: ids.length, orderIds } : [];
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
      const counts = await recordFinished(trx, this.holder, finished);
      await this.breaker.review(trx, finished, now);
      if (renew) await changeClaimed(trx, this.holder, [...running], { dueAt: now + CLAIM_MS });
      // Before the claim, so that a wake-up during it is not lost.
      if (room > 0) this.mayBeDue = false;
      const more = room > 0 && (await claimDue(trx, this.holder, { passes: this.work.passes, room, running }, now));
      await counts.write(trx, now, this.holder.workerId);
      return more;
    });

    if (renew) this.renewedAt = now;
    this.finished = this.finished.slice(finished.length);
    for (const one of finished) this.afterCommit(one);
    this.wakeWhenDue(finished, now);
    if (!claimed) return;
    this.mayBeDue ||= claimed.full;
    void this.attemptAll(claimed, stop);
  }

  private attemptAll({ entries, probeOf }: Claimed, stop: AbortSignal): Promise<void> {
    const attempts = entries.map((entry) => new Attempt(entry, this.runtime));
    for (const attempt of attempts) this.running.set(attempt.entry.id, attempt);
    return splitOnFailure(attempts, PARTS, async (some) => {
      const attemptOne = await this.work.prepare(some.map(({ entry }) => entry)).catch((error: unknown) => {
        // One order's data may have broken the query for all.
        return some.length > 1 && resultOf(error).kind === 'failed' ? undefined : () => Promise.reject(error);
      });
      if (!attemptOne) return false;
      for (const attempt of some) {
        const ended = this.slots.run(() => attemptOne(attempt).catch(resultOf), stop);
        void ended.then((result) => this.finish(attempt, result, probeOf));
      }
      return true;
    });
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

  private afterCommit(finished: Finished): void {
    const { attempt, change, probeOf } = finished;
    reportFinished(this.runtime, finished);
    for (const { step, class: failed, durationMs } of attempt.exchanges)
      if (!failed) this.delays.observe(step, durationMs);
    if (probeOf.length > 0) this.wake();
    void attempt.tidyUp?.().catch(() => {});
    if (change) this.work.recorded?.(attempt.entry, change);
  }

  /** Wakes the runners at which these entries wait now. For a longer wait, the heartbeat is exact enough. */
  private wakeWhenDue(finished: Finished[], now: number): void {
    for (const [{ change }] of groupBy(finished, ({ change }) => `${change?.waitsAt} ${change?.dueAt}`).values()) {
      const runner = this.runners.get(change?.waitsAt ?? this.work.step);
      const delay = (change?.dueAt ?? now + MINUTE) - now;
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
