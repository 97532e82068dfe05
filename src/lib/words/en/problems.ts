/**
 * What can be wrong, as the page, `status` and the alerts tell it. `observe/problems/` says when each is so.
 * None quotes a failure's own words, which may hold a buyer's details.
 */
import { SECOND } from '../../time/units.ts';
import { counted, formatDuration } from '../../wording.ts';
import { PAUSED_BY } from './story.ts';

/** What happened, what it means for the orders, and what to do. Text in backticks is shown as code. */
export type Account = { title: string; detail: string; advice: string };

export type Wording<Result> = Result | ((parameters: never) => Result);

/** `subject` is the step, or its payment channel where there are several. */
type AtStep = { step: string; subject: string };
/** `orderIds` are the first few. */
type Orders = { count: number; orderIds: string[] };
/** `retry` is the command that sends them now. */
type Retrying = AtStep & Orders & { reason: string; retry: string };
type Pause = AtStep & { by: keyof typeof PAUSED_BY; everything: boolean; stopsCancelling: boolean; count: number };
type Letters = { step: string; reason: string; class: 'transient' | 'permanent' | 'unknown'; count: number };
/** `steps` are those of `onLatePayment`. They are `stuck` if some wait for a person. */
type Late = Orders & { steps: string[]; stuck: boolean; next: 'decide' | 'approve' | 'wait' | 'resolve' };
/** Overdue orders that wait their turn, and what sets their pace. `endsIn` is `null` unless they get fewer. */
export type Queue = { count: number; endsIn: number | null } & (
  | { cause: 'locked'; rows: string[] }
  | { cause: 'calls'; callee: string; calls: number }
  | { cause: 'limit'; ordersPerSecond: number }
  | { cause: 'database' }
);

export type Remedy = keyof typeof REMEDIES;
const REMEDIES = {
  replay: 'Mend the cause, then replay the letters.',
  resolve: 'Look each order up, and mark it as refunded or honoured.',
  answer:
    'Each letter asks a question, and replaying it answers yes. Find the answer in the shop first, order by order.',
  settle: "A channel has the buyers' money. Record each payment in the shop, or refund it and then replay its letter.",
};

const LATE_NEXT = {
  decide: () => 'The shop may have reopened them, so a person decides',
  approve: (steps: string) => `For some, ${steps} waits for a person`,
  wait: (steps: string) => `Running ${steps}`,
  resolve: () => 'Refund, or take the stock again',
};

const roughly = (ms: number): string => formatDuration(Math.max(Math.round(ms / SECOND), 1) * SECOND);
const orders = (count: number): string => counted(count, 'order');
const named = ({ count, orderIds }: Orders): string =>
  `${orders(count)}: ${orderIds.join(', ')}${count > orderIds.length ? ' and more' : ''}`;

function aboutQueue(queue: Queue): Omit<Account, 'title'> {
  const size = `The backlog holds ${orders(queue.count)}.`;
  const end =
    queue.endsIn === null ? 'It is not getting shorter.' : `At this rate it ends in ${roughly(queue.endsIn)}.`;
  switch (queue.cause) {
    case 'locked':
      return {
        detail: `${size} The shop holds rows locked that they need: ${queue.rows.join(', ')}.`,
        advice:
          'They go as soon as those rows are free. Unless that is a rush of checkouts, find the transaction that holds them.',
      };
    case 'calls':
      return {
        detail: `${size} They wait for calls to ${queue.callee}, ${queue.calls} at a time. ${end}`,
        advice: `Find out why ${queue.callee} is slow, or raise \`limits.calls\`.`,
      };
    case 'limit':
      return {
        detail: `${size} ${end}`,
        advice: `If that is too slow, raise \`limits.ordersPerSecond\`, which is ${queue.ordersPerSecond}.`,
      };
    case 'database':
      return {
        detail: `${size} ${end}`,
        advice:
          'The orders go as fast as MySQL allows. If that is too slow, look at its load, and run `order-timeout doctor`.',
      };
  }
}

export const PROBLEMS = {
  'no-worker': {
    title: 'No worker is running',
    detail: 'Nothing is being cancelled. Orders that fall due meanwhile are cancelled when one starts.',
    advice: 'Start one with `order-timeout worker`.',
  },
  'lost-workers': ({ lost, names, running }: { lost: number; names: string[]; running: number }) => ({
    title: `${counted(lost, 'worker')} went silent without stopping: ${names.join(', ')}`,
    detail: `Killed, crashed or cut off in the last 5 minutes. ${running > 0 ? 'Those that run have taken over, and nothing' : 'Nothing'} is lost.`,
    advice: 'Look at its log, and at memory limits and how deploys stop it. This clears after five minutes.',
  }),
  'mixed-workers': ({ kinds }: { kinds: string[] }) => ({
    title: 'Workers differ in version or mapping',
    detail: `An order is treated by whichever takes it: ${kinds.join(', ')}.`,
    advice: 'This is usual during a deploy. Otherwise, restart the workers that are behind.',
  }),
  robot: ({ robot }: { robot: string }) => ({
    title: `Alerts do not reach ${robot}`,
    detail: 'They are tried for a day.',
    advice: "Check the robot's URL and secret, then run `order-timeout doctor --send-alert`.",
  }),
  'mysql-outage': {
    title: 'Outage: MySQL is not doing what the worker needs',
    detail: 'The orders that it concerns wait, and go on by themselves.',
    advice: 'Check the server, or run `order-timeout doctor`.',
  },
  'redis-outage': {
    title: 'Outage: Redis is not doing what the worker needs',
    detail: 'Cancelling goes on, through MySQL alone if need be. Steps that need this Redis wait.',
    advice: 'Check the server, or run `order-timeout doctor`. Work resumes by itself.',
  },
  bug: {
    title: 'The worker has met a bug of its own',
    detail: 'The orders that it concerns wait, and go on by themselves.',
    advice: 'Please report it, with the stack from the log.',
  },
  'stray-error': ({ reason }: { reason: string }) => ({
    title: `An error was not handled, most likely in a run module: ${reason}`,
    detail: 'Work goes on.',
    advice: 'Await or catch every promise there.',
  }),

  paused: (pause: Pause) => ({
    title: `${pause.everything ? 'Everything' : pause.subject} is paused by ${PAUSED_BY[pause.by]}`,
    detail: `${pause.stopsCancelling ? 'Cancelling has stopped. ' : ''}${orders(pause.count)} waiting.`,
    advice: {
      operator: 'Resume when you are ready. Nothing is lost meanwhile.',
      breaker: 'Mend what it calls. It resumes by itself once a probe succeeds.',
      brake: 'Run `order-timeout doctor` and correct the configuration. If you are sure that it is right, resume.',
    }[pause.by],
  }),
  failing: (failing: Retrying) => ({
    title: `${failing.subject} is failing: ${failing.reason}`,
    detail: `It is being tried again for ${named(failing)}.`,
    advice: `Check what it calls. Orders whose retries all fail become dead letters. Once it is mended, \`${failing.retry}\` sends them at once.`,
  }),
  recovered: (waiting: Retrying) => ({
    title: `${waiting.subject} works again, and ${orders(waiting.count)} ${waiting.count === 1 ? 'waits' : 'wait'} for a retry`,
    detail: `It has succeeded since it failed for ${named(waiting)}. The last failure: ${waiting.reason}`,
    advice: `They go by themselves when their retries are due. \`${waiting.retry}\` sends them now.`,
  }),
  'step-behind': ({ step, count, oldest }: { step: string; count: number; oldest: number }) => ({
    title: `${step} is ${roughly(oldest)} behind`,
    detail: `${orders(count)} waiting. Its calls are too slow for the rate.`,
    advice: 'Look at the service, or raise `limits.calls`.',
  }),
  'dead-letters': (letters: Letters & { unpaid: boolean; remedy: Remedy }) => ({
    title: `${letters.step} has dead letters${letters.class === 'unknown' ? ' to review' : ''}: ${letters.reason}`,
    detail: `${orders(letters.count)} so far.${letters.unpaid ? ' Each is still unpaid, and holds its stock.' : ''}`,
    advice: REMEDIES[letters.remedy],
  }),
  'many-letters': ({ step, count }: { step: string; count: number }) => ({
    title: `Dead letters are piling up at ${step}`,
    detail: `${orders(count)} so far.`,
    advice: 'Start with the largest group.',
  }),
  'late-payments': ({ count, orderIds, steps, stuck, next }: Late) => ({
    title: `Late payment: ${orders(count)} paid after being cancelled`,
    detail: `${LATE_NEXT[next](steps.join(', '))}. Orders: ${orderIds.join(', ')}${count > orderIds.length ? ', …' : ''}`,
    advice: stuck
      ? 'Look each up. If it is to be refunded, approve it or replay its letter, and do not also refund it by hand.'
      : 'Look each up for what to do. Do not refund one that a step is handling.',
  }),
  refunded: (refunded: Orders) => ({
    title: `Refunded, do not ship: ${orders(refunded.count)} that the shop still shows as paid`,
    detail: `The buyers have their money back. ${named(refunded)}.`,
    advice: 'Close them in the shop, without giving their stock back again. This then clears by itself.',
  }),

  backlog: (queue: Queue & { oldest: number }) => ({
    title: `Cancelling is ${roughly(queue.oldest)} behind`,
    ...aboutQueue(queue),
  }),
  overdue: ({ count, oldest, after, queue }: { count: number; oldest: number; after: number; queue?: Queue }) => ({
    title: `Unpaid orders are overdue by more than ${formatDuration(after)}`,
    detail: `${orders(count)}, the oldest by ${roughly(oldest)}.${queue ? ` ${aboutQueue(queue).detail}` : ''}`,
    advice: queue
      ? aboutQueue(queue).advice
      : 'Mend the other problems first. If there is none, `order-timeout explain <order>` says what keeps an order.',
  }),
  'before-adoption': ({ count }: { count: number }) => ({
    title: `${counted(count, 'unpaid order')} from before the first start will not be cancelled`,
    detail: 'Each holds its stock until you cancel it with backfill.',
    advice: 'Count them with `order-timeout backfill`, and cancel them by adding `--yes`.',
  }),
  ignored: (ignored: Orders) => ({
    title: 'Orders whose dead letters were ignored are still unpaid',
    detail: `Each holds its stock until the shop closes it, or gives it a new time. ${named(ignored)}.`,
    advice: 'Close them in the shop, and give their stock back there.',
  }),

  test: {
    title: 'A test alert',
    detail: 'Somebody ran `order-timeout doctor --send-alert`. Nothing is wrong.',
    advice: '',
  },
  /** In place of an alert whose words a robot will not take. */
  refused: { title: 'An alert that was refused here', detail: '', advice: '' },
} satisfies Record<string, Wording<Account>>;

export const ALERTS = {
  levels: { critical: 'CRITICAL', warning: 'WARNING', notice: 'NOTICE', resolved: 'RESOLVED' },
  allClear: (title: string): string => `All clear. No longer so: ${title}`,
  next: (command: string): string => `Next: ${command}`,
  shards: (some: string[], count: number): string =>
    `In ${counted(count, 'shard')}: ${some.join(', ')}${count > some.length ? ' and more' : ''}.`,
};
