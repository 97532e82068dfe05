/**
 * The work at the step `cancel`: due orders that a group could not simply cancel, because a channel must be asked, the
 * shop's own code cancels, cancelling was paused, or their SQL failed. Every attempt starts by reading the order again.
 */

import { CANCEL_STEP, cancelLane, cancellingSteps, PAYMENT_STEP } from '../config/config.ts';
import { type Entry, entriesOfOrders } from '../db/journal/entries.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Attempt, Result } from '../steps/attempt.ts';
import { eventOf } from '../steps/call.ts';
import type { Work } from '../steps/work.ts';
import { CancelVia } from './cancel-via.ts';
import type { Candidate, Outcome } from './candidate.ts';
import { decide } from './decide.ts';
import { checkKeys } from './key-check.ts';
import { closeTrades, type WithTrades } from './payment.ts';
import type { Shop } from './shop.ts';
import { obstacleIn, type Subject } from './subject.ts';

/** `cancel` puts an order into one of this worker's groups. */
type CancelContext = Runtime & Shop & WithTrades & { cancel: (candidate: Candidate) => Promise<Outcome> };

/** Where no call is made, attempts are only limited so that a group can be filled. */
const WITHOUT_CALLS = 1000;

/** One lane for each payment channel, and one for the orders that have none. */
export function cancelWork(context: CancelContext): Work[] {
  const { config, journal, orders } = context;
  const { cancel } = config.orders;
  const { channels } = config.payment;
  const via = cancel.kind === 'via' ? new CancelVia(context, cancel) : undefined;
  const callsOut = channels.length > 0 || via !== undefined;

  async function prepare(claimed: Entry[]): Promise<(attempt: Attempt) => Promise<Result>> {
    const ids = claimed.map(({ orderId }) => orderId);
    const entries = await entriesOfOrders(journal, ids);
    const found = await orders.read(journal.db, ids);
    const fields = await orders.fields(journal.db, callsOut ? ids : []);
    const lefts = callsOut ? await checkKeys(context, ids) : [];
    return (attempt) => {
      const id = attempt.entry.orderId;
      const subject = { order: found.get(id), entries: entries.get(id) ?? [], fields: fields.get(id) ?? {} };
      return attemptCancel(context, via, attempt, { ...subject, keyLeft: lefts[ids.indexOf(id)] });
    };
  }
  return [null, ...channels.keys()].map((channel) => ({
    step: cancelLane(channel),
    passes: cancellingSteps(config),
    capacity: callsOut ? config.limits.calls : WITHOUT_CALLS,
    prepare,
  }));
}

async function attemptCancel(
  context: CancelContext,
  via: CancelVia | undefined,
  attempt: Attempt,
  subject: Subject,
): Promise<Result> {
  const { entry } = attempt;
  const decision = decide({ ...subject, own: entry });
  const obstacle = via?.afterEarlierCall(attempt, subject) ?? obstacleIn(decision);
  if (obstacle) return obstacle;

  const channel = decision.kind === 'askChannel' ? decision.channel : null;
  const event = eventOf('payment.close', context.config.name, PAYMENT_STEP, entry, subject);
  const closed = await closeTrades(context, attempt, event, channel, subject.entries);
  if (closed.kind !== 'released') return closed;
  const { payment } = closed;

  attempt.begin(CANCEL_STEP);
  if (via) return via.ask(attempt, subject, payment);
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
