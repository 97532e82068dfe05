/** How a mapping is doing, across all workers. It reads only the worker's own tables, through indexes and counts. */
import { CANCEL_STEP, type Config, cancellingSteps, digestOf, PAYMENT_STEP, stepNames } from '../config/config.ts';
import { type Action, latestActions } from '../db/journal/actions.ts';
import { type Count, type Metric, readCounts } from '../db/journal/counts.ts';
import { type Cause, diedAt } from '../db/journal/dead-letters.ts';
import { findingsOf } from '../db/journal/mapping-state.ts';
import { EVERYTHING, type Pause } from '../db/journal/pauses.ts';
import type { OutageReport, SeenWorker } from '../db/journal/workers.ts';
import { sum } from '../lib/lists.ts';
import { DAY, HOUR } from '../lib/time/units.ts';
import { sayStored } from '../lib/words/text.ts';
import { type Facts, readFacts } from '../observe/facts.ts';
import { channelAt, heldBy, pausesOn, stopsCancelling } from '../observe/problems/pauses.ts';
import type { Problem } from '../observe/problems/problem.ts';
import { verdictOn } from '../observe/problems.ts';
import { byLabel, type Figures, figures } from './charts.ts';
import { iso, type JournalContext } from './context.ts';

export type StepStatus = {
  name: string;
  /** As the verdict has it. `stopped` is for want of a worker. */
  state: Pause['by'] | 'stopped' | 'outage' | 'failing' | 'behind' | 'recovered' | 'running';
  /** `step` is another one if that stops this one too. A pause of everything is not repeated here. */
  paused: { step: string; channel?: string; by: Pause['by']; since: string; reason: string } | null;
  /** Orders that are not yet cancelled all wait at `cancel`, and those that have a channel at `payment` too. */
  waiting: number;
  failing: number;
  /** The part of those that is on the slow retries. */
  compensating: number;
  deadLetters: number;
  /** Over the last seven days, by the number of the attempt that succeeded. */
  successesByAttempt: Record<string, number>;
};

export type WorkerStatus = Pick<SeenWorker, 'id' | 'host' | 'pid' | 'version' | 'mapping'> & {
  startedAt: string;
  seenAt: string;
  runsTriggers: boolean;
};

export type Status = {
  name: string;
  now: string;
  healthy: boolean;
  problems: Problem[];
  notices: Problem[];
  /** The digest of the configuration that asks, to compare with the workers'. */
  mapping: string;
  /** Whether everything is paused. */
  paused: boolean;
  workers: WorkerStatus[];
  lostWorkers: WorkerStatus[];
  latePayments: number;
  /** Overdue orders that only wait for their turn. */
  backlog: { count: number; oldestAt: string; endsAt: string | null } | null;
  adoptedAt: string | null;
  /** As the last scan found them. */
  scan: { at: string | null; overdue: number; oldestOverdueAt: string | null; beforeAdoption: number | null };
  lastHour: Figures & { byTrigger: Record<string, number>; missingTargets: Record<string, number> };
  steps: StepStatus[];
  /** Over the last seven days. `paid` is of those that were sent, and is unknown without `orders.paid`. */
  reminders: { name: string; sent: number; dropped: number; paid: number | null }[];
  deadLetters: {
    count: number;
    medianAgeMs: number | null;
    p95AgeMs: number | null;
    causes: (Omit<Cause, 'oldestAt'> & { oldestAt: string })[];
  };
  actions: (Omit<Action, 'at'> & { at: string })[];
};

export async function status({ config, journal, words }: JournalContext, own: OutageReport[] = []): Promise<Status> {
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
  const successes = await totals('succeeded', 7 * DAY);
  const reminded = config.reminders[0] ? await totals('reminders', 7 * DAY) : [];
  const { problems, notices } = verdictOn(facts, config);
  const { backlog } = findingsOf(state);
  const workerOf = ({ id, host, pid, version, mapping, startedAt, seenAt }: SeenWorker): WorkerStatus => ({
    id,
    host,
    pid,
    version,
    mapping,
    startedAt: iso(startedAt),
    seenAt: iso(seenAt),
    runsTriggers: id === state?.leaseHolder && state.leaseEndsAt > now,
  });

  return {
    name: config.name,
    now: iso(now),
    healthy: problems.length === 0,
    problems,
    notices,
    mapping: digestOf(config),
    paused: facts.pauses.some(({ step }) => step === EVERYTHING),
    workers: workers.map(workerOf),
    lostWorkers: facts.lost.map(workerOf),
    latePayments: facts.latePayments.count + facts.refunded.count,
    backlog: backlog ? { count: backlog.count, oldestAt: iso(backlog.oldestAt), endsAt: iso(backlog.endsAt) } : null,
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
    steps: stepsOf(config, facts, problems, successes),
    reminders: config.reminders.map(({ name }) => {
      const { sent = 0, dropped = 0, paid = 0 } = byLabel(reminded.filter(({ step }) => step === name));
      return { name, sent, dropped, paid: config.orders.paid ? paid : null };
    }),
    deadLetters: {
      count: letters,
      medianAgeMs: await ageAt(0.5),
      p95AgeMs: await ageAt(0.95),
      causes: causes.map((cause) => ({
        ...cause,
        error: sayStored(cause.error, words),
        oldestAt: iso(cause.oldestAt),
      })),
    },
    actions: (await latestActions(journal, 10)).map((action) => ({
      ...action,
      at: iso(action.at),
      source: sayStored(action.source, words),
      detail: sayStored(action.detail, words),
    })),
  };
}

function stepsOf(config: Config, facts: Facts, problems: Problem[], successes: Count[]): StepStatus[] {
  const { pauses, causes, waiting, failing } = facts;
  // Most overdue orders have no journal entry yet, so the scan's count stands in for them.
  const stop = pauses.find((pause) => stopsCancelling(pause, config));
  const queued = stop ? heldBy(stop, facts, config) : (findingsOf(facts.state).backlog?.count ?? 0);
  // A step that is no longer configured shows for as long as it has something to show.
  const names = new Set([...stepNames(config), ...[...waiting, ...causes, ...pauses].map(({ step }) => step)]);
  names.delete(EVERYTHING);
  return [...names].map((name) => {
    const pause = pausesOn(name, pauses, config).find(({ step }) => step !== EVERYTHING);
    const own = waiting.filter(({ step, forChannel }) => (name === PAYMENT_STEP ? forChannel : step === name));
    // SQL steps commit with the cancellation, so its successes are theirs.
    const counted = config.sqlSteps.some((step) => step.name === name) ? CANCEL_STEP : name;
    return {
      name,
      state: pausesOn(name, pauses, config)[0]?.by ?? stateOf(name, config, facts, problems),
      paused: pause
        ? {
            step: pause.step,
            channel: channelAt(config, pause.step, pause.cause),
            by: pause.by,
            since: iso(pause.pausedAt),
            reason: sayStored(pause.reason),
          }
        : null,
      waiting: Math.max(sum(own), name === CANCEL_STEP ? queued : 0),
      failing: sum(failing.filter(({ step, recovered }) => step === name && !recovered)),
      compensating: sum(own.filter(({ state }) => state === 'compensating')),
      deadLetters: sum(causes.filter(({ step }) => step === name)),
      successesByAttempt: byLabel(successes.filter(({ step }) => step === counted)),
    };
  });
}

function stateOf(name: string, config: Config, { workers, outages }: Facts, problems: Problem[]): StepStatus['state'] {
  const has = (wanted: string): boolean =>
    problems.some(
      ({ trouble }) => trouble.kind === wanted && ('step' in trouble ? trouble.step : CANCEL_STEP) === name,
    );
  if (outages.some(({ source }) => source === (cancellingSteps(config).includes(name) ? CANCEL_STEP : name)))
    return 'outage';
  if (workers.length === 0) return 'stopped';
  if (has('failing')) return 'failing';
  if (['backlog', 'overdue', 'step-behind'].some(has)) return 'behind';
  return has('recovered') ? 'recovered' : 'running';
}
