import type * as en from '../en/failures.ts';
import { duration } from './quantities.ts';

export const FAILURES: typeof en.FAILURES = {
  'both unpaid and paid': '订单同时符合 orders.unpaid 和 orders.paid。请在商城里更正，再重放这条死信。',
  'reopened with its old time':
    '订单曾被取消，现在又以原来的时间变回未支付，库存可能没有重新扣减。如已扣减，请给订单设置新的时间；否则请在商城里取消它。然后重放这条死信。',
  'paid since': '订单在取消之后被支付。标记为“已退款”，此步骤会继续；标记为“已履约”，此步骤不再执行。',
  'cancelled by whom':
    '对商城的调用没有明确答复，之后订单已被取消。如果是这次调用取消的，请重放以执行后续步骤；如果是买家或员工取消的，请忽略。',
  'still unpaid after the call': '商城答复成功，但订单不符合 orders.cancelled。',
  'paid at the channel': '支付渠道答复订单已支付。',
  'payment in progress': '支付渠道答复正在支付。',
  'paid at a channel that is gone':
    '某个支付渠道曾答复订单已支付，但配置里已没有该渠道。请恢复它并重放，或在商城里处理订单。',
  'answer has no state': ({ states }) => `答复中的 state 必须是 ${states.join('、')} 之一，实际为：`,
  'channel never settled': ({ ms }) => `${duration(ms)}之后，商城当时仍显示未支付。最近一次：`,
  'step is not configured': '运行中的 worker 都没有这个步骤。请恢复该步骤并重放，或忽略这条死信。',
  'still unpaid after cancel':
    '执行 orders.cancel 之后订单仍符合 orders.unpaid，已回滚。请让 orders.cancel 修改它所判断的字段。',
  'paid after cancel': '执行 orders.cancel 之后订单符合 orders.paid，已回滚。请让 orders.cancel 修改它所判断的字段。',
  'id is not unique': '多行数据使用了这个 ID。orders.id 必须唯一。',
  'key is not unique': ({ table }) => `一个目标对应 ${table} 的多行，每行都会得到全部数量。`,
  'target refused': ({ row, amount }) => `${row}，数量 ${amount}：`,
  'row of another order': ({ orderId }) => `查询返回了 order_id 为 ${orderId} 的行，它不在 :ids 之中。`,
  'too large': '订单的 fields 或 items 超过了 1 MB 的上限。',
  'too many rows': ({ limit }) => `订单在此步骤的数据超过了 ${limit} 行的上限。`,
  'bad amount': ({ amount }) => `数量 ${JSON.stringify(amount)} 不是数字。`,
  'time-out': ({ ms }) => `${duration(ms)}内没有响应`,
  'reopened or paid late':
    '订单取消之后又被支付，但无法确定商城没有重新打开它或已经发货。如果确属迟到的支付，请批准执行。',
  'order is gone': '取消时没有记录下该步骤的数据，而订单此后已被删除。请手动退回它占用的资源，然后忽略这条死信。',
  'packet too large': '该订单的一条语句超过了服务器的 max_allowed_packet。请调大该值。',
  'given back twice': ({ rivals }) =>
    `${rivals[0] ? `${rivals.join(' 或 ')} ` : '某个触发器'}也在退回，请去掉其中之一：`,
  stopping: 'worker 正在停止',

  'no reply': '支付渠道没有给出可读的应答。',
  'reply is not signed': '应答没有支付渠道的有效签名，不予采信。请确认配置的是渠道当前的公钥。',
  'reply is too old': '应答的时间相差超过 5 分钟，不予采信。请检查 worker 的时钟。',
  'reply about another trade': '应答针对的是另一笔交易，不予采信。',
  'unknown trade': '商城记录的交易在支付渠道查不到，它可能仍可支付或已经支付。请检查账号、环境和 `trades`。',
  'trade of another channel': 'Stripe 的交易号以 pi_ 或 cs_ 开头，也只有 Stripe 接受这种交易号。请检查 `trades`。',
  'combined order': '内置渠道不支持微信支付的合单。请用 http 或 run 渠道关单。',
  'no paid trade': '在内置渠道没有找到已支付的交易。订单可能以其他方式支付，或已人工退款。',
  'refund needs a person': 'worker 无法完成这笔退款。请到支付渠道查看买家已收到多少退款，并在那里处理余下部分。',
};

/** The reasons that go with a quotation, and not with a sentence of the worker's own. */
type Label = 'no answer yet' | 'Redis refused the key' | 'duplicate key' | 'deadlock' | 'locked';

const REASONS: Record<keyof typeof FAILURES | Label, string> = {
  'both unpaid and paid': '既未支付又已支付',
  'reopened with its old time': '以原来的时间重新打开',
  'paid since': '取消后被支付',
  'cancelled by whom': '不知由谁取消',
  'still unpaid after the call': '调用后仍未支付',
  'paid at the channel': '渠道显示已支付',
  'payment in progress': '正在支付',
  'paid at a channel that is gone': '在已移除的渠道支付',
  'answer has no state': '答复缺少状态',
  'channel never settled': '渠道迟迟没有结果',
  'step is not configured': '步骤未配置',
  'still unpaid after cancel': '取消后仍是未支付',
  'paid after cancel': '取消后变成已支付',
  'id is not unique': '订单 ID 不唯一',
  'key is not unique': '目标键不唯一',
  'target refused': '目标行拒绝修改',
  'row of another order': '返回了其他订单的行',
  'too large': '数据过大',
  'too many rows': '行数过多',
  'bad amount': '数量无效',
  'no answer yet': '迟迟没有响应',
  'reopened or paid late': '重新打开或迟到支付',
  'Redis refused the key': 'Redis 拒绝了该键',
  'duplicate key': '键重复',
  deadlock: '死锁',
  locked: '行被锁定',
  'time-out': '响应超时',
  'order is gone': '订单已删除',
  'packet too large': '语句过长',
  'given back twice': '重复退回',
  stopping: '正在停止',
  'no reply': '渠道无应答',
  'reply is not signed': '应答验签失败',
  'reply is too old': '应答已过期',
  'reply about another trade': '应答与交易不符',
  'unknown trade': '渠道查不到交易',
  'trade of another channel': '交易不属于该渠道',
  'combined order': '合单',
  'no paid trade': '没有已支付的交易',
  'refund needs a person': '退款需人工处理',
};

/** One that is not the worker's own, such as `HTTP 400` or `ECONNRESET`, stays as it is. */
export function reason(stored: string): string {
  return Object.hasOwn(REASONS, stored)
    ? REASONS[stored as keyof typeof REASONS]
    : stored.replace(/^SQL error /, 'SQL 错误 ');
}
