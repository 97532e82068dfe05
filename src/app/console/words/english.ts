/** Every word on the page. Problems and an order's summary are the operations' own, as the commands print them. */

import { counted } from '../../../lib/wording.ts';
import type { Problem } from '../../../observe/problems.ts';
import type { Explanation } from '../../../ops/explain.ts';
import { number, roughDuration } from './quantities.ts';

type Confirmation = [question: string, consequences: string];
export type Words = typeof ENGLISH;

export const ENGLISH = {
  locale: 'en',
  number,
  duration: (ms: number): string => roughDuration(ms, ['d', 'h', 'min', 's', 'ms']),
  ago: (duration: string): string => `${duration} ago`,
  justNow: 'just now',
  queues: 'Queues',
  back: 'Go back',
  close: 'Close',
  request: 'Request',
  traceId: 'trace id',
  succeeded: 'succeeded',
  classes: { transient: 'transient', permanent: 'permanent', unknown: 'to review' },
  states: {
    open: 'under way',
    compensating: 'compensating',
    dead: 'dead letter',
    done: 'done',
    dropped: 'no longer due',
    ignored: 'ignored',
  },
  triggers: {
    event: { name: 'Event', meaning: 'its key expired' },
    wheel: { name: 'Wheel', meaning: 'at its deadline' },
    scan: { name: 'Scan', meaning: 'found overdue' },
    check: { name: 'Check', meaning: 'from your code' },
    backfill: { name: 'Backfill', meaning: 'by command' },
  },
  verdict: {
    healthy: 'Healthy',
    problems: (count: number): string => `${counted(count, 'problem')} ${count === 1 ? 'needs' : 'need'} attention`,
    lastHour: (count: number, p99: string | null): string =>
      `${counted(count, 'order')} cancelled in the last hour${p99 ? `, 99% within ${p99} of being due` : ''}.`,
    asOf: 'As of',
    more: (count: number): string => `${count} more`,
  },
  problem: ({ title, detail }: Problem): { title: string; detail: string } => ({ title, detail }),
  advice: {
    'no-worker': 'Start one with `order-timeout worker`.',
    outage: 'Check the server, or run `order-timeout doctor`. Work resumes by itself.',
    'key-gap': 'Run `order-timeout doctor`.',
    operator: 'Resume when you are ready. Nothing is lost meanwhile.',
    brake: 'Run `order-timeout doctor` and correct the configuration. If you are sure that it is right, resume.',
    breaker: 'Mend what the step calls. It resumes by itself once a probe succeeds.',
    'dead-letters': 'Mend the cause, then replay the letters.',
    'many-letters': 'Start with the largest group below.',
    overdue: 'Look for a pause, an outage or a dead letter, or look up one of the orders to see what holds it.',
    compensation:
      'Check what the step calls. Retries go on by themselves; if all fail, the orders become dead letters.',
  },
  unreadable: {
    title: 'This worker cannot read MySQL',
    advice:
      'It cancels nothing while MySQL is away, and catches up by itself afterwards. Check the database, or run `order-timeout doctor`.',
  },
  lost: {
    title: 'This page has lost its worker',
    advice:
      'What is below may be out of date. Check that the worker is running, or run `order-timeout status`. The page keeps trying.',
    unanswered: 'The worker did not answer. Look under Recent actions before you try again.',
  },
  figures: {
    title: 'Cancellations',
    ranges: { '1h': '1 hour', '24h': '24 hours', '7d': '7 days' },
    cancelled: 'Cancelled',
    barIs: (period: string): string => `one bar is ${period}`,
    lateness: 'Lateness',
    overdue: 'Overdue and unpaid',
    lastScan: 'scanned',
    noScan: 'no scan yet',
    foundBy: 'Found by',
    beforeAdoption: (count: number): string =>
      `Left alone: ${counted(count, 'overdue order')} from before the first start. See \`order-timeout backfill\`.`,
  },
  letters: {
    title: 'Dead letters',
    none: 'There are none.',
    ages: (count: number, median: string, p95: string): string =>
      `${number(count)} in all · median age ${median} · p95 ${p95}`,
    moreGroups: (count: number): string => `${counted(count, 'smaller group')} will show as these clear.`,
    oldest: 'The oldest died',
    show: 'Show letters',
    hide: 'Hide letters',
    read: 'Read',
    first: 'First page',
    next: 'Next page',
    holdsStock: 'not cancelled',
    attempts: (count: number): string => counted(count, 'attempt'),
    all: { replay: 'Replay all', ignore: 'Ignore all' },
    one: { replay: 'Replay', ignore: 'Ignore' },
    group: (count: number, step: string, reason: string): string =>
      `every letter of ${step} · ${reason} (${number(count)} now)`,
    ofOrder: (id: string): string => `the letter of order ${id}`,
  },
  steps: {
    title: 'Steps',
    columns: {
      step: 'Step',
      state: 'State',
      waiting: 'Waiting',
      compensating: 'Compensating',
      deadLetters: 'Dead letters',
      successes: 'Successes by attempt, 7 days',
    },
    states: { running: 'running', operator: 'paused', breaker: 'breaker open', brake: 'braked' },
    missing: (count: string): string => `targets without a row, last hour: ${count}`,
    attempt: (attempt: string): string => `#${attempt}`,
    pause: 'Pause',
    resume: 'Resume',
    pauseAll: 'Pause everything',
    resumeAll: 'Resume everything',
  },
  order: {
    title: 'Order',
    id: 'Order id',
    lookUp: 'Look up',
    unreadable: 'It cannot be read just now:',
    summary: ({ summary }: Explanation): string => summary,
    verdicts: {
      'invalid-id': 'not an id',
      missing: 'not found',
      cancelled: 'cancelled',
      'paid-late': 'paid late',
      paid: 'paid',
      'not-unpaid': 'paid or ended',
      'no-deadline': 'no deadline',
      'not-due': 'not due',
      'dead-letter': 'dead letter',
      suspect: 'for review',
      ignored: 'ignored',
      paused: 'paused',
      waiting: 'waiting',
      'key-live': 'waits for its key',
      'before-adoption': 'left to backfill',
      'no-worker': 'no worker',
      due: 'due',
    },
    deadline: 'Deadline',
    keyEnds: (duration: string): string => `Its key ends in ${duration}.`,
    foundBy: (trigger: string): string => `Found by the ${trigger.toLowerCase()}`,
    foundPaid: 'Found paid after its cancellation',
    cancelled: (payment: string | null): string => `Cancelled${payment ? `; the channel said ${payment}` : ''}`,
    nextAttempt: (step: string): string => `Next attempt at ${step}`,
  },
  workers: { title: 'Workers', none: 'None is running.', runsTriggers: 'runs the triggers', started: 'started' },
  actions: {
    title: 'Recent actions',
    none: 'None yet.',
    everything: 'everything',
    names: { replay: 'Replayed', ignore: 'Ignored', pause: 'Paused', resume: 'Resumed', backfill: 'Backfilled' },
  },
  confirm: {
    replay: (which: string): Confirmation => [
      `Replay ${which}?`,
      'Each order is checked again first. If the cause is not mended, the letter comes back.',
    ],
    ignore: (which: string): Confirmation => [
      `Ignore ${which}?`,
      'This cannot be undone. The remaining steps never run, and an order that is not cancelled stays unpaid and keeps its stock.',
    ],
    pause: (step: string): Confirmation => [
      `Pause ${step}?`,
      'Its work waits on every worker until you resume. Pausing cancel, an SQL step or the payment check stops cancelling.',
    ],
    resume: (step: string): Confirmation => [`Resume ${step}?`, 'The work that has waited starts at once.'],
    pauseAll: ['Pause everything?', 'No worker cancels an order or runs a step until you resume.'] as Confirmation,
  },
  done: {
    replay: (count: number): string => `${counted(count, 'letter')} due again. Workers take about 100 a second.`,
    ignore: (count: number): string => `${counted(count, 'letter')} ignored.`,
    noLetter: 'No dead letter matches any more.',
    pause: 'Paused on every worker.',
    resume: 'Resumed.',
    noPause: 'It was not paused.',
  },
};
