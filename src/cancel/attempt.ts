/**
 * The work at the step `cancel`: due orders that a group could not simply cancel, because a channel must be asked, the
 * shop's own code cancels, cancelling was paused, or their SQL failed. Every attempt starts by reading the order again.
 */
import { CANCEL_STEP, cancellingSteps, type Endpoint, PAYMENT_STEP } from '../config/config.ts';
import type { PaymentState } from '../config/functions.ts';
import { changeClaimed } from '../db/journal/claims.ts';
import { type Entry, entriesOfOrders } from '../db/journal/entries.ts';
import type { Row } from '../db/query.ts';
import type { Order } from '../db/shop/orders.ts';
import { Failure } from '../lib/failure.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Attempt, Result } from '../steps/attempt.ts';
import { eventOf } from '../steps/call.ts';
import { httpCall } from '../steps/http.ts';
import type { Work } from '../steps/runner.ts';
import type { Candidate, Outcome } from './candidate.ts';
import { type Decision, decide, MOVED } from './decide.ts';
import { keysLeft } from './key-check.ts';
import { closeTrades, stillPaid } from './payment.ts';
import { readRecords } from './record.ts';
import type { Shop } from './shop.ts';

/** `cancel` puts an order into one of this worker's groups. */
type Context = Runtime & Shop & { cancel: (candidate: Candidate) => Promise<Outcome> };
type Subject = { order: Order | undefined; entries: Entry[]; keyLeft?: number; fields: Row };

/** Where no call is made, attempts are only limited so that a group can be filled. */
const WITHOUT_CALLS = 1000;
const NOT_CANCELLED = new Failure(
  'transient',
  'The shop answered with success, but the order does not match orders.cancelled.',
  { reason: 'still unpaid after the call' },
);

export function cancelWork(context: Context): Work {
  const { config, journal, orders } = context;
  const callsOut = config.payment.channels.length > 0 || config.orders.cancel.kind === 'via';

  async function prepare(claimed: Entry[]): Promise<(attempt: Attempt) => Promise<Result>> {
    const ids = claimed.map(({ orderId }) => orderId);
    const entries = await entriesOfOrders(journal, ids);
    const found = await orders.read(journal.db, ids);
    const fields = await orders.fields(journal.db, callsOut ? ids : []);
    const lefts = callsOut ? await keysLeft(context, ids) : [];
    return (attempt) => {
      const id = attempt.entry.orderId;
      const subject = { order: found.get(id), entries: entries.get(id) ?? [], fields: fields.get(id) ?? {} };
      return attemptCancel(context, attempt, { ...subject, keyLeft: lefts[ids.indexOf(id)] });
    };
  }
  return {
    step: CANCEL_STEP,
    passes: cancellingSteps(config),
    capacity: callsOut ? config.limits.calls : WITHOUT_CALLS,
    prepare,
  };
}

async function attemptCancel(context: Context, attempt: Attempt, subject: Subject): Promise<Result> {
  const { config, http } = context;
  const { entry } = attempt;
  if (entry.intentAt !== null) {
    // Once a later entry has asked the shop, the cancellation and its follow-ups are that one's.
    if (subject.entries.some((other) => other.id > entry.id && (other.intentAt ?? other.cancelledAt) !== null))
      return MOVED;
    // The shop may have cancelled it at an earlier attempt, whose answer was lost.
    if (subject.order?.cancelled) return cancelledByShop(context, attempt);
  }
  const decision = decide({ ...subject, own: entry });
  const obstacle = obstacleIn(decision);
  if (obstacle) return obstacle;
  if (entry.payment === 'paid') return stillPaid(attempt);

  const channel = decision.kind === 'askChannel' ? decision.channel : null;
  const asked = config.payment.channels[channel ?? -1];
  const event = eventOf('payment.close', config.name, PAYMENT_STEP, entry, subject);
  const closed = asked && (await closeTrades(http, asked, attempt, event));
  if (closed && closed.kind !== 'released') return closed;
  const payment = closed?.payment ?? null;

  attempt.begin(CANCEL_STEP);
  const { cancel } = config.orders;
  if (cancel.kind === 'via') return askShop(context, attempt, cancel.endpoint, subject, payment);
  const outcome = await context.cancel({
    id: entry.orderId,
    trigger: entry.foundBy,
    clearance: { entry, channel, payment },
  });
  if (outcome.kind === 'settled' || outcome.kind === 'failed') return outcome;
  if (outcome.kind !== 'cancelled') return { kind: 'postponed' };
  attempt.succeed('cancelled');
  return { kind: 'committed' };
}

function obstacleIn(decision: Decision): Result | undefined {
  if (decision.kind === 'cancel' || decision.kind === 'askChannel') return undefined;
  if (decision.kind === 'suspect') return { kind: 'held', failure: decision.failure };
  if (decision.kind === 'parked') return { kind: 'settled', why: 'another entry answers for it' };
  return decision.kind === 'settled' ? decision : { kind: 'postponed' };
}

/** The intent is journalled first. Without it, an order that the buyer cancelled would get this worker's follow-ups. */
async function askShop(
  context: Context,
  attempt: Attempt,
  endpoint: Endpoint,
  subject: Subject,
  payment: PaymentState | null,
): Promise<Result> {
  const { config, journal, workerId, clock, orders, http } = context;
  const { entry } = attempt;
  const ids = [entry.orderId];
  const holder = { workerId, step: CANCEL_STEP };
  const reread = async (): Promise<Order | undefined> => (await orders.read(journal.db, ids)).get(entry.orderId);
  const obstacleTo = (order: Order | undefined): Result | undefined =>
    obstacleIn(decide({ ...subject, order, own: entry }));

  // The channel may have taken its time.
  const obstacle = payment && obstacleTo(await reread());
  if (obstacle) return obstacle;
  entry.record = JSON.stringify((await readRecords(journal.db, context, ids)).get(entry.orderId));
  await changeClaimed(journal, holder, [entry.id], { intentAt: clock.now(), payment, record: entry.record });
  const event = eventOf('order.expired', config.name, CANCEL_STEP, entry, subject);
  const error: unknown = await attempt.call(CANCEL_STEP, httpCall(http, endpoint, event)).then(
    () => NOT_CANCELLED,
    (failure: unknown) => failure,
  );

  // Whatever the shop answered, its table has the last word.
  const order = await reread();
  if (order?.cancelled) return cancelledByShop(context, attempt);
  // A plain refusal cancelled nothing, so a cancellation after it would be somebody else's.
  if (error instanceof Failure && error.class === 'permanent') {
    await changeClaimed(journal, holder, [entry.id], { intentAt: entry.intentAt });
  }
  return obstacleTo(order) ?? Promise.reject(error);
}

function cancelledByShop({ meter }: Context, attempt: Attempt): Result {
  attempt.succeed('cancelled by the shop');
  meter.cancelled(attempt.entry.foundBy, attempt.entry.deadlineAt);
  return { kind: 'done' };
}
