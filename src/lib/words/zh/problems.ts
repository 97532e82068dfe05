import { SECOND } from '../../time/units.ts';
import { number } from '../../wording.ts';
import type * as en from '../en/problems.ts';
import { reason } from './failures.ts';
import { duration, orders } from './quantities.ts';
import { PAUSED_BY } from './story.ts';

const REMEDIES = {
  replay: '先排除原因，再重放死信。',
  resolve: '请逐个查询订单，并标记为“已退款”或“已履约”。',
  answer: '每条死信都需要人工判断，重放即表示肯定。请先在商城里逐个查明。',
  settle: '支付渠道已收到买家的付款。请在商城里逐个补记支付，或先退款再重放死信。',
};

const LATE_NEXT = {
  decide: () => '商城可能重新打开过它们，需要你判断',
  approve: (steps: string) => `其中有的在等待人工确认后执行 ${steps}`,
  wait: (steps: string) => `正在执行 ${steps}`,
  resolve: () => '请退款，或重新扣减库存',
};

const named = (count: number, orderIds: string[]): string =>
  `${orderIds.join('、')}${count > orderIds.length ? ' 等' : ''}`;

function aboutQueue(queue: en.Queue): Omit<en.Account, 'title'> {
  const size = `积压 ${orders(queue.count)}。`;
  const end =
    queue.endsIn === null ? '数量没有减少。' : `按当前速度约 ${duration(Math.max(queue.endsIn, SECOND))}后处理完。`;
  switch (queue.cause) {
    case 'locked':
      return {
        detail: `${size}商城锁住了它们需要的行：${queue.rows.join('、')}。`,
        advice: '这些行一释放，订单就会取消。如果不是下单高峰，请找出持有锁的事务。',
      };
    case 'calls':
      return {
        detail: `${size}它们在排队调用 ${queue.callee}，每次 ${queue.calls} 个。${end}`,
        advice: `请查明 ${queue.callee} 为何缓慢，或调高 \`limits.calls\`。`,
      };
    case 'limit':
      return {
        detail: size + end,
        advice: `如果太慢，请调高 \`limits.ordersPerSecond\`，现为 ${queue.ordersPerSecond}。`,
      };
    case 'database':
      return {
        detail: size + end,
        advice: '取消速度取决于 MySQL。如果太慢，请查看它的负载，并运行 `order-timeout doctor`。',
      };
  }
}

export const PROBLEMS: typeof en.PROBLEMS = {
  'no-worker': {
    title: '没有 worker 在运行',
    detail: '当前不会取消任何订单。期间到期的订单会在 worker 启动后取消。',
    advice: '用 `order-timeout worker` 启动一个。',
  },
  'lost-workers': ({ lost, names, running }) => ({
    title: `${lost} 个 worker 未正常停止就已失联：${names.join('、')}`,
    detail: `最近 5 分钟内被杀死、崩溃或断网。${running > 0 ? '其余 worker 已接手，' : ''}不会丢失订单。`,
    advice: '请查看它的日志、内存限制和部署时的停止方式。此提示五分钟后自动消失。',
  }),
  'mixed-workers': ({ kinds }) => ({
    title: '各 worker 的版本或配置不同',
    detail: `订单按接手它的 worker 的配置处理：${kinds.join('、')}。`,
    advice: '发布期间属正常现象。否则请重启落后的 worker。',
  }),
  robot: ({ robot }) => ({
    title: `告警无法送达 ${robot}`,
    detail: '会持续重试一天。',
    advice: '请检查机器人的地址和密钥，然后运行 `order-timeout doctor --send-alert`。',
  }),
  'mysql-outage': {
    title: '故障：MySQL 无法正常工作',
    detail: '受影响的订单正在等待，恢复后自动继续。',
    advice: '请检查该服务，或运行 `order-timeout doctor`。',
  },
  'redis-outage': {
    title: '故障：Redis 无法正常工作',
    detail: '订单照常取消，必要时只通过 MySQL。需要该 Redis 的步骤会等待。',
    advice: '请检查该服务，或运行 `order-timeout doctor`。恢复后会自动继续。',
  },
  bug: {
    title: 'worker 自身出现了程序错误',
    detail: '受影响的订单正在等待，恢复后自动继续。',
    advice: '请附上日志里的调用栈，报告这个问题。',
  },
  'stray-error': (stray) => ({
    title: `有错误未被处理，很可能出自 run 模块：${stray.reason}`,
    detail: '工作照常进行。',
    advice: '请在模块里 await 或 catch 每一个 promise。',
  }),

  paused: (pause) => ({
    title: `${pause.everything ? '全部步骤' : `${pause.subject} `}${PAUSED_BY[pause.by]}`,
    detail: `${pause.stopsCancelling ? '取消已停止。' : ''}${orders(pause.count)}在等待。`,
    advice: {
      operator: '准备好后再恢复，暂停期间不会丢失任何订单。',
      breaker: '请修复它调用的服务。探测成功后会自动恢复。',
      brake: '请运行 `order-timeout doctor` 并修正配置。如果确认配置无误，可以手动恢复。',
    }[pause.by],
  }),
  failing: (failing) => ({
    title: `${failing.subject} 持续失败：${reason(failing.reason)}`,
    detail: `${orders(failing.count)}正在重试：${named(failing.count, failing.orderIds)}。`,
    advice: `请检查它调用的服务。重试用尽后转为死信。修复之后，\`${failing.retry}\` 可以立即重试。`,
  }),
  recovered: (waiting) => ({
    title: `${waiting.subject} 已恢复，${orders(waiting.count)}在等待重试`,
    detail: `这些订单失败之后，已有调用成功：${named(waiting.count, waiting.orderIds)}。最近一次失败：${reason(waiting.reason)}`,
    advice: `到时间后会自动重试。\`${waiting.retry}\` 可以立即重试。`,
  }),
  'step-behind': ({ step, count, oldest }) => ({
    title: `${step} 落后 ${duration(oldest)}`,
    detail: `${orders(count)}在等待。调用太慢，跟不上订单的速度。`,
    advice: '请检查它调用的服务，或调高 `limits.calls`。',
  }),
  'dead-letters': (letters) => ({
    title: `${letters.step} 有${letters.class === 'unknown' ? '待核查的' : ''}死信：${reason(letters.reason)}`,
    detail: `目前共 ${orders(letters.count)}。${letters.unpaid ? '它们仍未支付，并占用库存。' : ''}`,
    advice: REMEDIES[letters.remedy],
  }),
  'many-letters': ({ step, count }) => ({
    title: `${step} 的死信正在堆积`,
    detail: `目前共 ${orders(count)}。`,
    advice: '请从最大的一组开始处理。',
  }),
  'late-payments': ({ count, orderIds, steps, stuck, next }) => ({
    title: `${orders(count)}在取消之后又被支付`,
    detail: `${LATE_NEXT[next](steps.join('、'))}。订单：${named(count, orderIds)}`,
    advice: stuck
      ? '请逐个查询。需要退款的，请批准或重放它的死信，不要再手动退款。'
      : '请逐个查询，了解该怎么做。步骤正在处理的订单，不要再手动退款。',
  }),
  refunded: ({ count, orderIds }) => ({
    title: `已退款，请勿发货：${orders(count)}在商城里仍显示已支付`,
    detail: `款项已退还买家。订单：${named(count, orderIds)}`,
    advice: '请在商城里关闭它们，不要再次退回库存。之后此问题会自动消除。',
  }),

  backlog: (queue) => ({ title: `取消进度落后 ${duration(queue.oldest)}`, ...aboutQueue(queue) }),
  overdue: ({ count, oldest, after, queue }) => ({
    title: `有未支付订单逾期超过 ${duration(after)}，仍未取消`,
    detail: `共 ${orders(count)}，最久的已逾期 ${duration(oldest)}。${queue ? aboutQueue(queue).detail : ''}`,
    advice: queue
      ? aboutQueue(queue).advice
      : '请先处理其他问题。如果没有，`order-timeout explain <订单>` 会说明订单为何没有取消。',
  }),
  'before-adoption': ({ count }) => ({
    title: `首次启动前的 ${orders(count)}未支付，不会自动取消`,
    detail: '在你执行回补之前，它们一直占用库存。',
    advice: '用 `order-timeout backfill` 查看，加上 `--yes` 即可取消。',
  }),
  ignored: ({ count }) => ({
    title: `${orders(count)}的死信已被忽略，订单仍未支付`,
    detail: '在商城关闭它们或重设时间之前，它们一直占用库存。',
    advice: '请在商城里关闭这些订单并退回库存。',
  }),

  test: { title: '测试告警', detail: '有人运行了 `order-timeout doctor --send-alert`，一切正常。', advice: '' },
  refused: { title: '有一条告警被这个机器人拒收', detail: '', advice: '' },
};

export const ALERTS: typeof en.ALERTS = {
  levels: { critical: '严重', warning: '警告', notice: '提示', resolved: '已恢复' },
  allClear: (title) => `以下问题已解除：${title}`,
  next: (command) => `下一步：${command}`,
  shards: (some, count) => `涉及 ${number(count)} 个分片：${named(count, some)}。`,
};
