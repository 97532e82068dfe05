/** `refund: true`. It is safe to repeat at any point, since each trade has one refund number. */
import type { Trades } from '../channels/trades.ts';
import { recordOf } from '../db/journal/entries.ts';
import type { Order } from '../db/shop/orders.ts';
import { Failure } from '../lib/failure.ts';
import { HOUR, SECOND } from '../lib/time/units.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Attempt, Result } from './attempt.ts';
import { mayBeShipped, provesLate } from './late-payment.ts';

/** Alipay's refund query must not come sooner. */
const FIRST_LOOK = 10 * SECOND;

export async function refund(
  { config, clock, trades }: Runtime & { trades: Trades | undefined },
  attempt: Attempt,
  order: Order | undefined,
): Promise<Result> {
  const { entry, step } = attempt;
  const channel = config.payment.channels[order?.channel ?? -1];
  if (!trades || channel?.kind !== 'builtIn') throw new Failure('permanent', { code: 'no paid trade' });
  // A refund is followed for days, whatever the row says. Meanwhile the shop may reopen the order and take a rightful
  // payment, which no earlier approval covers.
  const mayStart = !recordOf(entry).refundingSince || (!!order?.paid && provesLate(order, entry, config.orders));
  const { pending, said } = await trades.refund(channel, entry.orderId, (one) => attempt.call(step, one), mayStart);
  attempt.succeed(attempt.clean(said));

  const { refundingSince = clock.now(), ...rest } = recordOf(entry);
  const record = JSON.stringify({ ...rest, ...(pending ? { refundingSince } : { refunded: true }) });
  await attempt.save({ record });
  if (!pending) return { kind: 'done', doNotShip: mayBeShipped(order) };
  // A refund to a bank card can take days.
  const waited = Math.abs(clock.now() - refundingSince);
  return { kind: 'pending', ms: Math.min(FIRST_LOOK + Math.round(waited / 4), HOUR) };
}
