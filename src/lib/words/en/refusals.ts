/** Why an action on an order was not taken. */
import { formatDuration } from '../../wording.ts';

type Order = { orderId: string };

export const REFUSALS = {
  'no order by this name': ({ text }: { text: string }) => `No order has the id or number ${text}.`,
  'not waiting for payment': ({ orderId }: Order) =>
    `Order ${orderId} is not waiting for payment, so its time cannot be changed.`,
  'being changed': ({ orderId }: Order) =>
    `Order ${orderId} is being cancelled or changed right now. Look again in a moment.`,
  'no such extension': ({ orderId }: Order) => `Order ${orderId} has no such extension to take back.`,
  'no late payment': ({ orderId }: Order) => `Order ${orderId} has no open late payment.`,
  'nothing to approve': ({ orderId }: Order) => `No onLatePayment step of order ${orderId} waits for approval.`,
  'step is running': ({ orderId }: Order) =>
    `A step is running for order ${orderId} right now. Look again in a moment.`,
  'refund has begun': ({ orderId }: Order) =>
    `Order ${orderId} cannot be honoured, since the channel has already accepted its refund. Do not ship it.`,
  'not a duration': ({ text, why }: { text: string; why: string }) => `${text}: ${why}`,
  'duration out of range': ({ text, most }: { text: string; most: number }) =>
    `${text}: give more than nothing, and ${formatDuration(most)} at most.`,
};
