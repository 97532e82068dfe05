import type * as en from '../en/story.ts';
import { ORDER } from './order.ts';
import { duration } from './quantities.ts';

const ID_TYPES = { integer: '整数', text: '文本', binary: '二进制，以十六进制书写' };
export const PAUSED_BY = { operator: '已被手动暂停', breaker: '已熔断', brake: '已被保护性暂停' };
const FATES = {
  'not dealt with': '尚未有人处理。',
  'to be decided': '商城可能已重新打开它或已履约，需要人工判断。',
  'being handled': '迟到支付的步骤尚未完成。',
  'being refunded': '支付渠道已受理退款，请勿发货。',
  'handled by its steps': '迟到支付的步骤已经完成。',
  'do not ship': '它已退款，但仍显示已支付。请勿发货。',
  'no longer paid': '它在商城里已不是已支付状态。',
  refunded: '已标记为已退款。',
  honoured: '已标记为已履约。',
  dismissed: '已被手动忽略。',
};

export const STORY: typeof en.STORY = {
  'order.invalid-id': ({ column, type }) =>
    `这不是有效的订单 ID：${column} 是${ID_TYPES[type]}。要按订单号查询，请设置 orders.number。`,
  'order.missing': () => '没有这个订单。',
  'order.ambiguous': '有多个订单与之相符。',
  'order.no-deadline': ({ column, timeout }) =>
    `订单没有截止时间，永远不会被取消：${column ? `${column} ` : '时间表达式'}为空${timeout ? '，或没有适用的超时时长' : ''}。`,
  'order.not-due': ({ ms }) => `订单还没有到期，距截止时间还有 ${duration(ms)}。`,
  'order.key-live': ({ ms }) => `订单已过截止时间，但超时键还有 ${duration(ms)}才过期，worker 会等到那时。`,
  'order.holds-stock': '订单仍未支付，并占用库存。',
  'order.suspect': '它将成为死信。',
  'order.before-adoption': '订单在 worker 接管之前就已到期，留待回补。',
  'order.due': '订单已到期，将依次取消，除非商城正锁着它或它的库存。',
  'order.may-wait': ({ by }) =>
    `订单已到期。但有些新订单的时间早了 ${duration(by)}，如果它是其中之一，会先等待，以防时区有误。`,
  'order.cancelled': ({ ms, extensions }) =>
    `订单已超时取消，${extensions > 0 ? `曾延长 ${extensions} 次，距最后的` : '距'}截止时间 ${duration(ms)}。`,
  'order.paid': '订单已支付，不会再被取消。',
  'order.reopened': '之后商城重新打开了它，现已支付。',
  'order.not-unpaid': ({ knowsPaid, kept }) =>
    `订单${knowsPaid ? '' : '已支付或'}已关闭。没有它的取消记录，但记录只保留 ${duration(kept)}。`,
  'order.paid-late': '订单在取消之后又被支付。',
  'order.late-payment': ({ fate }) => FATES[fate],
  'order.waits': ({ step }) => `正在等待步骤 ${step}。`,
  'order.retries': ({ step }) => `步骤 ${step} 正在等待重试。最近一次：`,
  'order.dead': ({ step, letter }) => `步骤 ${step} 已成为死信 ${letter}：`,
  'order.ignored': ({ step }) => `步骤 ${step} 已被手动忽略。`,
  'order.letter-closes': ({ letter }) => `死信 ${letter} 已无需处理，会自动关闭。`,
  'order.paused': ({ step, by }) => `${step === undefined ? '全部步骤' : `步骤 ${step} `}${PAUSED_BY[by]}。`,
  'order.no-worker': '没有 worker 在运行。',

  'story.first-deadline': '最初的截止时间',
  'story.extended': '已延长至',
  'story.taken-back': '已撤销延长，原延长至',
  'story.not-sent': ({ step }) => `提醒 ${step} 未发送：`,
  'story.deadline': '截止时间',
  'story.found': ({ by }) => `发现到期：${ORDER.triggers[by]}`,
  'story.found-paid': '发现取消后又被支付',
  'story.found-unpaid': '发现取消后又变回未支付',
  'story.cancelled': '已取消',
  'story.gave': ({ step, amount, row }) => `${step} 向 ${row} 退回 ${amount}`,
  'story.missed': ({ step, amount, row }) => `${step} 未能退回 ${amount}：找不到 ${row} 这一行`,
  'story.gave-nothing': ({ step }) => `${step} 没有需要退回的内容`,
  'story.ran': ({ step }) => `${step} 已在同一事务中执行，不按订单统计行数`,
  'story.unrecorded': ({ steps }) => `取消它的旧版本没有记录 ${steps.join('、')}`,
  'story.ended': '已结束：',
  'story.next-attempt': ({ step }) => `下次尝试 ${step}`,
  'story.to-come': ({ steps }) => `尚待执行：${steps.join('、')}`,
  'story.unapproved': ({ steps }) => `批准后才会执行：${steps.join('、')}`,
  'story.given-up': ({ steps }) => `不再执行：${steps.join('、')}`,
};
