/** What the worker records beside its failures: what a step or an operator did, why work is paused, and outages. */
import { counted, formatDuration } from '../../wording.ts';
import type { Note } from './notes.ts';

type Order = { orderId: string };

export const RECORDS = {
  'channel answered': ({ state, said }: { state: Note; said: string }) => `${state} (${said})`,
  /** `done` are the commands, and `left` the keys whose condition did not hold. */
  'redis commands': ({ command, count, done, left }: { command: string; count: number; done: string; left: string }) =>
    `${command} on ${counted(count, 'key')}${done && `: ${done}`}${left && `; left alone, being gone or somebody else's: ${left}`}`,
  'targets without a row': ({ targets }: { targets: { step: string; table: string; key: string }[] }) =>
    targets.map(({ step, table, key }) => `${step}: ${table} has no row ${key}`).join('; '),
  'moved too far': (moved: { column: string; row: string; by: number; step: string; amount: number }) =>
    `${moved.column} of ${moved.row} changed by ${moved.by}, and ${moved.step} gives it ${moved.amount}.`,

  'paused from': 'Paused from the',
  'failed in a row': ({ count, reason }: { count: number; reason: string }) =>
    `It failed for ${count} orders in a row. The last: ${reason}`,
  'new dead letters': ({ count, reason }: { count: number; reason: string }) =>
    `It has ${count} new dead letters. The last: ${reason}`,

  'from a command': ({ user }: { user: string }) => `command (${user})`,
  'from the page': ({ address }: { address: string }) => `page (${address})`,
  'one order': ({ orderId }: Order) => `order ${orderId}`,
  'order extended': ({ orderId, ms }: Order & { ms: number }) => `order ${orderId} by ${formatDuration(ms)}`,
  'order resolved': ({ orderId, as }: Order & { as: 'refunded' | 'honoured' }) => `order ${orderId} as ${as}`,
  'orders at steps': ({ orderIds, count, steps }: { orderIds: string[]; count: number; steps: string[] }) =>
    `${count === 1 ? 'order' : 'orders'} ${orderIds.join(', ')}${count > orderIds.length ? ` and ${count - orderIds.length} more` : ''} at ${steps.join(', ')}`,
  'orders due since': ({ count, since }: { count: number; since: string | null }) =>
    `${counted(count, 'order')}${since ? ` due since ${since}` : ''}`,
  /** `*` is everything. */
  'some steps': ({ steps }: { steps: string[] }) =>
    steps.map((step) => (step === '*' ? 'everything' : step)).join(', '),

  /** Leads a quotation with the server or the step that it came from. */
  at: ({ where }: { where: string }) => `${where}:`,
  'unreadable orders': 'orders.unpaid or a rule fails on these orders, and only on them:',
  'several values': ({ key, count }: { key: string; count: number }) =>
    `${key} returns ${count} values. It must return one.`,
  'not a number': ({ key, value }: { key: string; value: string }) =>
    `${key} returns ${value}. It must return a number, or NULL.`,
  'column is missing': ({ name, names }: { name: string; names: string }) =>
    `A step's query must return a column named ${name}, and returns ${names}.`,
  'MySQL is silent': 'MySQL stopped answering',
  'no free connection': 'No connection to MySQL came free in time',
};
