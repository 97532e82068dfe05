/**
 * The journal keeps the worker's own sentences in English, for all readers. These are the Chinese for them, longest
 * first. What a server or a service has answered is in none of them, and so stays as it is.
 */

/** `…` stands for a name or a figure, which `$1` and so on carry over. `^` ties a phrase to the start, and `$` to the end. */
const SENTENCES: Record<string, string> = {
  // Dead letters
  'The order matches both orders.unpaid and orders.paid. Put it right in the shop, then replay this letter.':
    '订单同时符合 orders.unpaid 和 orders.paid。请在商城里更正，再重放这条死信。',
  'The order was cancelled before and is unpaid again with the same time, so its stock may not have been taken again. If it was, give the order a new time. If not, cancel it in the shop. Then replay this letter.':
    '订单曾被取消，现在又以原来的时间变回未支付，库存可能没有重新扣减。如已扣减，请给订单设置新的时间；否则请在商城里取消它。然后重放这条死信。',
  'The order has been paid since it was cancelled. Resolve that late payment: as refunded, and this step runs; or as honoured, and it is dropped.':
    '订单在取消之后被支付。标记为“已退款”，此步骤会继续；标记为“已履约”，此步骤不再执行。',
  'The order was cancelled and is paid now, and its time cannot show whether the shop reopened it in between. If it did, ignore this letter. If the payment came late, replay it.':
    '订单曾被取消，现已支付，无法从时间判断商城是否重新打开过它。如果是，请忽略这条死信；如果是迟到的支付，请重放。',
  'A call to the shop had no clear answer, and the order has been cancelled since. If that call did it, replay this letter to run the follow-ups. If the buyer or staff did, ignore it.':
    '对商城的调用没有明确答复，之后订单已被取消。如果是这次调用取消的，请重放以执行后续步骤；如果是买家或员工取消的，请忽略。',
  'A channel has said that the order is paid, and the configuration no longer has a channel with its `when`. Put that back and replay this letter, or settle the order in the shop.':
    '某个支付渠道曾答复订单已支付，但配置里已没有该渠道。请恢复它并重放，或在商城里处理订单。',
  'No running worker has a step of this name. Put the step back and replay, or ignore the letter.':
    '运行中的 worker 都没有这个步骤。请恢复该步骤并重放，或忽略这条死信。',
  'The shop answered with success, but the order does not match orders.cancelled.':
    '商城答复成功，但订单不符合 orders.cancelled。',
  'The order matches orders.… after orders.cancel, so it was rolled back. Have orders.cancel change what that tests.':
    '执行 orders.cancel 之后订单仍符合 orders.$1，已回滚。请让 orders.cancel 修改它所判断的字段。',
  'Several rows have this id. orders.id must be unique.': '多行数据使用了这个 ID。orders.id 必须唯一。',
  'A target matches several rows of …, and each would get the whole amount.':
    '一个目标对应 $1 的多行，每行都会得到全部数量。',
  '… of … changed by …, and … gives it …. … gives it back too, so remove the one or the other.':
    '$2 的 $1 变化了 $3，而 $4 只退回 $5。$6 也在退回，请去掉其中之一。',
  'The query returned a row with order_id …, which was not among :ids.':
    '查询返回了 order_id 为 $1 的行，它不在 :ids 之中。',
  "The order's fields or items are over 1 MB, which is the limit.": '订单的 fields 或 items 超过了 1 MB 的上限。',
  'The order has over … rows at this step, which is the limit.': '订单在此步骤的数据超过了 $1 行的上限。',
  'The amount … is not a number.': '数量 $1 不是数字。',
  "The answer's state must be one of …. It was: ": '答复中的 state 必须是 $1 之一，实际为：',
  '. After … the shop still says unpaid, and the stock is still held.': '。$1 之后商城仍显示未支付，库存仍被占用。',
  'The channel says that the order is paid': '支付渠道答复订单已支付',
  'The channel says that a payment is in progress': '支付渠道答复正在支付',
  'No answer within … s': '$1 秒内没有响应',
  'No answer within ': '未在限时内响应：',
  'The worker is stopping': 'worker 正在停止',
  '^…, amount …: ': '$1，数量 $2：',
  // Their reasons
  'both unpaid and paid$': '既未支付又已支付',
  'reopened with its old time$': '以原来的时间重新打开',
  'reopened or paid late$': '重新打开或迟到支付',
  'cancelled by whom$': '不知由谁取消',
  'paid since$': '取消后被支付',
  'paid at a channel that is gone$': '在已移除的渠道支付',
  'paid at the channel$': '渠道显示已支付',
  'payment in progress$': '正在支付',
  'answer has no state$': '答复缺少状态',
  'step is not configured$': '步骤未配置',
  'still unpaid after the call$': '调用后仍未支付',
  'still unpaid after cancel$': '取消后仍是未支付',
  'paid after cancel$': '取消后变成已支付',
  'id is not unique$': '订单 ID 不唯一',
  'key is not unique$': '目标键不唯一',
  'given back twice$': '重复退回',
  'row of another order$': '返回了其他订单的行',
  'too large$': '数据过大',
  'too many rows$': '行数过多',
  'bad amount$': '数量无效',
  'Redis refused the key$': 'Redis 拒绝了该键',
  'no answer yet$': '迟迟没有响应',
  'time-out$': '响应超时',
  'duplicate key$': '键重复',
  'SQL error ': 'SQL 错误 ',
  // Pauses
  'It failed for … orders in a row. The last: ': '连续 $1 个订单失败。最近一次：',
  'It has … new dead letters. The last: ': '新增 $1 条死信。最近一次：',
  "Timeout keys end … after their orders' deadlines, seen on … recent order….":
    '超时键比订单的截止时间晚 $1 过期，见于最近的 $2 个订单。',
  'Timeout keys end long after the deadlines of their orders.': '超时键远晚于订单的截止时间过期。',
  'New orders keep appearing … overdue. Check orders.timezone and the timeout.':
    '新订单一出现就已逾期 $1。请检查 orders.timezone 和超时时长。',
  '… finds no row of … for … of the … target… of recent orders. Check that they name its ….':
    '最近订单的 $4 个目标中，$1 有 $3 个在 $2 里找不到对应行。请确认目标是它的 $6。',
  'A procedure ended the transaction of order … halfway. Check that order, take out the COMMIT or ROLLBACK, and resume.':
    '存储过程中途结束了订单 $1 的事务。请检查该订单，去掉其中的 COMMIT 或 ROLLBACK，再恢复。',
  'Cancelling order … wrote to a table without transactions, through a trigger or a routine. Convert it to InnoDB, and resume.':
    '取消订单 $1 时，触发器或存储程序写入了不支持事务的表。请把它转为 InnoDB，再恢复。',
  'This database was at …, and is at … on another server now. If it is a copy, leave it so. If the shop has moved, resume.':
    '此数据库原在 $1，现在位于另一台服务器 $2。如果它是副本，请保持暂停；如果商城已迁移，请恢复。',
  'orders.unpaid or a rule fails on these orders, and only on them: ': 'orders.unpaid 或某条规则仅在这些订单上出错：',
  'MySQL stopped answering': 'MySQL 停止了响应',
  // An order's story
  '^cancelled by the shop$': '已由商城取消',
  '^cancelled$': '已取消',
  '^returned$': '函数已返回',
  '^closed$': '交易已关闭',
  '^not_found$': '没有这笔交易',
  '^processing$': '正在支付',
  '^paid$': '已支付',
  '^it is paid$': '订单已支付',
  '^it is no longer paid$': '订单已不是已支付状态',
  '^it is no longer unpaid$': '订单已不是未支付状态',
  '^it has no deadline$': '订单没有截止时间',
  '^its deadline has moved$': '截止时间已改变',
  '^there is no such order$': '没有这个订单',
  '^another entry answers for it$': '已由另一条记录处理',
  '^it is in the journal already$': '已有记录在处理它',
  '^the shop has reopened it$': '商城已重新打开它',
  '^its late payment was honoured$': '迟到的支付已履约',
  '^resolved as refunded$': '已标记为已退款',
  '^resolved as honoured$': '已标记为已履约',
  ' has no row ': ' 没有这一行：',
  "; left alone, being gone or somebody else's: ": '；已不存在或属于他人，未改动：',
  '^… on … keys': '对 $2 个键执行 $1',
  '^… on 1 key': '对 1 个键执行 $1',
  // Actions
  'Order … is not waiting for payment, so its time cannot be changed.': '订单 $1 不在等待支付，无法更改时限。',
  'Order … is being cancelled or changed right now. Look again in a moment.': '订单 $1 正在被取消或修改，请稍后再看。',
  'A step is running for order … right now. Look again in a moment.': '订单 $1 有步骤正在执行，请稍后再看。',
  'Order … has no open late payment.': '订单 $1 没有待处理的迟到支付。',
  '^order … as refunded$': '订单 $1：已退款',
  '^order … as honoured$': '订单 $1：已履约',
  '^order … by …$': '订单 $1：$2',
  '^orders … and … more at …$': '订单 $1 及另外 $2 个，步骤 $3',
  '^orders … at …$': '订单 $1，步骤 $2',
  '^order … at …$': '订单 $1，步骤 $2',
  '^… order… due since …$': '$3 之后到期的 $1 个订单',
  '^… orders$': '$1 个订单',
  '^everything': '全部步骤',
  '^page (': '页面 (',
  '^command (': '命令 (',
};

const PATTERNS = Object.entries(SENTENCES).map(([english, chinese]) => {
  const literal = english.replace(/[.*+?()[\]{}|\\]/g, '\\$&');
  // A name is short, and holds no end of a Chinese sentence. That also keeps a long answer from taking long.
  return [
    new RegExp(literal.replaceAll('…', '([^。：\\n]{0,200}?)').replace(/\?\)\\\.$/, '?)\\.(?!\\S)'), 'g'),
    chinese,
    english.split(/[…^$]/),
  ] as const;
});

export function translate(text: string): string {
  return PATTERNS.reduce(
    (done, [pattern, chinese, pieces]) =>
      pieces.every((piece) => done.includes(piece)) ? done.replace(pattern, chinese) : done,
    text,
  );
}
