import type * as en from '../en/outages.ts';

export const OUTAGES: typeof en.OUTAGES = {
  at: ({ where }) => `${where}：`,
  'unreadable orders': () => 'orders.unpaid 或某条规则仅在这些订单上出错：',
  'several values': ({ key, count }) => `${key} 返回了 ${count} 个值，只能返回一个。`,
  'not a number': ({ key, value }) => `${key} 返回了 ${value}，必须返回数字或 NULL。`,
  'column is missing': ({ name, names }) => `步骤的查询必须返回名为 ${name} 的列，实际返回：${names}。`,
};
