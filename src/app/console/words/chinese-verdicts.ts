/** Problems and an order's summary, from the same facts as the English. What a server answered is quoted as it is. */

import { EVERYTHING } from '../../../db/journal/pauses.ts';
import { SECOND } from '../../../lib/time/units.ts';
import { duration, orders } from '../../../lib/words/zh/quantities.ts';
import type { Queue } from '../../../observe/alerts/texts.ts';
import type { Problem, Trouble } from '../../../observe/problems.ts';
import type { EntryView, Explanation, Verdict } from '../../../ops/explain.ts';
import { translate } from './chinese-sentences.ts';

export function problem({ trouble }: Problem): { title: string; detail: string } {
  const { title, detail } = worded(trouble);
  return { title: translate(title), detail: translate(detail) };
}

function backlog({ count, endsIn }: Queue): string {
  return `积压 ${orders(count)}，${endsIn === null ? '数量没有减少' : `按当前速度约 ${duration(Math.max(endsIn, SECOND))}后处理完`}。`;
}

function worded(trouble: Trouble): { title: string; detail: string } {
  switch (trouble.kind) {
    case 'lost-workers':
      return {
        title: `${trouble.workers.length} 个 worker 未正常停止就已失联：${trouble.workers.slice(0, 5).join('、')}`,
        detail: `最近 5 分钟内被杀死、崩溃或断网。${trouble.running > 0 ? '其余 worker 已接手，' : ''}不会丢失订单。`,
      };
    case 'mixed-workers':
      return {
        title: '各 worker 的版本或配置不同',
        detail: `订单按接手它的 worker 的配置处理：${trouble.kinds.join('、')}。`,
      };
    case 'step-behind':
      return { title: `${trouble.step} 落后 ${duration(trouble.oldest)}`, detail: `${orders(trouble.count)}在等待。` };
    case 'robot':
      return { title: `告警无法送达 ${trouble.robot}`, detail: `会持续重试一天。${trouble.reason}` };
    case 'late-payments':
      return {
        title: `${orders(trouble.count)}在取消之后又被支付`,
        detail: `买家已付款，但库存已经退回。${trouble.unsure ? '其中有的可能被商城重新打开过。' : ''}`,
      };
    case 'backlog':
      return { title: `取消进度落后 ${duration(trouble.oldest)}`, detail: backlog(trouble) };
    case 'before-adoption':
      return {
        title: `首次启动前的 ${orders(trouble.count)}未支付，不会自动取消`,
        detail: '在你执行回补之前，它们一直占用库存。',
      };
    case 'ignored':
      return {
        title: `${orders(trouble.count)}的死信已被忽略，订单仍未支付`,
        detail: '在商城关闭它们或重设时间之前，它们一直占用库存。',
      };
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
      const waiting = `${trouble.stopsCancelling ? '取消已停止。' : ''}${orders(trouble.waiting)}在等待。`;
      if (trouble.by === 'brake') return { title: `${trouble.step} 已被保护性暂停`, detail: waiting + trouble.reason };
      if (trouble.by === 'breaker') return { title: `${trouble.step} 已熔断`, detail: waiting + trouble.reason };
      return { title: `${trouble.step === EVERYTHING ? '全部步骤' : `${trouble.step} `}已被手动暂停`, detail: waiting };
    }
    case 'dead-letters':
      return {
        title: `${trouble.step} 有${trouble.class === 'unknown' ? '待核查的' : ''}死信：${trouble.reason}`,
        detail: `目前共 ${orders(trouble.count)}。${trouble.cancelled ? '' : '它们仍未支付，并占用库存。'}`,
      };
    case 'many-letters':
      return { title: `${trouble.step} 的死信正在堆积`, detail: `目前共 ${orders(trouble.count)}。` };
    case 'overdue':
      return {
        title: '有未支付订单逾期过久，仍未取消',
        detail: `共 ${orders(trouble.count)}，最久的已逾期 ${duration(trouble.oldest)}。${trouble.queue ? backlog(trouble.queue) : ''}`,
      };
    case 'compensation':
      return {
        title: `${trouble.step} 持续失败：${trouble.reason}`,
        detail: `${orders(trouble.count)}正在重试。`,
      };
  }
}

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
  if (state === 'dead') return `步骤 ${step} 已成为死信 ${id}：${translate(error ?? '')}`;
  if (state === 'unresolved') return '尚未有人处理。';
  if (state === 'ignored') return `步骤 ${step} 已被忽略。`;
  return state === 'open' || state === 'compensating' ? `步骤 ${step} 尚未完成。${translate(error ?? '')}` : '';
}
