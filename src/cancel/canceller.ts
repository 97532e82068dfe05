/**
 * Runs this worker's cancelling transactions. Whatever arrives while one runs forms the next group. Jobs, the cancel
 * lane, `check` and `backfill` all come through here.
 */
import { classifySql, Outage } from '../failure.ts';
import { groupBy } from '../group-by.ts';
import { SECOND } from '../time/units.ts';
import { settlesWithin, sleep } from '../time/wait.ts';
import { LARGEST_GROUP, Pace } from './pace.ts';
import { Contended, type Target } from './targets.ts';
import { type Approach, cancelUnderLock, type Outcome, type TransactionParts } from './transaction.ts';
import type { Candidate } from './triage.ts';

const GROUPS_A_JOB = 8;
const MAX_WAITS = 3;
const MAX_DEADLOCKS = 5;
const SPLIT_INTO = 8;
/** A transaction that is stuck on somebody's lock goes on aside, and the next one starts. */
const STALLED_MS = { waitingForTarget: 100, otherwise: SECOND };

type Request = { candidate: Candidate; settle(candidate: Candidate, outcome: Outcome): void };
type Group = Pick<Approach, 'readEntries' | 'waitFor'> & {
  requests: Request[];
  clashes: number;
  waits: number;
  deadlocks: number;
};

export class Canceller {
  private readonly requests: Request[] = [];
  /** Groups to try again, ahead of new ones. */
  private readonly again: Group[] = [];
  private readonly pace: Pace;
  private drains = 0;
  private waitingForTarget = false;
  /** Ends when the last group to ask for its targets has let them go. */
  private lastTurn: Promise<unknown> = Promise.resolve();

  constructor(private readonly parts: TransactionParts) {
    const { config, orders, journal } = parts;
    // Without SQL steps, a group holds nothing that a checkout wants.
    const newestOrder = async (): Promise<unknown> => config.sqlSteps.length > 0 && orders.highestId(journal.db);
    this.pace = new Pace(newestOrder, config.limits.ordersPerSecond);
  }

  /** How many orders a job should bring. With more, they would only wait here while another worker may be free. */
  get appetite(): number {
    return Math.min(GROUPS_A_JOB * this.pace.size, LARGEST_GROUP);
  }

  cancel(candidate: Candidate): Promise<Outcome> {
    return new Promise((resolve) => void this.cancelAll([candidate], (_, outcome) => resolve(outcome)));
  }

  /** Tells each outcome as it comes, so that one slow order holds up no other. Resolves after the last. */
  cancelAll<One extends Candidate>(candidates: One[], tell: (candidate: One, outcome: Outcome) => void): Promise<void> {
    return new Promise((resolve) => {
      let left = candidates.length;
      const settle = (candidate: One, outcome: Outcome): void => {
        tell(candidate, outcome);
        if (--left === 0) resolve();
      };
      for (const candidate of candidates) this.requests.push({ candidate, settle });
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
      const group = again.shift() ?? this.nextGroup();
      if (this.drains < pace.atOnce && requests.length >= pace.size) void this.drain();
      const began = performance.now();
      await settlesWithin(group.waitFor ? STALLED_MS.waitingForTarget : STALLED_MS.otherwise, this.run(group));
      const rest = pace.rest(group.requests.length, performance.now() - began, requests.length);
      if (rest > 0) await sleep(rest);
    }
    this.drains--;
  }

  private nextGroup(): Group {
    this.pace.seeWaiting(this.requests.length);
    const taken = new Map<string, Request>();
    for (const request of this.requests.splice(0, this.pace.size)) {
      // An order that is here twice waits for a later group.
      if (taken.has(request.candidate.id)) this.requests.push(request);
      else taken.set(request.candidate.id, request);
    }
    const requests = [...taken.values()];
    const readEntries = requests.some(({ candidate }) => candidate.claim);
    return { requests, readEntries, clashes: 0, waits: 0, deadlocks: 0 };
  }

  private async run(group: Group): Promise<void> {
    // One row that the shop never lets go must not tie up every connection.
    const waitFor = this.waitingForTarget ? undefined : group.waitFor;
    if (waitFor) this.waitingForTarget = true;
    const began = performance.now();
    const candidates = group.requests.map(({ candidate }) => candidate);
    // Two groups that share SKUs would take each other for checkouts, so they hold their targets in turn.
    const turn = async (): Promise<void> => {
      const before = this.lastTurn;
      this.lastTurn = transaction;
      // One that has waited for a target holds it already, and must not keep checkouts waiting for that.
      if (!waitFor) await settlesWithin(STALLED_MS.otherwise, before);
    };
    const transaction = cancelUnderLock(this.parts, candidates, {
      readEntries: group.readEntries,
      targetsFirst: group.clashes > 1,
      waitFor,
      turn,
    });
    try {
      this.settle(group, await transaction);
      this.pace.seeCommit(candidates.length, performance.now() - began);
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
      const outcome = outcomes.get(request.candidate.id) ?? { kind: 'busy', targets: [] };
      if (outcome.kind === 'busy' && outcome.targets.length > 0 && group.waits < MAX_WAITS) {
        putOff.push(request);
        busy.push(...outcome.targets);
      } else {
        request.settle(request.candidate, outcome);
      }
    }
    if (putOff.length > 0)
      this.retry({ ...group, requests: putOff, waitFor: mostWanted(busy), waits: group.waits + 1 });
  }

  private recover(group: Group, error: unknown): void {
    if (error instanceof Contended) {
      this.pace.seeCheckout();
      return this.split({ ...group, clashes: group.clashes + 1 }, this.pace.size);
    }
    const failure = classifySql(error);
    const [first, second] = group.requests;
    if (failure instanceof Outage) {
      for (const request of group.requests) request.settle(request.candidate, { kind: 'outage', outage: failure });
    } else if (failure.reason === 'deadlock' && group.deadlocks < MAX_DEADLOCKS) {
      this.retry({ ...group, deadlocks: group.deadlocks + 1 });
    } else if (group.waitFor && failure.class === 'transient') {
      // The target is still held. That is no failure of these orders, and those that do not need it can go.
      this.retry({ ...group, waitFor: undefined, waits: MAX_WAITS });
    } else if (failure.reason === 'duplicate key' && !group.readEntries) {
      this.retry({ ...group, readEntries: true });
    } else if (second) {
      this.split({ ...group, waitFor: undefined, deadlocks: 0 }, Math.ceil(group.requests.length / SPLIT_INTO));
    } else if (first?.candidate.claim || first?.candidate.faulty) {
      first.settle(first.candidate, { kind: 'failed', failure });
    } else if (first) {
      const faulty = { ...first, candidate: { ...first.candidate, faulty: true } };
      this.retry({ ...group, requests: [faulty], readEntries: true, waitFor: undefined });
    }
  }

  private split(group: Group, size: number): void {
    for (let start = 0; start < group.requests.length; start += size) {
      this.retry({ ...group, requests: group.requests.slice(start, start + size) });
    }
  }

  private retry(group: Group): void {
    this.again.push(group);
    if (this.drains === 0) void this.drain();
  }
}

function mostWanted(targets: Target[]): Target | undefined {
  const alike = [...groupBy(targets, ({ restore, key }) => `${restore.name} ${key}`).values()];
  return alike.toSorted((a, b) => b.length - a.length)[0]?.[0];
}
