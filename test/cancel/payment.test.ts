import { expect, test } from 'vitest';
import { closeTrades } from '../../examples/payment/close-trades.mjs';
import { spansToWatch } from '../../src/cancel/late-payments.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { ORDERS, STOCK, startShop, utc } from '../support/shop.ts';
import { until } from '../support/until.ts';

const QUICK = { fast: ['50ms', '100ms'], slow: ['200ms'] };
const answer = (state: string) => ({ body: { state } });

test('each answer leads where it should, and the channel is asked only about orders that are unpaid and due', async (t) => {
  const replies = [
    answer('closed'),
    answer('not_found'),
    answer('paid'),
    answer('processing'),
    404,
    { body: 'success' },
  ];
  const channel = await startService(t, ({ orderId }) => replies[Number(orderId) - 1]);
  const shop = await startShop(t, {
    config: {
      retry: QUICK,
      payment: { maxWait: '2s', channels: [{ when: "kind = 'card'", http: { url: channel.url } }] },
    },
  });
  await shop.addOrders(6, { kind: 'card' });
  const [paid, notDue] = await shop.addOrders(2, (index) => ({ kind: 'card', dueIn: index === 0 ? -1000 : 600_000 }));
  const noChannel = await shop.addOrder();
  await shop.pay(paid);
  const worker = await shop.worker();
  await worker.check([paid, notDue]);

  const letters = await shop.entriesIn('dead', 4);

  const summary = (rows, ...columns) =>
    Object.fromEntries(rows.map((row) => [row.order_id, columns.map((column) => row[column])]));
  expect(summary(await shop.entries('done'), 'payment')).toEqual({
    1: ['closed'],
    2: ['not_found'],
    [noChannel]: [null],
  });
  expect(summary(letters, 'step', 'reason')).toEqual({
    3: ['payment', 'paid at the channel'],
    4: ['payment', 'payment in progress'],
    5: ['payment', 'HTTP 404'],
    6: ['payment', 'answer has no state'],
  });
  for (const letter of letters) expect(letter.due_at - letter.created_at).toBeGreaterThanOrEqual(2000);
  expect(['1', '2', '3', paid, notDue, noChannel].map((id) => channel.callsFor(id).length)).toEqual([1, 1, 1, 0, 0, 0]);
  expect(channel.callsFor('4').length).toBeGreaterThan(QUICK.fast.length + QUICK.slow.length + 1);
  expect(channel.calls[0].body.type).toBe('payment.close');
  expect(await shop.faults()).toEqual([]);
});

test('the answer paid stands although the order no longer matches its channel', async (t) => {
  const shop = await startShop(t, { config: { retry: QUICK } });
  const id = await shop.addOrder({ kind: 'card' });
  const run = () => shop.query("UPDATE orders SET kind = 'cash'").then(() => 'paid');
  await shop.worker({ payment: { maxWait: '500ms', channels: [{ when: "kind = 'card'", run }] } });

  expect(await shop.entriesIn('dead')).toMatchObject([{ reason: 'paid at the channel' }]);
  expect(await shop.status(id)).toBe('UNPAID');
});

test('a late payment is found although the cancellation itself changed the deadline', async (t) => {
  const shop = await startShop(t, {
    config: { orders: { ...ORDERS, cancel: `${ORDERS.cancel}, expires_at = NOW(3)` } },
  });
  await shop.worker();
  await shop.cancelled(await shop.addOrder());

  await shop.query("UPDATE orders SET status = 'PAID', paid_at = NOW(3)");

  expect(await shop.entriesIn('unresolved')).toMatchObject([{ kind: 'late_payment' }]);
});

test('a slow payment keeps its stock and stays paid', async (t) => {
  const shop = await startShop(t, { config: { retry: QUICK } });
  const id = await shop.addOrder();
  const stockSeen: number[] = [];
  const run = async () => {
    if (stockSeen.push(await shop.stock()) === 2) await shop.pay(id);
    return { state: 'processing' };
  };
  await shop.worker({ payment: { channels: [{ run }] } });

  expect(await shop.entriesIn('dropped')).toMatchObject([{ note: 'it is paid' }]);
  expect(stockSeen).toEqual([STOCK - 1, STOCK - 1]);
  expect(await shop.faults()).toEqual([]);
});

test('an order that is paid while its trade is being closed is not cancelled', async (t) => {
  const shop = await startShop(t);
  const id = await shop.addOrder();
  await shop.worker({ payment: { channels: [{ run: () => shop.pay(id).then(() => 'closed') }] } });

  await shop.entriesIn('dropped');

  expect(await shop.status(id)).toBe('PAID');
  expect(await shop.faults()).toEqual([]);
});

test('an order that gets more time while it waits is cancelled at its new deadline', async (t) => {
  const shop = await startShop(t, { config: { retry: QUICK } });
  const id = await shop.addOrder();
  const keys: string[] = [];
  const run = async ({ idempotencyKey }) => {
    if (keys.push(idempotencyKey) === 1) await shop.query('UPDATE orders SET expires_at = ?', [utc(Date.now() + 1500)]);
    return 'closed';
  };
  await shop.worker({ payment: { channels: [{ run }] } });

  await shop.cancelled(id);

  expect(new Set(keys).size).toBe(2);
  expect(await shop.faults()).toEqual([]);
});

test("with the manual's example, an order waits until all of its trades are closed", async (t) => {
  const trades = { first: 'open', second: 'processing' };
  const sdk = { query: async (trade) => trades[trade], close: async (trade) => (trades[trade] = 'closed') };
  const endpoint = await startService(t, async () => ({ body: await closeTrades(sdk, Object.keys(trades)) }));
  const shop = await startShop(t, {
    config: { retry: QUICK, payment: { channels: [{ http: { url: endpoint.url } }] } },
  });
  const id = await shop.addOrder();
  await shop.worker();

  await until('three answers', () => endpoint.calls.length > 3);
  expect([trades.first, await shop.status(id)]).toEqual(['closed', 'UNPAID']);
  trades.second = 'open';

  await shop.cancelled(id);
  expect(trades.second).toBe('closed');
});

test('a channel that fails twice and then closes gives the stock back once', async (t) => {
  const channel = await startService(t, () => (channel.calls.length <= 2 ? 503 : answer('closed')));
  const shop = await startShop(t, {
    config: { retry: QUICK, payment: { channels: [{ http: { url: channel.url } }] } },
  });
  await shop.worker();

  await shop.cancelled(await shop.addOrder());
  await shop.scanned();

  expect(channel.calls).toHaveLength(3);
  expect(await shop.stock()).toBe(STOCK);
});

test('four orders whose channel never answers hold up none of the other 96', async (t) => {
  const channel = await startService(t, ({ orderId }) => (Number(orderId) <= 4 ? 'hang' : answer('closed')));
  const shop = await startShop(t, {
    config: { payment: { channels: [{ http: { url: channel.url, timeout: '5m' } }] } },
  });
  await shop.addOrders(100);
  await shop.worker();

  await shop.cancelledCount(96);

  expect(await shop.stock()).toBe(STOCK - 4);
  channel.release();
});

test('a late payment is one alert and runs its steps once, across a restart', async (t) => {
  const [refunds, alerts] = [await startService(t), await startAlertSink(t)];
  const payment = { channels: [{ run: () => 'not_found' }] };
  const shop = await startShop(t, {
    config: {
      orders: { ...ORDERS, reopens: 'with-new-time' },
      payment,
      onLatePayment: [{ name: 'refund', http: { url: refunds.url } }],
      alerts: alerts.config,
    },
  });
  const [late, reopened] = await shop.addOrders(3);
  const before = await shop.worker();
  await shop.cancelledCount(3);

  await shop.query("UPDATE orders SET status = 'PAID', paid_at = NOW(3) WHERE id = ?", [late]);
  // Given a new deadline and then paid, which is no late payment.
  await shop.query("UPDATE orders SET status = 'PAID', paid_at = NOW(3), expires_at = ? WHERE id = ?", [
    utc(Date.now() + 600_000),
    reopened,
  ]);
  await until('the refund and the alert', () => refunds.calls[0] && alerts.all()[0]);
  await before.stop();
  await shop.worker();
  await shop.scanned();

  expect(refunds.calls.map(({ body }) => [body.type, body.data.orderId])).toEqual([['order.paid_late', late]]);
  expect(alerts.raised('')).toMatchObject([{ level: 'critical', orders: 1, command: `order-timeout explain ${late}` }]);
});

test('a payment two days late is found after the worker was away', async (t) => {
  const shop = await startShop(t);
  const id = await shop.addOrder();
  const before = await shop.worker();
  await shop.cancelled(id);
  await before.stop();
  await shop.query(`UPDATE order_timeout_journal SET cancelled_at = cancelled_at - 172800000;
    UPDATE order_timeout_mappings SET watched_at = watched_at - 86400000; UPDATE orders SET status = 'PAID', paid_at = NOW(3)`);

  await shop.worker();

  expect(await shop.entriesIn('unresolved')).toMatchObject([{ kind: 'late_payment' }]);
});

test('a cancellation is looked at at every tick while fresh, then ever less often, and last at three days', () => {
  const [tick, minute, cancelledAt] = [30_000, 60_000, 1_000_000_001];
  const ages = [];
  for (let now = cancelledAt + 5; now < cancelledAt + 4 * 1440 * minute; now += tick) {
    const hits = spansToWatch(now - tick, now).filter(([from, to]) => cancelledAt > from && cancelledAt <= to);
    ages.push(...hits.map(() => Math.floor((now - cancelledAt) / minute)));
  }

  expect(ages.filter((age) => age < 10)).toHaveLength(20);
  expect(ages.filter((age) => age > 10)).toHaveLength(15);
  expect(ages.at(-1)).toBe(3 * 1440);
});
