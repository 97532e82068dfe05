/**
 * Each alert says what happened, to how many orders, and the command to run next. None quotes a failure's own words,
 * which may hold a buyer's details.
 */
import type { Config } from '../../config/config.ts';
import { formatDuration } from '../../config/duration.ts';
import type { Alert } from '../../db/journal/alerts.ts';
import type { Cause } from '../../db/journal/dead-letters.ts';
import { EVERYTHING, type Pause } from '../../db/journal/pauses.ts';
import type { Compensation } from '../../db/journal/totals.ts';
import type { OutageReport } from '../../db/journal/workers.ts';
import { MINUTE, SECOND } from '../../lib/time/units.ts';
import { counted, shellWord } from '../../lib/wording.ts';

const STATUS = 'order-timeout status';
const DOCTOR = 'order-timeout doctor';

const listLetters = (step: string): string => `order-timeout dead-letters list --step ${shellWord(step)}`;

export const NO_WORKER: Alert = {
  key: 'no-worker',
  level: 'critical',
  title: 'No worker is running',
  detail: 'Nothing is being cancelled. Orders that fall due meanwhile are cancelled when one starts.',
  orders: null,
  command: 'order-timeout worker',
};

export function deadLetterAlert({ step, reason, class: failureClass, count }: Cause): Alert {
  return {
    key: `dead-letters:${step}:${failureClass}:${reason}`,
    level: failureClass === 'unknown' ? 'warning' : 'critical',
    title: `${step} has dead letters${failureClass === 'unknown' ? ' to review' : ''}: ${reason}`,
    detail: `${counted(count, 'order')} so far.`,
    orders: count,
    command: listLetters(step),
  };
}

export function manyLettersAlert(step: string, count: number): Alert {
  return {
    key: `many-letters:${step}`,
    level: 'critical',
    title: `Dead letters are piling up at ${step}`,
    detail: `${counted(count, 'order')} so far.`,
    orders: count,
    command: listLetters(step),
  };
}

export function compensationAlert({ step, count, reason }: Compensation): Alert {
  return {
    key: `compensation:${step}`,
    level: 'warning',
    title: `${step} is still failing after its fast retries`,
    detail: `${counted(count, 'order')} will be tried again, more slowly. The last: ${reason}`,
    orders: count,
    command: STATUS,
  };
}

export function pauseAlert({ step, by, cause, reason }: Pause, waiting: number): Alert {
  const everything = step === EVERYTHING;
  const resume = `order-timeout resume${everything ? '' : ` ${shellWord(step)}`}`;
  const who = { operator: 'an operator', breaker: 'its breaker', brake: 'the brake' }[by];
  return {
    key: `paused:${step}:${by}${cause && `:${cause}`}`,
    level: by === 'operator' ? 'warning' : 'critical',
    title: `${everything ? 'Everything' : step} is paused by ${who}`,
    detail: `${counted(waiting, 'order')} waiting. ${reason}`,
    orders: waiting,
    command: { operator: resume, breaker: STATUS, brake: DOCTOR }[by],
  };
}

export function outageAlert({ server, message }: OutageReport): Alert {
  const wait = 'The orders that it concerns wait, and go on by themselves.';
  const [title, effect] = {
    mysql: ['Outage: MySQL is not doing what the worker needs', wait],
    redis: [
      'Outage: Redis is not doing what the worker needs',
      'Cancelling goes on, through MySQL alone if need be. Steps that need this Redis wait.',
    ],
    worker: ['The worker has met a bug of its own', `${wait} Please report it, with the stack from the log.`],
  }[server] as [string, string];
  const level = server === 'redis' ? 'warning' : 'critical';
  return { key: `outage:${server}`, level, title, detail: `${effect} ${message}`, orders: null, command: DOCTOR };
}

export function overdueAlert({ overdueAlert: after }: Config, count: number, oldest: number): Alert {
  return {
    key: 'overdue',
    level: 'critical',
    title: `Unpaid orders are overdue by more than ${formatDuration(after)}`,
    detail: `${counted(count, 'order')}, the oldest by ${formatDuration(Math.round(oldest / SECOND) * SECOND)}.`,
    orders: count,
    command: STATUS,
  };
}

export function keyGapAlert({ gap, keys }: { gap: number; keys: number }): Alert {
  return {
    key: 'key-gap:mapping',
    level: 'critical',
    title: `Timeout keys end ${formatDuration(Math.round(-gap / MINUTE) * MINUTE)} before their orders' deadlines`,
    detail: `Seen on ${counted(keys, 'recent order')}. Check orders.timezone and the timeout. Orders are cancelled at their deadlines, which may be too late.`,
    orders: keys,
    command: DOCTOR,
  };
}

/** `unsure` is for orders that the shop may have reopened instead. */
export function latePaymentAlert({ onLatePayment }: Config, ids: string[], unsure: boolean): Alert {
  const steps = onLatePayment.map(({ name }) => name).join(', ');
  const next = steps ? `Running ${steps}` : 'Refund, or take the stock again';
  return {
    key: 'late-payment',
    level: 'critical',
    title: `Late payment: ${counted(ids.length, 'order')} paid after being cancelled`,
    detail: `${unsure ? 'Unless the shop reopened them: you must decide' : next}. Orders: ${ids.slice(0, 20).join(', ')}${ids.length > 20 ? ', …' : ''}`,
    orders: ids.length,
    command: `order-timeout explain ${shellWord(ids[0] ?? '')}`,
  };
}

/** `where` is a line of its stack. */
export function strayAlert(reason: string, where: string): Alert {
  return {
    key: 'stray-error',
    level: 'warning',
    title: `An error was not handled, most likely in a run module: ${reason}`,
    detail: `Work goes on. Await or catch every promise there. ${where}`,
    orders: null,
    command: STATUS,
  };
}

/** In place of an alert whose words a robot will not take. */
export function bareAlert({ key, level, orders }: Alert): Alert {
  return { key, level, orders, title: 'An alert that was refused here', detail: '', command: STATUS };
}

export function allClear({ key, title }: Alert): Alert {
  return { key, level: 'resolved', title: `All clear. No longer so: ${title}`, detail: '', orders: null, command: '' };
}
