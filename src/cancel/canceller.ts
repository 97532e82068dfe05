/**
 * Runs this worker's cancelling transactions, one at a time, since groups that share SKUs would only get in each
 * other's way. Whatever arrives meanwhile forms the next group. Jobs, the cancel lane, `check` and `backfill` all
 * come through here.
 */

import { classifySql, Outage } from '../failure.ts';
import { groupBy } from '../group-by.ts';
import { SECOND } from '../time/units.ts';
import { settlesWithin, sleep } from '../time/wait.ts';
import { type Candidate, cancelUnderLock, type Outcome, type Target, type TransactionParts } from './transaction.ts';

export const GROUP_SIZE = 500;
/** A checkout waits for as long as a group holds its SKU, so groups are small while the shop is using the same rows. */
const CONSIDERATE_GROUP_SIZE = 50;
const CONSIDERATE_FOR = 2 * SECOND;

const MAX_WAITS = 3;
const MAX_DEADLOCKS = 5;
const SPLIT_INTO = 8;
/** A transaction that is stuck on somebody's lock goes on aside, and the next one starts. */
const STALLED_MS = { waitingForTarget: 100, otherwise: 500 };

type Request = { candidate: Candidate; resolve(outcome: Outcome): void; reject(outage: Outage): void };
type Group = { requests: Request[]; waitFor?: Target; waits: number; deadlocks: number };

export class Canceller {
  private requests: Request[] = [];
  /** Groups to try again, ahead of new ones. */
  private readonly again: Group[] = [];
  private draining = false;
  private waitingForTarget = false;
  private considerateUntil = 0;

  constructor(private readonly parts: TransactionParts) {}

  /** Rejects only with an `Outage`. */
  cancel(candidate: Candidate): Promise<Outcome> {
    return new Promise((resolve, reject) => {
      this.requests.push({ candidate, resolve, reject });
      void this.drain();
    });
  }

  private async drain(): Promise<void> {
    if (this.draining) return;
    this.draining = true;
    // Lets the caller add the rest of its orders.
    await Promise.resolve();
    while (this.again.length > 0 || this.requests.length > 0) {
      const retry = this.again.shift();
      const group = retry ?? this.nextGroup();
      const { ordersPerSecond } = this.parts.config.limits;
      const pace = ordersPerSecond && !retry ? sleep((group.requests.length / ordersPerSecond) * SECOND) : undefined;
      await settlesWithin(group.waitFor ? STALLED_MS.waitingForTarget : STALLED_MS.otherwise, this.run(group));
      await pace;
    }
    this.draining = false;
  }

  private nextGroup(): Group {
    const usual = performance.now() < this.considerateUntil ? CONSIDERATE_GROUP_SIZE : GROUP_SIZE;
    const size = Math.min(
      usual,
      Math.ceil((this.parts.config.limits.ordersPerSecond ?? Number.POSITIVE_INFINITY) / 10),
    );
    const taken = new Map<string, Request>();
    // An order that is here twice waits for a later group.
    this.requests = this.requests.filter((request) => {
      if (taken.size === size || taken.has(request.candidate.id)) return true;
      taken.set(request.candidate.id, request);
      return false;
    });
    return { requests: [...taken.values()], waits: 0, deadlocks: 0 };
  }

  private async run(group: Group): Promise<void> {
    // One row that the shop never lets go must not tie up every connection.
    const waitFor = this.waitingForTarget ? undefined : group.waitFor;
    if (waitFor) this.waitingForTarget = true;
    try {
      const candidates = group.requests.map(({ candidate }) => candidate);
      this.settle(group, await cancelUnderLock(this.parts, candidates, waitFor));
    } catch (error) {
      this.recover(group, error);
    } finally {
      if (waitFor) this.waitingForTarget = false;
    }
  }

  private settle(group: Group, outcomes: Map<string, Outcome>): void {
    const putOff: Request[] = [];
    const busy: Target[] = [];
    for (const request of group.requests) {
      const outcome = outcomes.get(request.candidate.id) ?? BUSY;
      if (outcome.kind === 'busy' && outcome.targets.length > 0 && group.waits < MAX_WAITS) {
        putOff.push(request);
        busy.push(...outcome.targets);
      } else {
        request.resolve(outcome);
      }
    }
    if (putOff.length === 0) return;
    this.considerateUntil = performance.now() + CONSIDERATE_FOR;
    this.retry({ ...group, requests: putOff, waitFor: mostWanted(busy), waits: group.waits + 1 });
  }

  private recover(group: Group, error: unknown): void {
    const failure = classifySql(error);
    const [first, second] = group.requests;
    if (failure instanceof Outage) {
      for (const request of group.requests) request.reject(failure);
    } else if (failure.reason === 'deadlock' && group.deadlocks < MAX_DEADLOCKS) {
      this.retry({ ...group, deadlocks: group.deadlocks + 1 });
    } else if (group.waitFor && failure.class === 'transient') {
      // The target is still held. That is no failure of these orders, and those that do not need it can go.
      this.retry({ ...group, waitFor: undefined, waits: MAX_WAITS });
    } else if (second) {
      const size = Math.ceil(group.requests.length / SPLIT_INTO);
      for (let start = 0; start < group.requests.length; start += size) {
        this.retry({ requests: group.requests.slice(start, start + size), waits: group.waits, deadlocks: 0 });
      }
    } else if (first?.candidate.claim || first?.candidate.faulty) {
      first.resolve({ kind: 'failed', failure });
    } else if (first) {
      this.retry({
        ...group,
        requests: [{ ...first, candidate: { ...first.candidate, faulty: true } }],
        waitFor: undefined,
      });
    }
  }

  private retry(group: Group): void {
    this.again.push(group);
    void this.drain();
  }
}

const BUSY: Outcome = { kind: 'busy', targets: [] };

function mostWanted(targets: Target[]): Target | undefined {
  const alike = [...groupBy(targets, ({ restore, key }) => `${restore.name} ${key}`).values()];
  return alike.toSorted((a, b) => b.length - a.length)[0]?.[0];
}
