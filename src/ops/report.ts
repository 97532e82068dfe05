/**
 * Where one order stands, and what a person should do about it, from its row as it is now and its journal. Above all,
 * it must never advise a refund that a step makes too, or that has been made. Pure.
 */
import { decide } from '../cancel/decide.ts';
import { whyObsolete } from '../cancel/obsolete-letters.ts';
import { type Config, stepAt } from '../config/config.ts';
import { PAID_SINCE_REASON, QUESTIONS } from '../db/journal/dead-letters.ts';
import { type Entry, isWaiting } from '../db/journal/entries.ts';
import { extensionsIn } from '../db/journal/extensions.ts';
import type { Order } from '../db/shop/orders.ts';
import { SECOND } from '../lib/time/units.ts';
import type { Fate } from '../lib/words/en/story.ts';
import type { Words } from '../lib/words/english.ts';
import { type Message, textOf } from '../lib/words/text.ts';
import { awaitsResolution, fateOfLatePayment } from './late-payments.ts';
import type { Standing } from './standing.ts';

export type Verdict = keyof Words['order']['verdicts'];
/** `step` is the one to resume or to retry. A late payment is `approvable` if it has steps that could run. */
export type Next = { kind: keyof Words['order']['advice']; step?: string; approvable?: boolean };
export type Report = { verdict: Verdict; says: Message[]; next: Next };
type Finding = [verdict: Verdict, next: Next, ...says: Message[]];

export function reportOn(config: Config, standing: Standing): Report {
  const { order, entries } = standing;
  const obsolete = entries.filter((entry) => whyObsolete(entry, order, entries, config.orders));
  const current = entries.filter((entry) => !obsolete.includes(entry));
  const unfinished = current.filter((entry) => isWaiting(entry) || entry.state === 'dead' || entry.state === 'ignored');
  const last =
    current.findLast((entry) => entry.kind === 'late_payment' && awaitsResolution(entry)) ??
    entries.findLast(({ cancelledAt, kind }) => cancelledAt !== null || kind === 'late_payment');
  const fate = last && fateOfLatePayment(last.storedTime, order, entries, config.orders);

  const found = order?.unpaid
    ? ofUnpaid(config, order, { ...standing, entries: current })
    : ofEnded(config, standing, last, fate);
  const [verdict, next, ...says] = found;
  const stop = verdict === 'due' || unfinished.some(isWaiting) ? stopOf(standing) : undefined;
  const [stoppedVerdict, stoppedNext, ...stopSays] = stop ?? [];
  const closing = obsolete.flatMap(({ id, state }): Message[] =>
    state === 'dead' ? [{ code: 'order.letter-closes', letter: id }] : [],
  );
  return {
    verdict: (['due', 'waiting'].includes(verdict) && stoppedVerdict) || verdict,
    // A sentence that ends in a quoted error comes last, or the next one would read as a part of that error.
    says: [...says, ...unfinished.map(placeOf), ...stopSays, ...closing].toSorted(
      (a, b) => Number(!!a.quote) - Number(!!b.quote),
    ),
    next: nextForPerson(config, current, fate) ?? stoppedNext ?? nextForWork(unfinished) ?? next,
  };
}

/** The decision that the transaction would take. */
function ofUnpaid({ orders: { time } }: Config, order: Order, standing: Standing): Finding {
  const decision = decide({ order, entries: standing.entries, keyLeft: standing.keyLeft });
  switch (decision.kind) {
    case 'settled':
      return [
        'no-deadline',
        { kind: 'shop' },
        { code: 'order.no-deadline', column: time.column, timeout: time.key !== 'deadline' },
      ];
    case 'notDue': {
      const ms = Math.ceil((decision.deadline - order.readAt) / SECOND) * SECOND;
      return ['not-due', { kind: 'extend' }, { code: 'order.not-due', ms }];
    }
    case 'keyLive':
      return ['key-live', { kind: 'extend' }, { code: 'order.key-live', ms: decision.left }];
    case 'parked': {
      const { state } = decision.entry;
      const verdict = state === 'dead' ? 'dead-letter' : state === 'ignored' ? 'ignored' : 'waiting';
      return [verdict, { kind: 'shop' }, { code: 'order.holds-stock' }];
    }
    case 'suspect':
      return ['suspect', { kind: 'shop' }, { code: 'order.suspect', quote: decision.failure.text }];
    case 'paused':
    case 'askChannel':
    case 'cancel':
      if (Number(order.deadline) < standing.adoptedAt)
        return ['before-adoption', { kind: 'backfill' }, { code: 'order.before-adoption' }];
      if (stopOf(standing)) return ['due', { kind: 'extend' }, { code: 'order.holds-stock' }];
      if (standing.lookOldBy) return ['due', { kind: 'status' }, { code: 'order.may-wait', by: standing.lookOldBy }];
      return ['due', { kind: 'extend' }, { code: 'order.due' }];
  }
}

/** `last` is its open late payment, or else its latest cancellation or late payment. */
function ofEnded({ orders, retention }: Config, { order, entries }: Standing, last?: Entry, fate?: Fate): Finding {
  const nothing: Next = { kind: 'nothing' };
  if (fate) {
    const next: Next = fate === 'no longer paid' || fate === 'refunded' ? { kind: 'no-refund' } : nothing;
    return ['paid-late', next, { code: 'order.paid-late' }, { code: 'order.late-payment', fate }];
  }
  if (last?.cancelledAt) {
    const ms = Math.max(0, last.cancelledAt - last.deadlineAt);
    const extensions = extensionsIn(entries).filter(({ entry }) => entry.createdAt <= last.deadlineAt).length;
    const cancelled: Message = { code: 'order.cancelled', ms, extensions };
    return order?.paid ? ['paid', nothing, cancelled, { code: 'order.reopened' }] : ['cancelled', nothing, cancelled];
  }
  if (!order) return ['missing', { kind: 'check' }, { code: 'order.missing', numbered: !!orders.number }];
  if (order.paid) return ['paid', nothing, { code: 'order.paid' }];
  return ['not-unpaid', nothing, { code: 'order.not-unpaid', knowsPaid: !!orders.paid, kept: retention }];
}

/** What keeps the worker from going on with it. */
function stopOf({ hold, workerRuns }: Standing): Finding | undefined {
  if (!hold) return workerRuns ? undefined : ['no-worker', { kind: 'status' }, { code: 'order.no-worker' }];
  if (hold.by === 'brake') return ['paused', { kind: 'status' }, hold];
  return ['paused', { kind: hold.by === 'breaker' ? 'mend' : 'resume', step: hold.step }, hold];
}

function placeOf({ id, state, waitsAt, step: failedAt, error }: Entry): Message {
  const step = failedAt ?? stepAt(waitsAt);
  const quote = error === null ? undefined : textOf(error);
  if (state === 'ignored') return { code: 'order.ignored', step };
  if (state === 'dead') return { code: 'order.dead', step, letter: id, quote };
  return { code: quote ? 'order.retries' : 'order.waits', step, quote };
}

function nextForPerson({ onLatePayment }: Config, entries: Entry[], fate?: Fate): Next | undefined {
  if (fate === 'to be decided' || fate === 'not dealt with')
    return { kind: fate === 'to be decided' ? 'decide' : 'resolve', approvable: onLatePayment.length > 0 };
  if (fate === 'do not ship') return { kind: 'close' };
  const letters = entries.filter(({ state, reason }) => state === 'dead' && reason !== PAID_SINCE_REASON);
  if (letters.some(({ reason }) => reason === QUESTIONS.whose)) return { kind: 'answer' };
  if (letters.some(({ payment, cancelledAt }) => payment === 'paid' && cancelledAt === null)) return { kind: 'settle' };
  if (letters.length > 0) return { kind: 'replay' };
  const underWay = fate === 'being handled' || fate === 'being refunded';
  return !underWay && entries.some(awaitsResolution) ? { kind: 'record' } : undefined;
}

function nextForWork(entries: Entry[]): Next | undefined {
  const entry = entries.findLast(isWaiting);
  return entry && (entry.step !== null && entry.attempts > 0 ? { kind: 'retry', step: entry.step } : { kind: 'wait' });
}
