/** Why an order's attempt failed. Each code is also the `reason` by which its dead letters are grouped. */
import { counted, formatDuration } from '../../wording.ts';
import { CHANNELS } from './channels.ts';

export const FAILURES = {
  'both unpaid and paid':
    'The order matches both orders.unpaid and orders.paid. Put it right in the shop, then replay this letter.',
  'reopened with its old time':
    'The order was cancelled before and is unpaid again with the same time, so its stock may not have been taken again. If it was, give the order a new time. If not, cancel it in the shop. Then replay this letter.',
  'paid since':
    'The order has been paid since it was cancelled. Resolve that late payment: as refunded, and this step runs; or as honoured, and it is dropped.',
  'cancelled by whom':
    'A call to the shop had no clear answer, and the order has been cancelled since. If that call did it, replay this letter to run the follow-ups. If the buyer or staff did, ignore it.',
  'still unpaid after the call': 'The shop answered with success, but the order does not match orders.cancelled.',
  'paid at the channel': 'The channel says that the order is paid.',
  'payment in progress': 'The channel says that a payment is in progress.',
  'paid at a channel that is gone':
    'A channel has said that the order is paid, and the configuration no longer has a channel with its `when`. Put that back and replay this letter, or settle the order in the shop.',
  'answer has no state': ({ states }: { states: string[] }) =>
    `The answer's state must be one of ${states.join(', ')}. It was:`,
  'channel never settled': ({ ms }: { ms: number }) =>
    `After ${formatDuration(ms)} the shop still said unpaid. The last:`,
  'step is not configured':
    'No running worker has a step of this name. Put the step back and replay, or ignore the letter.',
  'still unpaid after cancel':
    'The order matches orders.unpaid after orders.cancel, so it was rolled back. Have orders.cancel change what that tests.',
  'paid after cancel':
    'The order matches orders.paid after orders.cancel, so it was rolled back. Have orders.cancel change what that tests.',
  'id is not unique': 'Several rows have this id. orders.id must be unique.',
  'key is not unique': ({ table }: { table: string }) =>
    `A target matches several rows of ${table}, and each would get the whole amount.`,
  'target refused': ({ row, amount }: { row: string; amount: string }) => `${row}, amount ${amount}:`,
  'row of another order': ({ orderId }: { orderId: string }) =>
    `The query returned a row with order_id ${orderId}, which was not among :ids.`,
  'too large': "The order's fields or items are over 1 MB, which is the limit.",
  'too many rows': ({ limit }: { limit: number }) =>
    `The order has over ${counted(limit, 'row')} at this step, which is the limit.`,
  'bad amount': ({ amount }: { amount: string }) => `The amount ${JSON.stringify(amount)} is not a number.`,
  'time-out': ({ ms }: { ms: number }) => `No answer within ${formatDuration(ms)}`,
  'reopened or paid late':
    'The order was cancelled and is paid now, and nothing shows that the shop has not reopened or shipped it. If the payment came late, approve it.',
  'order is gone':
    "The step's rows were not recorded with the cancellation, and the order has been deleted since. Give back by hand what it held, and ignore this letter.",
  'packet too large': "A statement for this order is longer than the server's max_allowed_packet. Raise that.",
  'given back twice': ({ rivals }: { rivals: string[] }) =>
    `${rivals.join(' or ') || 'A trigger'} gives it back too, so remove the one or the other:`,
  stopping: 'The worker is stopping',
  ...CHANNELS,
};
