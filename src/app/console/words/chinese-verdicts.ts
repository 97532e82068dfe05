/** Problems and an order's summary, from the same facts as the English. What a server answered is quoted as it is. */

import { EVERYTHING } from '../../../db/journal/pauses.ts';
import type { Problem } from '../../../observe/problems.ts';
import type { EntryView, Explanation, Verdict } from '../../../ops/explain.ts';
import { number, roughDuration } from './quantities.ts';

export const duration = (ms: number): string => roughDuration(ms, ['天', '小时', '分钟', '秒', '毫秒']);
export const orders = (count: number): string => `${number(count)} 个订单`;

export function problem({ trouble }: Problem): { title: string; detail: string } {
  switch (trouble.kind) {
    case 'no-worker':
      return { title: '没有 worker 在运行', detail: '当前不会取消任何订单。期间到期的订单会在 worker 启动后取消。' };
    case 'outage':
      if (trouble.server === 'worker')
        return { title: 'worker 自身出现了程序错误', detail: `受影响的订单正在等待。${trouble.message}` };
      return trouble.server === 'mysql'
        ? { title: '故障：MySQL 无法正常工作', detail: `受影响的订单正在等待，恢复后自动继续。${trouble.message}` }
        : {
            title: '故障：Redis 无法正常工作',
            detail: `订单照常取消，必要时只通过 MySQL。需要该 Redis 的步骤会等待。${trouble.message}`,
          };
    case 'key-gap':
      return {
        title: `超时键比订单的截止时间早 ${duration(-trouble.gap)}过期`,
        detail: `见于最近的 ${orders(trouble.keys)}。请检查 orders.timezone 和超时时长。订单按截止时间取消，可能偏晚。`,
      };
    case 'paused': {
      const waiting = `${orders(trouble.waiting)}在等待。`;
      if (trouble.by === 'brake') return { title: `${trouble.step} 已被保护性暂停`, detail: waiting + trouble.reason };
      if (trouble.by === 'breaker') return { title: `${trouble.step} 已熔断`, detail: waiting + trouble.reason };
      return { title: `${trouble.step === EVERYTHING ? '全部步骤' : `${trouble.step} `}已被手动暂停`, detail: waiting };
    }
    case 'dead-letters':
      return {
        title: `${trouble.step} 有${trouble.class === 'unknown' ? '待核查的' : ''}死信：${trouble.reason}`,
        detail: `目前共 ${orders(trouble.count)}。`,
      };
    case 'many-letters':
      return { title: `${trouble.step} 的死信正在堆积`, detail: `目前共 ${orders(trouble.count)}。` };
    case 'overdue':
      return {
        title: '有未支付订单逾期过久，仍未取消',
        detail: `共 ${orders(trouble.count)}，最久的已逾期 ${duration(trouble.oldest)}。`,
      };
    case 'compensation':
      return {
        title: `${trouble.step} 快速重试后仍然失败`,
        detail: `${orders(trouble.count)}将放慢节奏继续重试。最近一次：${trouble.reason}`,
      };
  }
}

const SUMMARIES: Record<Verdict, string> = {
  'invalid-id': '这不是有效的订单号：它与订单号字段的类型不符。',
  missing: '没有这个订单。',
  cancelled: '订单已超时取消。',
  'paid-late': '订单在取消之后又被支付。',
  paid: '订单已支付，不会再被取消。',
  'not-unpaid': '订单不符合 orders.unpaid：已支付，或已由商城关闭。worker 没有取消它。',
  'no-deadline': '订单没有截止时间，永远不会被取消：时间字段为空，或没有适用的超时规则。',
  'not-due': '订单还没有到截止时间。',
  'dead-letter': '订单未能取消，仍占用库存。',
  suspect: '订单已到期，但需要人工核查，将成为死信：它同时符合未支付和已支付，或取消后又以原来的时间重新打开。',
  ignored: '这次取消已被手动忽略，订单保持未支付。',
  paused: '订单已到期，但取消已暂停。',
  waiting: '订单已到期，正在等待处理。',
  'key-live': '订单已过截止时间，但超时键还没有过期，worker 会等到键过期。',
  'before-adoption': '订单在 worker 接管之前就已到期，需用 order-timeout backfill 处理。',
  'no-worker': '订单已到期，但没有 worker 在运行。',
  due: '订单已到期，最迟在下次扫描时取消，除非商城正锁着它或它的库存。',
};

export function summary({ verdict, entries }: Explanation): string {
  const last = entries.at(-1);
  const paidSince = verdict === 'paid' && entries.some(({ cancelledAt }) => cancelledAt !== null);
  return (paidSince ? '订单曾被取消，现已支付。' : SUMMARIES[verdict]) + (last ? unfinished(last) : '');
}

function unfinished({ id, state, step, error }: EntryView): string {
  if (state === 'dead') return `步骤 ${step} 已成为死信 #${id}：${error}`;
  if (state === 'ignored') return `步骤 ${step} 已被忽略。`;
  return state === 'open' || state === 'compensating' ? `步骤 ${step} 尚未完成。${error ?? ''}` : '';
}
