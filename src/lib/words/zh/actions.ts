import { number } from '../../wording.ts';
import type * as en from '../en/actions.ts';

export const ACTIONS: typeof en.ACTIONS = {
  actions: {
    title: '最近操作',
    none: '暂无操作。',
    names: {
      replay: '重放',
      retry: '重试',
      ignore: '忽略',
      pause: '暂停',
      resume: '恢复',
      backfill: '回补',
      extend: '延长',
      'undo-extend': '撤销延长',
      approve: '批准',
      resolve: '处理',
    },
  },
  confirm: {
    answer: (which) => [
      `重放${which}？`,
      '这表示对每一条的问题都回答“是”，其步骤随即执行，可能退款或退回库存。请确认对所有订单都成立。',
    ],
    replay: (which) => [`重放${which}？`, '每个订单都会先重新检查。如果原因还没有排除，死信会再次出现。'],
    ignore: (which) => [
      `忽略${which}？`,
      '此操作无法撤销。剩余步骤不再执行；尚未取消的订单将保持未支付，并继续占用库存。',
    ],
    pauseAll: ['全部暂停？', '恢复之前，所有 worker 都不再取消订单，也不执行任何步骤。'],
    pause: (step) => [
      `暂停 ${step}？`,
      '恢复之前，所有 worker 都不再执行该步骤。暂停 cancel、SQL 步骤或支付检查，会停止取消订单。',
    ],
    resume: (steps) => [`恢复 ${steps}？`, '等待中的订单会立即开始处理。'],
    retry: (step) => [`立即重试 ${step}？`, '在该步骤等待重试的订单会立即用掉下一次尝试。死信不受影响。'],
    extend: (order) => [`给订单 ${order} 延长多久？`, '从截止时间起算；已过期则从现在起算。商城自己的订单数据不变。'],
    undoExtend: (order) => [
      `撤销订单 ${order} 最近一次延长？`,
      '恢复之前的截止时间。如果已经过期，订单很快就会被取消。',
    ],
    approve: (order) => [
      `执行订单 ${order} 的迟到支付步骤？`,
      '这些步骤可能会给买家退款。只有在商城没有重新打开或发货，也没有人退过款时，才可以批准。',
    ],
    refunded: (order) => [
      `把订单 ${order} 标记为已退款？`,
      '这里只做记录，不会转账。它的迟到支付步骤就此结束，取消的其余步骤继续执行。',
    ],
    honoured: (order) => [
      `把订单 ${order} 标记为已履约？`,
      '这里只做记录，请在商城里重新扣减库存。它剩余的步骤都不再执行。',
    ],
  },
  done: {
    replay: (count) => `已重放 ${number(count)} 条死信，worker 每秒约处理 100 条。`,
    retry: (step, count, paused) =>
      count === 0
        ? `${step} 没有等待重试的订单。`
        : `${step} 的 ${number(count)} 个订单已排入重试，${paused ? '暂停结束后执行。' : 'worker 每秒约处理 100 个。'}`,
    ignore: (count) => `已忽略 ${number(count)} 条死信。`,
    noLetter: '已经没有符合条件的死信。',
    pause: '已在所有 worker 上暂停。',
    pausedAlready: '它已经处于暂停状态。',
    resume: (steps) => `已恢复 ${steps}。`,
    noChange: '没有任何变化。',
    stillPaused: (steps) => `仍在暂停：${steps}。`,
    extend: (order, more) => `订单 ${order} 已延长 ${more}。`,
    undoExtend: (order) => `已撤销订单 ${order} 的延长。`,
    approve: (order) => `订单 ${order} 的迟到支付步骤即将执行。`,
    resolve: (order, as) => `订单 ${order} 已记录为${as}。`,
    failed: 'MySQL 没有响应，操作未能完成。重试之前，请先查看“最近操作”。',
  },
};
