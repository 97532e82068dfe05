/**
 * The work of the `cancel` lane: due orders that a job could not simply cancel, because a channel must be asked, the
 * shop's own code cancels, cancelling was paused, or their SQL failed. Every attempt starts by reading the order again.
 */
import type { Dispatcher } from 'undici';
import { CANCEL_STEP, type Config, cancellingSteps, type Endpoint, PAYMENT_STEP } from '../config/config.ts';
import type { EventType, PaymentState } from '../config/functions.ts';
import { Failure } from '../failure.ts';
import { changeClaimed } from '../journal/claims.ts';
import { type Entry, entriesOfOrders } from '../journal/entries.ts';
import type { Journal } from '../journal/journal.ts';
import type { Meter } from '../metrics/meter.ts';
import type { Attempt, Result } from '../recovery/attempt.ts';
import type { LaneWork } from '../recovery/lane.ts';
import type { Order, Orders } from '../shop/orders.ts';
import { type Event, eventOf } from '../steps/call.ts';
import { httpCall } from '../steps/http.ts';
import type { Clock } from '../time/clock.ts';
import type { Canceller } from './canceller.ts';
import { judge } from './judge.ts';
import { LARGEST_GROUP } from './pace.ts';
import { closeTrades, stillPaid } from './payment.ts';

export type CancelLaneParts = {
  config: Config;
  journal: Journal;
  workerId: string;
  clock: Clock;
  orders: Orders;
  canceller: Canceller;
  agent: Dispatcher;
  meter: Meter;
  /** Orders have been cancelled, so their first follow-up has work. */
  onCancelled(): void;
};

type EventFor = (type: EventType, step: string) => Event;

const MOVED: Result = { kind: 'dropped', why: 'its deadline has moved' };
const NOT_CANCELLED = new Failure(
  'transient',
  'The shop answered with success, but the order does not match orders.cancelled.',
  {
    reason: 'still unpaid after the call',
  },
);

export function cancelWork(parts: CancelLaneParts): LaneWork {
  const { config, journal, orders } = parts;
  const callsOut = config.payment.channels.length > 0 || config.orders.cancel.kind === 'via';

  async function prepare(entries: Entry[]): Promise<(attempt: Attempt) => Promise<Result>> {
    const ids = entries.map(({ orderId }) => orderId);
    const asked = entries.filter(({ intentAt }) => intentAt !== null).map(({ orderId }) => orderId);
    const [found, fields] = await Promise.all([
      orders.read(journal.db, ids),
      orders.fields(journal.db, callsOut ? ids : []),
    ]);
    const history = await entriesOfOrders(journal, asked);
    return async (attempt) => {
      const { entry } = attempt;
      if (history.get(entry.orderId)?.some((other) => supersedes(other, entry))) return MOVED;
      const subject = { name: config.name, entry, fields: fields.get(entry.orderId) ?? {}, items: [] };
      return attemptCancel(parts, attempt, found.get(entry.orderId), (type, step) =>
        eventOf(type, { ...subject, step }),
      );
    };
  }

  return {
    lane: CANCEL_STEP,
    steps: cancellingSteps(config),
    capacity: callsOut ? config.limits.calls : LARGEST_GROUP,
    prepare,
  };
}

/** Once a later entry has asked the shop, the cancellation and its follow-ups are that one's. */
function supersedes(other: Entry, entry: Entry): boolean {
  return other.id > entry.id && (other.intentAt ?? other.cancelledAt) !== null;
}

async function attemptCancel(
  parts: CancelLaneParts,
  attempt: Attempt,
  order: Order | undefined,
  eventFor: EventFor,
): Promise<Result> {
  const { config, agent } = parts;
  // The shop may have cancelled it at an earlier attempt, whose answer was lost.
  if (attempt.entry.intentAt !== null && order?.cancelled) return cancelledByShop(parts, attempt);
  const obstacle = obstacleTo(attempt.entry, order);
  if (obstacle) return obstacle;

  if (attempt.entry.payment === 'paid') return stillPaid(attempt);

  const channelIndex = order?.channel ?? null;
  const channel = channelIndex === null ? undefined : config.payment.channels[channelIndex];
  const closed = channel && (await closeTrades(agent, channel, attempt, eventFor('payment.close', PAYMENT_STEP)));
  if (closed && closed.kind !== 'released') return closed;
  const payment = closed?.payment ?? null;

  attempt.begin(CANCEL_STEP);
  const { cancel } = config.orders;
  return cancel.kind === 'via'
    ? askShop(parts, attempt, cancel.endpoint, eventFor('order.expired', CANCEL_STEP), payment)
    : cancelBySql(parts, attempt, channelIndex, payment);
}

function obstacleTo(entry: Entry, order: Order | undefined): Result | undefined {
  const standing = judge(order, [entry]);
  if (standing.kind === 'settled') return { kind: 'dropped', why: standing.why };
  // With a new time it is another cancellation, which the scan will find.
  if (standing.kind === 'notDue' || standing.order.stamp !== entry.stamp) return MOVED;
  return standing.kind === 'suspect' ? { kind: 'held', failure: standing.failure } : undefined;
}

async function cancelBySql(
  parts: CancelLaneParts,
  attempt: Attempt,
  channel: number | null,
  payment: PaymentState | null,
): Promise<Result> {
  const { entry } = attempt;
  const outcome = await parts.canceller.cancel({
    id: entry.orderId,
    trigger: entry.foundBy,
    claim: { entry, channel, payment },
  });
  switch (outcome.kind) {
    case 'cancelled':
      attempt.succeed('cancelled');
      parts.meter.cancelled(entry.foundBy, outcome.deadline);
      parts.onCancelled();
      return { kind: 'committed' };
    case 'settled':
      return { kind: 'dropped', why: outcome.why };
    case 'notDue':
      return MOVED;
    case 'busy':
    case 'deferred':
      return { kind: 'postponed' };
    case 'failed':
    case 'outage':
      return outcome;
  }
}

/** The intent is journalled first. Without it, an order that the buyer cancelled would get this worker's follow-ups. */
async function askShop(
  parts: CancelLaneParts,
  attempt: Attempt,
  endpoint: Endpoint,
  event: Event,
  payment: PaymentState | null,
): Promise<Result> {
  const { journal, workerId, clock, orders, agent } = parts;
  const { entry } = attempt;
  const claim = { workerId, lane: CANCEL_STEP };
  const reread = async (): Promise<Order | undefined> =>
    (await orders.read(journal.db, [entry.orderId])).get(entry.orderId);

  // The channel may have taken its time.
  const obstacle = payment && obstacleTo(entry, await reread());
  if (obstacle) return obstacle;
  await changeClaimed(journal, claim, [entry.id], { intentAt: clock.now(), payment });
  const error: unknown = await attempt.call(CANCEL_STEP, httpCall(agent, endpoint, event)).then(
    () => NOT_CANCELLED,
    (failure: unknown) => failure,
  );

  // Whatever the shop answered, its table has the last word.
  const order = await reread();
  if (order?.cancelled) return cancelledByShop(parts, attempt);
  // A plain refusal cancelled nothing, so a cancellation after it would be somebody else's.
  if (error instanceof Failure && error.class === 'permanent') {
    await changeClaimed(journal, claim, [entry.id], { intentAt: entry.intentAt });
  }
  return obstacleTo(entry, order) ?? Promise.reject(error);
}

function cancelledByShop({ meter }: CancelLaneParts, attempt: Attempt): Result {
  attempt.succeed('cancelled by the shop');
  meter.cancelled(attempt.entry.foundBy, attempt.entry.deadlineAt);
  return { kind: 'done' };
}
