/** An order's summary, from the same facts as the English. */
import type { EntryView, Explanation, Verdict } from '../../../ops/explain.ts';

const SUMMARIES: Record<Verdict, string> = {
  'invalid-id': '这不是有效的订单号：它与订单号字段的类型不符。',
  ambiguous: '有多个订单与之相符，请选择一个。',
  missing: '现在没有这个订单。',
  cancelled: '订单已超时取消。',
  'paid-late': '订单在取消之后又被支付。',
  paid: '订单已支付，不会再被取消。',
  'not-unpaid': '订单已不是未支付状态：已支付或已关闭。日志里没有它的取消记录，但记录只保留一段时间。',
  'no-deadline': '订单没有截止时间，永远不会被取消：时间字段为空，或没有适用的超时规则。',
  'not-due': '订单还没有到截止时间。',
  'dead-letter': '订单未能取消，仍未支付并占用库存。',
  suspect: '订单已到期，但需要人工核查，将成为死信：它同时符合未支付和已支付，或取消后又以原来的时间重新打开。',
  ignored: '这次取消已被手动忽略，订单保持未支付，并占用库存。',
  paused: '订单已到期，但取消已暂停。',
  waiting: '订单已到期，正在等待处理。',
  'key-live': '订单已过截止时间，但超时键还没有过期，worker 会等到键过期。',
  'before-adoption': '订单在 worker 接管之前就已到期，需用 order-timeout backfill 处理。',
  'no-worker': '订单已到期，但没有 worker 在运行。',
  due: '订单已到期，将依次取消，除非商城正锁着它或它的库存。',
};

export function summary({ verdict, entries }: Explanation): string {
  const last = entries.findLast(({ kind }) => kind !== 'extension');
  const paidSince = verdict === 'paid' && entries.some(({ cancelledAt }) => cancelledAt !== null);
  return (paidSince ? '订单曾被取消，现已支付。' : SUMMARIES[verdict]) + (last ? unfinished(last) : '');
}

function unfinished({ id, state, step, error }: EntryView): string {
  if (state === 'dead') return `步骤 ${step} 已成为死信 ${id}：${error ?? ''}`;
  if (state === 'unresolved') return '尚未有人处理。';
  if (state === 'ignored') return `步骤 ${step} 已被忽略。`;
  return state === 'open' || state === 'compensating' ? `步骤 ${step} 尚未完成。${error ?? ''}` : '';
}
