import { number } from '../../wording.ts';
import type * as en from '../en/records.ts';
import { reason } from './failures.ts';
import { NOTES } from './notes.ts';
import { duration, orders } from './quantities.ts';

export const RECORDS: typeof en.RECORDS = {
  'channel answered': ({ state, said }) => `${NOTES[state]}（${said}）`,
  'redis commands': ({ command, count, done, left }) =>
    `对 ${number(count)} 个键执行 ${command}${done && `：${done}`}${left && `；已不存在或属于他人，未改动：${left}`}`,
  'targets without a row': ({ targets }) =>
    targets.map(({ step, table, key }) => `${step}：${table} 没有 ${key} 这一行`).join('；'),
  'moved too far': ({ column, row, by, step, amount }) =>
    `${row} 的 ${column} 变化了 ${by}，而 ${step} 只退回 ${amount}。`,

  'paused from': '操作来源：',
  'failed in a row': (run) => `连续 ${orders(run.count)}失败。最近一次：${reason(run.reason)}`,
  'new dead letters': (letters) => `新增 ${number(letters.count)} 条死信。最近一次：${reason(letters.reason)}`,

  'from a command': ({ user }) => `命令 (${user})`,
  'from the page': ({ address }) => `页面 (${address})`,
  'one order': ({ orderId }) => `订单 ${orderId}`,
  'order extended': ({ orderId, ms }) => `订单 ${orderId}：${duration(ms)}`,
  'order resolved': ({ orderId, as }) => `订单 ${orderId}：${{ refunded: '已退款', honoured: '已履约' }[as]}`,
  'orders at steps': ({ orderIds, count, steps }) =>
    `订单 ${orderIds.join('、')}${count > orderIds.length ? ` 等 ${number(count)} 个` : ''}，步骤 ${steps.join('、')}`,
  'orders due since': ({ count, since }) => `${since ? `${since} 之后到期的 ` : ''}${orders(count)}`,
  'some steps': ({ steps }) => steps.map((step) => (step === '*' ? '全部步骤' : step)).join('、'),

  at: ({ where }) => `${where}：`,
  'unreadable orders': 'orders.unpaid 或某条规则仅在这些订单上出错：',
  'several values': ({ key, count }) => `${key} 返回了 ${count} 个值，只能返回一个。`,
  'not a number': ({ key, value }) => `${key} 返回了 ${value}，必须返回数字或 NULL。`,
  'column is missing': ({ name, names }) => `步骤的查询必须返回名为 ${name} 的列，实际返回：${names}。`,
  'MySQL is silent': 'MySQL 没有响应',
  'no free connection': '没能及时取得 MySQL 连接',
};
