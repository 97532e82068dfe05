/**
 * Runs this worker's cancelling transactions. Whatever arrives while one runs forms the next group. Jobs, the cancel
 * lane, `check` and `backfill` all come through here.
 */
import { SECOND } from '../time/units.ts';
import { settlesWithin, sleep } from '../time/wait.ts';
import { afterClash, afterCommit, afterFailure, type Group, newGroup, type Request } from './group.ts';
import { LARGEST_GROUP, Pace } from './pace.ts';
import { Contended } from './targets.ts';
import { cancelUnderLock, type Outcome, type TransactionParts } from './transaction.ts';
import type { Candidate } from './triage.ts';

const GROUPS_A_JOB = 8;
/** A transaction that is stuck on somebody's lock goes on aside, and the next one starts. */
const STALLED_MS = { waitingForTarget: 100, otherwise: SECOND };

export class Canceller {
  private readonly requests: Request[] = [];
  /** Groups to try again, ahead of new ones. */
  private readonly again: Group[] = [];
  private readonly pace: Pace;
  private drains = 0;
  private waitingForTarget = false;

  constructor(private readonly parts: TransactionParts) {
    const { config, orders, journal } = parts;
    // Without SQL steps, a group holds nothing that a checkout wants.
    const newestOrder = async (): Promise<string> => (config.sqlSteps.length > 0 ? orders.highestId(journal.db) : '');
    this.pace = new Pace(newestOrder, config.limits.ordersPerSecond);
  }

  /** How many orders a job should bring. With more, they would only wait here while another worker may be free. */
  get appetite(): number {
    return Math.min(GROUPS_A_JOB * this.pace.size, LARGEST_GROUP);
  }

  /** How many orders wait for a transaction. */
  get waiting(): number {
    return this.again.reduce((sum, { requests }) => sum + requests.length, this.requests.length);
  }

  cancel(candidate: Candidate): Promise<Outcome> {
    return new Promise((resolve) => void this.cancelAll([candidate], (_, outcome) => resolve(outcome)));
  }

  /** Tells each outcome as it comes, so that one slow order holds up no other. Resolves after the last. */
  cancelAll<One extends Candidate>(candidates: One[], tell: (candidate: One, outcome: Outcome) => void): Promise<void> {
    return new Promise((resolve) => {
      let left = candidates.length;
      for (const candidate of candidates) {
        this.requests.push({
          candidate,
          tell(outcome) {
            if (--left === 0) resolve();
            tell(candidate, outcome);
          },
        });
      }
      if (left === 0) resolve();
      else if (this.drains === 0) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    const { pace, requests, again } = this;
    this.drains++;
    // Lets the cancel lane, which comes order by order, add the rest.
    await Promise.resolve();
    while (again.length + requests.length > 0 && this.drains <= pace.atOnce) {
      pace.seeWaiting(this.waiting);
      const group = again.shift() ?? this.nextGroup();
      if (this.drains < pace.atOnce && requests.length >= pace.size) void this.drain();
      const began = performance.now();
      await settlesWithin(group.waitFor ? STALLED_MS.waitingForTarget : STALLED_MS.otherwise, this.run(group));
      const rest = pace.takeRest(performance.now() - began, this.waiting);
      if (rest > 0) await sleep(rest);
    }
    this.drains--;
  }

  private nextGroup(): Group {
    const taken = new Map<string, Request>();
    for (const request of this.requests.splice(0, this.pace.size)) {
      // An order that is here twice waits for a later group.
      if (taken.has(request.candidate.id)) this.requests.push(request);
      else taken.set(request.candidate.id, request);
    }
    return newGroup([...taken.values()]);
  }

  private async run(group: Group): Promise<void> {
    const { parts, pace } = this;
    // One row that the shop never lets go must not tie up every connection.
    const waitFor = this.waitingForTarget ? undefined : group.waitFor;
    if (waitFor) this.waitingForTarget = true;
    const candidates = group.requests.map(({ candidate }) => candidate);
    const began = performance.now();
    const again = await cancelUnderLock(parts, candidates, {
      readEntries: group.readEntries,
      // One clash is most likely a checkout that has gone by now.
      targetsFirst: group.clashes > 1,
      waitFor,
      // One that has waited for a target holds it already, and must not keep checkouts waiting for its turn.
      inTurn: pace.inBurst && !waitFor,
    }).then(
      (outcomes) => {
        pace.seeCommit(candidates.length, this.countCancelled(outcomes), performance.now() - began);
        return afterCommit(group, outcomes);
      },
      (error: unknown) => {
        if (!(error instanceof Contended)) return afterFailure(group, error);
        pace.seeCheckout();
        return afterClash(group, pace.size);
      },
    );
    if (waitFor) this.waitingForTarget = false;
    if (this.again.push(...again) > 0 && this.drains === 0) void this.drain();
  }

  /** A deferred order comes here again to be cancelled, and counts then, unless the shop's own code cancels it. */
  private countCancelled(outcomes: Map<string, Outcome>): number {
    const last = this.parts.config.orders.cancel.kind === 'via' ? 'deferred' : 'cancelled';
    return [...outcomes.values()].filter(({ kind }) => kind === last).length;
  }
}
