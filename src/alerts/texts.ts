/** Each alert says what happened, to how many orders, and the command to run next. */
import type { Config } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import type { Alert } from '../journal/alerts.ts';
import type { Cause } from '../journal/dead-letters.ts';
import { EVERYTHING, type Pause } from '../journal/pauses.ts';
import type { Compensation } from '../journal/totals.ts';
import type { OutageReport } from '../journal/workers.ts';
import { MINUTE, SECOND } from '../time/units.ts';
import { counted, shellWord } from '../wording.ts';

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

export function deadLetterAlert({ step, reason, class: failureClass, count, error }: Cause): Alert {
  return {
    key: `dead-letters:${step}:${failureClass}:${reason}`,
    level: failureClass === 'unknown' ? 'warning' : 'critical',
    title: `${step} has dead letters${failureClass === 'unknown' ? ' to review' : ''}: ${reason}`,
    detail: `${counted(count, 'order')} so far. ${error}`,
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

export function compensationAlert({ lane, count, error }: Compensation): Alert {
  return {
    key: `compensation:${lane}`,
    level: 'warning',
    title: `${lane} is still failing after its fast retries`,
    detail: `${counted(count, 'order')} will be tried again, more slowly. ${error}`,
    orders: count,
    command: STATUS,
  };
}

export function pauseAlert({ step, by, reason }: Pause, waiting: number): Alert {
  const everything = step === EVERYTHING;
  const resume = `order-timeout resume${everything ? '' : ` ${shellWord(step)}`}`;
  return {
    key: `paused:${step}:${by}`,
    level: by === 'breaker' ? 'critical' : 'warning',
    title: `${everything ? 'Everything' : step} is paused by ${by === 'breaker' ? 'its breaker' : 'an operator'}`,
    detail: `${counted(waiting, 'order')} waiting. ${reason}`,
    orders: waiting,
    command: by === 'breaker' ? STATUS : resume,
  };
}

export function outageAlert({ server, message }: OutageReport): Alert {
  const effect = {
    mysql: 'The orders that it concerns wait, and go on by themselves.',
    redis: 'Cancelling goes on, through MySQL alone if need be. Steps that need this Redis wait.',
  };
  return {
    key: `outage:${server}`,
    level: server === 'mysql' ? 'critical' : 'warning',
    title: `Outage: ${server === 'mysql' ? 'MySQL' : 'Redis'} is not doing what the worker needs`,
    detail: `${effect[server]} ${message}`,
    orders: null,
    command: DOCTOR,
  };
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

export function keyGapAlert({ gap, keys, holds }: { gap: number; keys: number; holds: boolean }): Alert {
  const size = formatDuration(Math.round(Math.abs(gap) / MINUTE) * MINUTE);
  const critical = holds || gap < 0;
  const effect = holds
    ? 'Until they agree, an order is cancelled only when its key expires.'
    : gap > 0
      ? 'Each of them waits for its key.'
      : 'Orders are cancelled at their deadlines, which may be too late.';
  return {
    key: `key-gap:${critical ? 'mapping' : 'few'}`,
    level: critical ? 'critical' : 'warning',
    title: `Timeout keys end ${size} ${gap > 0 ? 'after' : 'before'} their orders' deadlines`,
    detail: `Seen on ${counted(keys, 'recent order')}. Check orders.timezone and the timeout. ${effect}`,
    orders: keys,
    command: DOCTOR,
  };
}

export function latePaymentAlert({ onLatePayment }: Config, ids: string[]): Alert {
  const steps = onLatePayment.map(({ name }) => name).join(', ');
  return {
    key: 'late-payment',
    level: 'critical',
    title: `Late payment: ${counted(ids.length, 'order')} paid after being cancelled`,
    detail: `${steps ? `Running ${steps}` : 'Refund, or take the stock again'}. Orders: ${ids.slice(0, 20).join(', ')}${ids.length > 20 ? ', …' : ''}`,
    orders: ids.length,
    command: `order-timeout explain ${shellWord(ids[0] ?? '')}`,
  };
}

export function allClear({ key, title }: Alert): Alert {
  return { key, level: 'resolved', title: `All clear. No longer so: ${title}`, detail: '', orders: null, command: '' };
}
