import type { TestContext } from 'vitest';
import { Alipay } from '../../scripts/channels/alipay.ts';
import { Stripe } from '../../scripts/channels/stripe.ts';
import { Wechat } from '../../scripts/channels/wechat.ts';
import { type NewOrder, startShop } from './shop.ts';

const TRADES = 'SELECT order_id, trade FROM trades WHERE order_id IN (:ids)';

export async function startMakers(t: TestContext) {
  const makers = {
    alipay: await new Alipay().start(),
    wechat: await new Wechat().start(),
    stripe: await new Stripe().start(),
  };
  t.onTestFinished(() => Object.values(makers).forEach((maker) => maker.stop()));
  return makers;
}

/**
 * A shop that takes all three built-in channels, at stand-ins of its own. An order's `kind` is its maker, and its trades
 * are recorded. One of the kind `unrecorded` has its id as its trade, at Alipay or WeChat Pay.
 */
export async function startChannelShop(t: TestContext, config = {}) {
  const makers = await startMakers(t);
  const channels = [
    ...Object.entries(makers).map(([name, { account }]) => ({
      when: `kind = '${name}'`,
      [name]: account,
      trades: TRADES,
    })),
    { when: "kind = 'unrecorded'", alipay: makers.alipay.account, wechat: makers.wechat.account },
  ];
  const retry = { fast: ['50ms'], slow: ['200ms'] };
  const shop = await startShop(t, { config: { retry, payment: { channels }, ...config } });
  await shop.query('CREATE TABLE trades (order_id BIGINT NOT NULL, trade VARCHAR(64), KEY (order_id))');

  const record = (id: string, trade: string | null) => shop.query('INSERT INTO trades VALUES (?, ?)', [id, trade]);
  return {
    ...shop,
    ...makers,
    makers,
    channels,
    record,
    /** An order with these trades. One that is `null` is recorded, and unknown to the maker. */
    async order(kind: string, trades = {}, order: NewOrder = {}) {
      const id = await shop.addOrder({ kind, ...order });
      for (const [number, trade] of Object.entries(trades)) {
        if (trade) makers[kind].open(number, trade);
        await record(id, number);
      }
      return id;
    },
    /** What was last said at this step about each order. */
    async answers(step: string) {
      const rows = await shop.query(
        `SELECT order_id, answer FROM order_timeout_attempts a JOIN order_timeout_journal j ON j.id = entry_id
         WHERE a.step = ? ORDER BY a.id`,
        [step],
      );
      return Object.fromEntries(rows.map(({ order_id, answer }) => [order_id, answer]));
    },
  };
}
