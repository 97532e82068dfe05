import { expect, type TestContext, test } from 'vitest';
import { replay } from '../../src/ops/dead-letters.ts';
import { startService } from '../support/service.ts';
import { ORDERS, startShop } from '../support/shop.ts';

async function startCalledShop(t: TestContext, timeout = '10s') {
  const [endpoint, followUp] = [await startService(t), await startService(t)];
  const orders = {
    ...ORDERS,
    cancel: undefined,
    cancelled: "status = 'CANCELLED'",
    cancelVia: { url: endpoint.url, timeout },
  };
  const steps = [{ name: 'tell', http: { url: followUp.url } }];
  const shop = await startShop(t, { config: { orders, steps, retry: { fast: ['50ms', '50ms'], slow: [] } } });
  const id = await shop.addOrder();
  const cancel = () => shop.query("UPDATE orders SET status = 'CANCELLED' WHERE status = 'UNPAID'");
  return { shop, id, endpoint, followUp, cancel };
}

test('the shop is called under one idempotency key until it cancels, and then the follow-ups run', async (t) => {
  const { shop, id, endpoint, followUp, cancel } = await startCalledShop(t);
  endpoint.reply = () => (endpoint.calls.length === 1 ? 503 : cancel().then(() => 200));

  await shop.worker();

  await shop.entriesIn('done');
  expect(endpoint.calls.map(({ body }) => body.type)).toEqual(['order.expired', 'order.expired']);
  expect(new Set(endpoint.calls.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
  expect(followUp.calls).toMatchObject([{ orderId: id, body: { type: 'order.cancelled' } }]);
});

test.for([500, 503, 'hang'] as const)(
  'after the answer %s the buyer may have cancelled, so the follow-ups wait for a person',
  async (answer, t) => {
    const { shop, id, endpoint, followUp, cancel } = await startCalledShop(t, answer === 'hang' ? '500ms' : '10s');
    endpoint.reply = () => cancel().then(() => answer);
    await shop.worker();

    expect(await shop.entriesIn('dead')).toMatchObject([{ reason: 'cancelled by whom' }]);
    expect(followUp.calls).toEqual([]);

    await replay(await shop.context(), { orderId: id }, 'test');
    await shop.entriesIn('done');
    expect(followUp.calls).toMatchObject([{ orderId: id }]);
  },
);

test('a 200 without a cancellation is retried, and ends as a dead letter with no follow-up', async (t) => {
  const { shop, endpoint, followUp } = await startCalledShop(t);

  await shop.worker();

  expect(await shop.entriesIn('dead')).toMatchObject([
    { error: expect.stringContaining('does not match orders.cancelled') },
  ]);
  expect(endpoint.calls).toHaveLength(3);
  expect(followUp.calls).toEqual([]);
});

test.for([200, 409])(
  'an order paid during the call, which answers %i, is no failure and gets no follow-up',
  async (status, t) => {
    const { shop, id, endpoint, followUp } = await startCalledShop(t);
    endpoint.reply = () => shop.pay(id).then(() => status);

    await shop.worker();

    await shop.entriesIn('dropped');
    expect(endpoint.calls).toHaveLength(1);
    expect(followUp.calls).toEqual([]);
  },
);

test('an order that the buyer cancels before the call gets no call and no follow-up', async (t) => {
  const { shop, endpoint, followUp, cancel } = await startCalledShop(t);

  await shop.worker({ payment: { channels: [{ run: () => cancel().then(() => ({ state: 'closed' })) }] } });

  await shop.entriesIn('dropped');
  expect([...endpoint.calls, ...followUp.calls]).toEqual([]);
});

test('an order that a later entry has cancelled gets no second follow-up from a replay of the earlier one', async (t) => {
  const { shop, endpoint, followUp, cancel } = await startCalledShop(t);
  endpoint.reply = () => 503;
  await shop.worker();
  await shop.entriesIn('dead');
  endpoint.reply = () => cancel().then(() => 200);
  await shop.query('UPDATE orders SET expires_at = expires_at - INTERVAL 1 SECOND');
  await shop.entriesIn('done');

  await replay(await shop.context(), {}, 'test');

  await shop.entriesIn('dropped');
  expect(followUp.calls).toHaveLength(1);
});

test('an order that the shop refused to cancel, and then cancelled by hand, gets no follow-up', async (t) => {
  const { shop, endpoint, followUp, cancel } = await startCalledShop(t);
  endpoint.reply = () => 403;
  await shop.worker();
  await shop.entriesIn('dead');

  await cancel();
  await replay(await shop.context(), {}, 'test');

  await shop.entriesIn('dropped');
  expect(followUp.calls).toEqual([]);
});

test('a worker that has lost its claim makes no call, whose follow-ups nobody would know to be owed', async (t) => {
  const { shop, endpoint, followUp, cancel } = await startCalledShop(t);
  endpoint.reply = () => cancel().then(() => 200);
  let questions = 0;
  async function run() {
    if (questions++ === 0) await shop.query("UPDATE order_timeout_journal SET claimed_by = 'another', due_at = 0");
    return 'closed';
  }

  await shop.worker({ payment: { channels: [{ run }] } });

  await shop.entriesIn('done');
  expect([questions, endpoint.calls.length, followUp.calls.length]).toEqual([2, 1, 1]);
});
