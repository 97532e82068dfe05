import type * as en from '../en/notes.ts';

export const NOTES: typeof en.NOTES = {
  'it is paid': () => '订单已支付',
  'it is no longer paid': () => '订单已不是已支付状态',
  'it is no longer unpaid': () => '订单已不是未支付状态',
  'it has no deadline': () => '订单没有截止时间',
  'its deadline has moved': () => '截止时间已改变',
  'there is no such order': () => '没有这个订单',
  'another entry answers for it': () => '已由另一条记录处理',
  'it is in the journal already': () => '已有记录在处理它',
  'the shop has reopened it': () => '商城已重新打开它',
  'its late payment was honoured': () => '迟到的支付已履约',
  'resolved as refunded': () => '已标记为已退款',
  'resolved as honoured': () => '已标记为已履约',
  cancelled: () => '已取消',
  'cancelled by the shop': () => '已由商城取消',
  returned: () => '函数已返回',
  closed: () => '交易已关闭',
  not_found: () => '没有这笔交易',
  processing: () => '正在支付',
  paid: () => '已支付',
};
