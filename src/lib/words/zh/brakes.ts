import { number } from '../../wording.ts';
import type * as en from '../en/brakes.ts';
import { duration } from './quantities.ts';

const ZONE = '请检查 `orders.timezone` 和超时时长。`order-timeout doctor` 会给出建议的时区。';

export const EVIDENCE: typeof en.EVIDENCE = {
  'new orders look old': ({ by }) => `新订单一出现就像是 ${duration(by)}之前下的。这通常说明 orders.timezone 配错了。`,
  'new orders are overdue': ({ by }) => `新订单一出现就已逾期 ${duration(by)}。这通常说明 orders.timezone 配错了。`,
  'an edit moves the deadline': ({ column, order }) =>
    `每次更新时数据库都会改写 ${column}，因此只要修改订单 ${order}，它的截止时间就会提前。请去掉该列的 ON UPDATE，或修改给它赋值的触发器。`,
  'no target has a row': ({ step, table, key }) =>
    `${step} 至今没有为任何订单在 ${table} 中找到对应的行，所以什么也退不回的订单先等着。请检查它的目标是否对应 ${key}。`,
  'a procedure commits': ({ order }) =>
    `存储过程中途结束了订单 ${order} 的事务。请检查该订单，去掉 COMMIT 或 ROLLBACK，然后恢复。`,
  'a table has no transactions': ({ order }) =>
    `取消订单 ${order} 时，触发器或存储程序写入了不支持事务的表。请把它转换为 InnoDB，然后恢复。`,
  'database may be a copy': ({ was, is }) =>
    `worker 原先在 ${was} 访问这个数据库，${is} 上的可能是另一个。如果它是副本，请保持暂停；如果商城已经迁移，请恢复。`,
  'no unix time': ({ name, value }) => `最新订单的 ${name} 是 ${value}，不是 unix 时间。它必须是一个时间点。`,
  'wrong time unit': ({ name, value, unit }) =>
    `最新订单的 ${name} 是 ${value}，单位不对。请设置 orders.timeUnit: ${unit}`,
};

export const DOUBTS: typeof en.DOUBTS = {
  'key-gap': ({ gap, count }) => ({
    title: `超时键比订单的截止时间${gap > 0 ? '晚' : '早'} ${duration(Math.abs(gap))}过期`,
    detail: `见于最近的 ${number(count)} 个订单。截止时间和超时键都过期之后，订单才会取消。`,
    advice: ZONE,
  }),
  'orders-look-old': ({ by, count }) => ({
    title: `新订单看起来比实际早了 ${duration(by)}`,
    detail: `为防时区配错，${number(count)} 个订单会推迟取消。其余订单照常取消。`,
    advice: `如果刚导入过旧订单，这条提示会自行消失。${ZONE}`,
  }),
  'orders-look-early': ({ by }) => ({
    title: `新订单的下单时间在 ${duration(by)}之后`,
    detail: '它们的取消也会晚这么久。',
    advice: ZONE,
  }),
  'missing-targets': ({ step, table, missing, targets }) => ({
    title: `${step} 的大部分目标找不到对应的行`,
    detail: `最近订单的 ${number(targets)} 个目标中，有 ${number(missing)} 个在 ${table} 中没有对应的行，什么也不会退回。`,
    advice: '请检查该步骤的 `key`。如果这些商品不记库存，请在 `from` 中排除它们。',
  }),
  'unreadable-time': {
    title: '最近的订单都没有合理的截止时间',
    detail: '这些订单不会被取消。',
    advice: '请修正配置，然后重启 worker。',
  },
};
