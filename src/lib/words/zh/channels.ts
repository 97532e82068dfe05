import type * as en from '../en/channels.ts';

export const CHANNELS: typeof en.CHANNELS = {
  'no reply': () => '支付渠道没有给出可读的应答。',
  'reply is not signed': () => '应答没有支付渠道的有效签名，不予采信。请确认配置的是渠道当前的公钥。',
  'reply is too old': () => '应答的时间相差超过 5 分钟，不予采信。请检查 worker 的时钟。',
  'reply about another trade': () => '应答针对的是另一笔交易，不予采信。',
  'unknown trade': () => '商城记录的交易在支付渠道查不到，它可能仍可支付或已经支付。请检查账号、环境和 `trades`。',
  'trade of another channel': () =>
    'Stripe 的交易号以 pi_ 或 cs_ 开头，也只有 Stripe 接受这种交易号。请检查 `trades`。',
  'combined order': () => '内置渠道不支持微信支付的合单。请用 http 或 run 渠道关单。',
  'no paid trade': () => '在内置渠道没有找到已支付的交易。订单可能以其他方式支付，或已人工退款。',
  'refund needs a person': () => 'worker 无法完成这笔退款。请到支付渠道查看买家已收到多少退款，并在那里处理余下部分。',
};

export const CHANNEL_REASONS: Record<keyof typeof CHANNELS, string> = {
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
