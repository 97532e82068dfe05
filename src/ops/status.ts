/** The whole, for all workers. It reads only the worker's own tables, and those only through indexes and counts. */

import { CANCEL_STEP, type Config, stepNames } from '../config/config.ts';
import { type Action, latestActions } from '../db/journal/actions.ts';
import { type Count, type Metric, readCounts } from '../db/journal/counts.ts';
import { type Cause, diedAt } from '../db/journal/dead-letters.ts';
import { EVERYTHING, type Pause } from '../db/journal/pauses.ts';
import { type Waiting, waitingWork } from '../db/journal/totals.ts';
import type { OutageReport } from '../db/journal/workers.ts';
import { DAY, HOUR } from '../lib/time/units.ts';
import { type Facts, type Problem, problemOf, problemsIn, readFacts } from '../observe/problems.ts';
import { type Figures, figures, sum } from './charts.ts';
import { iso, type JournalContext } from './context.ts';

export type StepStatus = {
  name: string;
  paused: { by: Pause['by']; since: string; reason: string } | null;
  /** Orders that are not yet cancelled all wait at `cancel`. `compensating` is the part on the slow retries. */
  waiting: number;
  compensating: number;
  deadLetters: number;
  /** Over the last seven days, by the number of the attempt that succeeded. */
  successesByAttempt: Record<string, number>;
};

export type Status = {
  name: string;
  now: string;
  healthy: boolean;
  problems: Problem[];
  /** Whether everything is paused. */
  paused: boolean;
  workers: { id: string; host: string; pid: number; startedAt: string; runsTriggers: boolean }[];
  adoptedAt: string | null;
  /** As the last scan found them. */
  scan: { at: string | null; overdue: number; oldestOverdueAt: string | null; beforeAdoption: number | null };
  lastHour: Figures & { byTrigger: Record<string, number>; missingTargets: Record<string, number> };
  steps: StepStatus[];
  deadLetters: {
    count: number;
    medianAgeMs: number | null;
    p95AgeMs: number | null;
    causes: (Omit<Cause, 'oldestAt'> & { oldestAt: string })[];
  };
  actions: (Omit<Action, 'at'> & { at: string })[];
};

export async function status({ config, journal }: JournalContext, own: OutageReport[] = []): Promise<Status> {
  const facts = await readFacts(journal, config, own);
  const { state, workers, causes } = facts;
  const now = state?.now ?? Date.now();
  const totals = (metric: Metric, span: number): Promise<Count[]> => readCounts(journal, metric, now - span, 2 * span);
  const letters = sum(causes);
  const ageAt = async (share: number): Promise<number | null> =>
    letters === 0 ? null : now - ((await diedAt(journal, Math.ceil(letters * share) - 1)) ?? now);
  const lateness = await totals('lateness', HOUR);
  const cancelled = await totals('cancelled', HOUR);
  const missing = await totals('missing', HOUR);
  const waiting = await waitingWork(journal);
  const successes = await totals('succeeded', 7 * DAY);
  const problems = problemsIn(facts, config);
  // A worker that cannot write to MySQL is running, although it cannot say so.
  if (workers.length === 0 && facts.outages.length === 0) problems.unshift(problemOf({ kind: 'no-worker' }, config));

  return {
    name: config.name,
    now: iso(now),
    healthy: problems.length === 0,
    problems,
    paused: facts.pauses.some(({ step }) => step === EVERYTHING),
    workers: workers.map(({ id, host, pid, startedAt }) => ({
      id,
      host,
      pid,
      startedAt: iso(startedAt),
      runsTriggers: id === state?.leaseHolder,
    })),
    adoptedAt: iso(state?.adoptedAt),
    scan: {
      at: iso(state?.scannedAt),
      overdue: state?.overdue ?? 0,
      oldestOverdueAt: iso(state?.oldestOverdueAt),
      beforeAdoption: state?.beforeAdoption ?? null,
    },
    lastHour: {
      ...figures(cancelled, lateness),
      byTrigger: byLabel(cancelled),
      missingTargets: Object.fromEntries(missing.map(({ step, count }) => [step, count])),
    },
    steps: stepsOf(config, facts, waiting, successes),
    deadLetters: {
      count: letters,
      medianAgeMs: await ageAt(0.5),
      p95AgeMs: await ageAt(0.95),
      causes: causes.map((cause) => ({ ...cause, oldestAt: iso(cause.oldestAt) })),
    },
    actions: (await latestActions(journal, 10)).map((action) => ({ ...action, at: iso(action.at) })),
  };
}

function stepsOf(config: Config, { pauses, causes }: Facts, waiting: Waiting[], successes: Count[]): StepStatus[] {
  // A step that is no longer configured shows for as long as it has something to show.
  const names = new Set([
    ...stepNames(config),
    ...waiting.map(({ step }) => step),
    ...[...causes, ...pauses].map(({ step }) => step),
  ]);
  names.delete(EVERYTHING);
  return [...names].map((name) => {
    const pause = pauses.find(({ step }) => step === name);
    const own = waiting.filter(({ step }) => step === name);
    // SQL steps commit with the cancellation, so its successes are theirs.
    const counted = config.sqlSteps.some((step) => step.name === name) ? CANCEL_STEP : name;
    return {
      name,
      paused: pause ? { by: pause.by, since: iso(pause.pausedAt), reason: pause.reason } : null,
      waiting: sum(own),
      compensating: sum(own.filter(({ state }) => state === 'compensating')),
      deadLetters: sum(causes.filter(({ step }) => step === name)),
      successesByAttempt: byLabel(successes.filter(({ step }) => step === counted)),
    };
  });
}

function byLabel(counts: Count[]): Record<string, number> {
  return Object.fromEntries(counts.map(({ label, count }) => [label, count]));
}
