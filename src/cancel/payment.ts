/** Closes an order's trades at its payment channel, so that nobody can pay for it once it is cancelled. */
import { type Channel, PAYMENT_STEP } from '../config/config.ts';
import { PAYMENT_STATES, type PaymentState } from '../config/functions.ts';
import { propertyOf } from '../lib/errors.ts';
import { Failure } from '../lib/failure.ts';
import { type HttpClient, parseJson } from '../lib/http.ts';
import type { Attempt, Result } from '../steps/attempt.ts';
import type { Event } from '../steps/call.ts';
import { httpCall } from '../steps/http.ts';
import { runCall } from '../steps/run.ts';

export type Released = { kind: 'released'; payment: 'closed' | 'not_found' };

const PAID = new Failure('transient', 'The channel says that the order is paid', { reason: 'paid at the channel' });
const PROCESSING = new Failure('transient', 'The channel says that a payment is in progress', {
  reason: 'payment in progress',
});

export async function closeTrades(
  http: HttpClient,
  channel: Channel,
  attempt: Attempt,
  event: Event,
): Promise<Released | Result> {
  try {
    const payment = await ask(http, channel, attempt, event);
    attempt.succeed(payment);
    if (payment === 'closed' || payment === 'not_found') return { kind: 'released', payment };
    return { kind: 'unsettled', payment, failure: payment === 'paid' ? PAID : PROCESSING };
  } catch (error) {
    if (error instanceof Failure) return { kind: 'unsettled', payment: null, failure: error };
    throw error;
  }
}

/** The answer `paid` is final. Later the trade could read as closed after a refund, or the order match no channel. */
export function stillPaid(attempt: Attempt): Result {
  attempt.begin(PAYMENT_STEP);
  return { kind: 'unsettled', payment: 'paid', failure: PAID };
}

async function ask(http: HttpClient, channel: Channel, attempt: Attempt, event: Event): Promise<PaymentState> {
  if (channel.kind === 'http') {
    const { body } = await attempt.call(PAYMENT_STEP, httpCall(http, channel.endpoint, event));
    return stateIn(propertyOf(parseJson(body), 'state'), body);
  }
  const answer = await attempt.call(PAYMENT_STEP, runCall(channel, event));
  const state = propertyOf(answer, 'state') ?? answer;
  return stateIn(state, String(state));
}

function stateIn(value: unknown, answer: string): PaymentState {
  const state = PAYMENT_STATES.find((known) => known === value);
  if (state) return state;
  throw new Failure('unknown', `The answer's state must be one of ${PAYMENT_STATES.join(', ')}. It was: ${answer}`, {
    reason: 'answer has no state',
  });
}
