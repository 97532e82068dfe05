/** The evidence on which a brake is set, and the doubts that stop nothing. */
import { counted, formatDuration } from '../../wording.ts';
import type { Account, Wording } from './problems.ts';

const ZONE = 'Check `orders.timezone` and the timeout. `order-timeout doctor` suggests a zone.';

export const EVIDENCE = {
  'new orders look old': ({ by }: { by: number }) =>
    `New orders already look ${formatDuration(by)} old when they appear. This usually means that orders.timezone is wrong.`,
  'new orders are overdue': ({ by }: { by: number }) =>
    `New orders are already ${formatDuration(by)} overdue when they appear. This usually means that orders.timezone is wrong.`,
  'an edit moves the deadline': ({ column, order }: { column: string; order: string }) =>
    `The server rewrites ${column} at every update, so any edit of order ${order} would bring its deadline forward. Take ON UPDATE off that column, or change the trigger that sets it.`,
  'no target has a row': ({ step, table, key }: { step: string; table: string; key: string }) =>
    `${step} has found no row of ${table} for any order yet, so the orders that it would give nothing back to wait. Check that its targets name ${key}.`,
  'a procedure commits': ({ order }: { order: string }) =>
    `A procedure ended the transaction of order ${order} halfway. Check that order, take out the COMMIT or ROLLBACK, and resume.`,
  'a table has no transactions': ({ order }: { order: string }) =>
    `Cancelling order ${order} wrote to a table without transactions, through a trigger or a routine. Convert it to InnoDB, and resume.`,
  'database may be a copy': ({ was, is }: { was: string; is: string }) =>
    `The workers knew this database at ${was}, and the one at ${is} may be another. If it is a copy, leave it paused. If the shop has moved, resume.`,
  'no unix time': ({ name, value }: { name: string; value: number }) =>
    `The newest order's ${name} is ${value}, which is no unix time. Have it give a point in time.`,
  'wrong time unit': ({ name, value, unit }: { name: string; value: number; unit: string }) =>
    `The newest order's ${name} is ${value}, which counts ${unit}. Set orders.timeUnit: ${unit}`,
};

export const DOUBTS = {
  'key-gap': ({ gap, count }: { gap: number; count: number }) => ({
    title: `Timeout keys end ${formatDuration(Math.abs(gap))} ${gap > 0 ? 'after' : 'before'} their orders' deadlines`,
    detail: `Seen on ${counted(count, 'recent order')}. Each order is cancelled when both its deadline and its key have passed.`,
    advice: ZONE,
  }),
  'orders-look-old': ({ by, count }: { by: number; count: number }) => ({
    title: `New orders look ${formatDuration(by)} too old`,
    detail: `In case the zone is wrong, ${counted(count, 'order')} will be cancelled later. All others go on time.`,
    advice: `After an import of old orders, this clears by itself. ${ZONE}`,
  }),
  'orders-look-early': ({ by }: { by: number }) => ({
    title: `New orders seem to be placed ${formatDuration(by)} in the future`,
    detail: 'They are cancelled that much too late.',
    advice: ZONE,
  }),
  'missing-targets': (found: { step: string; table: string; missing: number; targets: number }) => ({
    title: `${found.step} finds no row for most of its targets`,
    detail: `${found.table} has no row for ${found.missing} of the ${counted(found.targets, 'target')} of recent orders. Those get nothing back.`,
    advice: "Check the step's `key`. If those products keep no stock, leave them out in its `from`.",
  }),
  'unreadable-time': {
    title: 'No recent order has a deadline that makes sense',
    detail: 'These orders are not cancelled.',
    advice: 'Correct the configuration, and restart the worker.',
  },
} satisfies Record<string, Wording<Account>>;
