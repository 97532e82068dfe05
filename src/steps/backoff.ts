/** What becomes of an entry after an attempt. Pure: the caller brings the time, the jitter and the delays. */
import { CANCEL_STEP, type Config, PAYMENT_STEP, stepAt } from '../config/config.ts';
import type { EntryChange } from '../db/journal/claims.ts';
import { type Entry, placeAt, stepsOwed } from '../db/journal/entries.ts';
import { DO_NOT_SHIP } from '../db/journal/late-payments.ts';
import { Failure } from '../lib/failure.ts';
import { SECOND } from '../lib/time/units.ts';
import type { Attempt, Result } from './attempt.ts';

export type Delays = { fast: number[]; slow: number[] };
export type Circumstances = {
  config: Pick<Config, 'followUps' | 'onLatePayment' | 'payment'>;
  delays(): Delays;
  now: number;
  /** From 1 to a little more, so that workers do not come back in step. */
  jitter: number;
  /** Whether the attempt was a breaker's probe. */
  probe: boolean;
};

const NO_FAILURE = { step: null, attempts: 0, class: null, reason: null, error: null };

/** `undefined` where the entry has been written already. */
export function nextState(attempt: Attempt, result: Result, at: Circumstances): EntryChange | undefined {
  switch (result.kind) {
    case 'committed':
      return undefined;
    case 'done': {
      const next = advance(attempt.entry, at);
      return next.state === 'done' && result.doNotShip ? { ...next, state: 'unresolved', reason: DO_NOT_SHIP } : next;
    }
    case 'pending':
      return { ...NO_FAILURE, state: 'open', dueAt: at.now + result.ms };
    case 'settled':
      return { state: 'dropped', waitsAt: '', dueAt: at.now, note: result.why };
    case 'postponed':
      if (result.until) return { dueAt: result.until };
      // Each try may call a channel, so an order whose row stays locked is tried less and less often.
      return {
        dueAt: at.now + Math.min(SECOND + Math.round(Math.abs(at.now - attempt.entry.createdAt) / 4), 10 * SECOND),
      };
    case 'unstarted':
      return toBackOfLine(at);
    case 'outage':
      return { dueAt: at.now + SECOND };
    case 'held':
      return { ...failed(attempt, result.failure), state: 'dead', dueAt: at.now };
    case 'unsettled':
      return askAgain(attempt, result, at);
    case 'failed':
      return retry(attempt, result.failure, at);
  }
}

/** Moves it to the first step that it is owed and has not finished, so a change of the file skips and repeats none. */
function advance(entry: Entry, { config, now }: Circumstances): EntryChange {
  const owed = stepsOwed(entry, config);
  const fresh = { ...NO_FAILURE, dueAt: now };
  if (stepAt(entry.waitsAt) === CANCEL_STEP) return { ...fresh, ...placeAt(owed[0]), cancelledAt: now };
  const done = [...(JSON.parse(entry.doneSteps ?? '[]') as string[]), entry.waitsAt];
  const next = owed.find((name) => !done.includes(name));
  // A finished entry needs no list, and a row that grows is slow to write.
  return { ...fresh, ...placeAt(next), doneSteps: next === undefined ? null : JSON.stringify(done) };
}

function retry(attempt: Attempt, failure: Failure, at: Circumstances): EntryChange {
  if (at.probe && failure.class !== 'permanent') return toBackOfLine(at);
  const { fast, slow } = at.delays();
  const delays = { transient: [...fast, ...slow], unknown: fast, permanent: [] }[failure.class];
  const used = attempt.earlierAttempts(attempt.step);
  const delay = delays[used];
  if (delay === undefined) return { ...failed(attempt, failure), state: 'dead', dueAt: at.now };
  return {
    ...failed(attempt, failure),
    state: used < fast.length ? 'open' : 'compensating',
    dueAt: after(delay, failure, at),
  };
}

function askAgain(
  attempt: Attempt,
  { payment: answer, failure }: Extract<Result, { kind: 'unsettled' }>,
  at: Circumstances,
): EntryChange {
  if (at.probe && answer === null) return toBackOfLine(at);
  const payment = attempt.entry.payment === 'paid' ? 'paid' : answer;
  const { maxWait } = at.config.payment;
  const askedAt = attempt.entry.askedAt ?? at.now;
  if (at.now >= askedAt + maxWait) {
    const message = { code: 'channel never settled', ms: maxWait, quote: failure.text } as const;
    const final = new Failure(payment === 'paid' ? 'permanent' : failure.class, message, failure);
    return { ...failed(attempt, final), payment, state: 'dead', dueAt: at.now };
  }
  const { fast, slow } = at.delays();
  const delays = [...fast, ...slow];
  const delay = delays[attempt.earlierAttempts(PAYMENT_STEP)] ?? delays.at(-1) ?? maxWait;
  const dueAt = Math.min(after(delay, failure, at), askedAt + maxWait);
  return { ...failed(attempt, failure), payment, askedAt, state: 'open', dueAt };
}

/** A probe takes the entry that has been due longest, so every waiting order has its turn before a bad one's second. */
function toBackOfLine({ now }: Circumstances): EntryChange {
  return { dueAt: now };
}

function after(delay: number, { retryAfter = 0 }: Failure, { now, jitter }: Circumstances): number {
  return now + Math.ceil(Math.max(delay * jitter, retryAfter));
}

function failed(attempt: Attempt, failure: Failure): EntryChange {
  return {
    step: attempt.step,
    attempts: attempt.earlierAttempts(attempt.step) + 1,
    class: failure.class,
    reason: attempt.clean(failure.reason, 100),
    error: attempt.present(failure.text),
  };
}
