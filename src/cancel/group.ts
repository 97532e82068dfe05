/** What becomes of a group after its transaction: each order is told its outcome, or goes into a group to try again. */
import { classifySql, Outage } from '../failure.ts';
import { groupBy } from '../group-by.ts';
import type { Target } from './targets.ts';
import type { Outcome } from './transaction.ts';
import type { Candidate } from './triage.ts';

export type Request = { candidate: Candidate; tell(outcome: Outcome): void };
export type Group = {
  requests: Request[];
  readEntries: boolean;
  waitFor?: Target;
  /** How often it has found a target busy too late, has waited for one, and has met a deadlock. */
  clashes: number;
  waits: number;
  deadlocks: number;
};

const MAX_WAITS = 3;
const MAX_DEADLOCKS = 5;
const SPLIT_INTO = 8;

export function newGroup(requests: Request[]): Group {
  const readEntries = requests.some(({ candidate }) => candidate.claim);
  return { requests, readEntries, clashes: 0, waits: 0, deadlocks: 0 };
}

export function afterCommit(group: Group, outcomes: Map<string, Outcome>): Group[] {
  const putOff: Request[] = [];
  const busy: Target[] = [];
  for (const request of group.requests) {
    const outcome = outcomes.get(request.candidate.id) ?? { kind: 'busy', targets: [] };
    if (outcome.kind === 'busy' && outcome.targets.length > 0 && group.waits < MAX_WAITS) {
      putOff.push(request);
      busy.push(...outcome.targets);
    } else {
      request.tell(outcome);
    }
  }
  return putOff.length > 0 ? [{ ...group, requests: putOff, waitFor: mostWanted(busy), waits: group.waits + 1 }] : [];
}

export function afterClash(group: Group, size: number): Group[] {
  return split({ ...group, clashes: group.clashes + 1 }, size);
}

export function afterFailure(group: Group, error: unknown): Group[] {
  const failure = classifySql(error);
  const { requests, waitFor, deadlocks } = group;
  if (failure instanceof Outage) return tellAll(requests, { kind: 'outage', outage: failure });
  if (failure.reason === 'deadlock' && deadlocks < MAX_DEADLOCKS) return [{ ...group, deadlocks: deadlocks + 1 }];
  // The target is still held. That is no failure of these orders, and those that do not need it can go.
  if (waitFor && failure.class === 'transient') return [{ ...group, waitFor: undefined, waits: MAX_WAITS }];
  if (failure.reason === 'duplicate key' && !group.readEntries) return [{ ...group, readEntries: true }];

  const again = { ...group, readEntries: true, waitFor: undefined };
  if (requests.length > 1) return split({ ...again, deadlocks: 0 }, Math.ceil(requests.length / SPLIT_INTO));
  if (requests.every(({ candidate }) => candidate.claim ?? candidate.faulty)) {
    return tellAll(requests, { kind: 'failed', failure });
  }
  return [{ ...again, requests: requests.map((one) => ({ ...one, candidate: { ...one.candidate, faulty: true } })) }];
}

function tellAll(requests: Request[], outcome: Outcome): Group[] {
  for (const request of requests) request.tell(outcome);
  return [];
}

function split(group: Group, size: number): Group[] {
  return Array.from({ length: Math.ceil(group.requests.length / size) }, (_, index) => ({
    ...group,
    requests: group.requests.slice(index * size, (index + 1) * size),
  }));
}

function mostWanted(targets: Target[]): Target | undefined {
  const alike = [...groupBy(targets, ({ restore, key }) => `${restore.name} ${key}`).values()];
  return alike.toSorted((a, b) => b.length - a.length)[0]?.[0];
}
