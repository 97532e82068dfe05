/** When the steps of a late payment may run. They move money, so it takes a fact or a person's word. Pure. */
import type { Mapping } from '../config/config.ts';
import { type Entry, recordOf } from '../db/journal/entries.ts';
import type { Order } from '../db/shop/orders.ts';
import { Failure } from '../lib/failure.ts';
import type { Result } from './attempt.ts';

export const UNPROVEN = new Failure('unknown', { code: 'reopened or paid late' });

/** Whether the shop cannot have reopened or honoured this paid order since this cancellation. */
export function provesLate(order: Order, { storedTime }: Pick<Entry, 'storedTime'>, { reopens }: Mapping): boolean {
  return order.cancelled || reopens === 'never' || (reopens === 'with-new-time' && order.storedTime === storedTime);
}

/** Ask just before each call: staff may have refunded or shipped the order while the step before was running. */
export function obstacleToLateStep(entry: Entry, order: Order | undefined, mapping: Mapping): Result | undefined {
  if (!order?.paid) return { kind: 'settled', why: 'it is no longer paid' };
  return recordOf(entry).approved || provesLate(order, entry, mapping)
    ? undefined
    : { kind: 'held', failure: UNPROVEN };
}

/** Whether the shop would take it for an ordinary paid order. */
export function mayBeShipped(order: Order | undefined): boolean {
  return order !== undefined && order.paid && !order.cancelled;
}
