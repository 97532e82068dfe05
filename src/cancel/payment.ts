/** Closes an order's trades at its payment channel, so that nobody can pay for it once it is cancelled. */
import type { Knex } from 'knex';
import type { Source, Trades } from '../channels/trades.ts';
import { builtInChannels, type Channel, PAYMENT_STEP } from '../config/config.ts';
import { PAYMENT_STATES, type PaymentState } from '../config/functions.ts';
import { type Entry, recordOf } from '../db/journal/entries.ts';
import { propertyOf } from '../lib/errors.ts';
import { Failure } from '../lib/failure.ts';
import { parseJson } from '../lib/http.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Attempt, Result } from '../steps/attempt.ts';
import { type CallEvent, callTo } from '../steps/call.ts';
import { paidIn } from './decide.ts';

/** Only a mapping with a built-in channel has them. */
export type WithTrades = { trades: Trades | undefined };
type Released = { kind: 'released'; payment: 'closed' | 'not_found' | null };

const PAID = new Failure('transient', { code: 'paid at the channel' });
const PROCESSING = new Failure('transient', { code: 'payment in progress' });
const CHANNEL_GONE = new Failure('unknown', { code: 'paid at a channel that is gone' });

export async function openTrades(db: Knex, source: Source): Promise<Trades | undefined> {
  if (builtInChannels(source.config).length === 0) return undefined;
  const { Trades } = await import('../channels/trades.ts');
  return Trades.open(db, source);
}

/**
 * Asks the order's channel, if it has one. The answer `paid` stands until that same channel takes it back, and it is
 * asked again only after a replay: the trade could read as closed after a refund.
 */
export async function closeTrades(
  context: Runtime & WithTrades,
  attempt: Attempt,
  event: CallEvent,
  channel: number | null,
  entries: Entry[],
): Promise<Released | Result> {
  const { entry } = attempt;
  const { channels } = context.config.payment;
  const paid = paidIn(entries);
  const { paidVia } = paid ? recordOf(paid) : {};
  // An entry of release 0.1 does not say which channel it was.
  const saidPaid = paid ? channels.filter(({ when = '' }) => (paidVia ?? when) === when) : [];
  const notePaid = (via?: string): Promise<boolean> =>
    attempt.save({ payment: 'paid', record: JSON.stringify({ paidVia: via }) });
  if (paid && saidPaid.length === 0) return { kind: 'held', failure: CHANNEL_GONE };
  // A replay clears the time of the first question, and leaves the letter's reason.
  if (paid && (entry.askedAt !== null || entry.reason === null)) {
    if (paid.id !== entry.id) await notePaid(paidVia);
    attempt.begin(PAYMENT_STEP);
    return { kind: 'unsettled', payment: 'paid', failure: PAID };
  }

  let released: Released['payment'] = null;
  for (const asked of new Set([...saidPaid, ...channels.filter((_, index) => index === channel)])) {
    const answer = await ask(context, asked, attempt, event).catch((error: unknown) =>
      error instanceof Failure ? error : Promise.reject(error),
    );
    if (answer instanceof Failure) return { kind: 'unsettled', payment: null, failure: answer };
    const { state: payment, said } = answer;
    attempt.succeed(said ? { code: 'channel answered', state: payment, said: attempt.clean(said) } : payment);
    if (payment === 'paid') await notePaid(asked.when ?? '');
    if (payment === 'paid' || payment === 'processing')
      return { kind: 'unsettled', payment, failure: payment === 'paid' ? PAID : PROCESSING };
    released = payment;
  }
  return { kind: 'released', payment: released };
}

async function ask(
  { http, trades }: Runtime & WithTrades,
  channel: Channel,
  attempt: Attempt,
  event: CallEvent,
): Promise<{ state: PaymentState; said?: string }> {
  if (channel.kind === 'builtIn') {
    attempt.begin(PAYMENT_STEP);
    return trades!.close(channel, event.orderId, (request) => attempt.call(PAYMENT_STEP, request));
  }
  const { value } = await attempt.call(PAYMENT_STEP, callTo(http, channel, event));
  const isBody = channel.kind === 'http';
  const given = isBody ? propertyOf(parseJson(String(value)), 'state') : (propertyOf(value, 'state') ?? value);
  const state = PAYMENT_STATES.find((known) => known === given);
  if (state) return { state };
  const quote = String(isBody ? value : given);
  throw new Failure('unknown', { code: 'answer has no state', states: [...PAYMENT_STATES], quote });
}
