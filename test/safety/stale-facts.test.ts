/** Whatever calls out or changes a row looks at its reason again first. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, type TestContext, test } from 'vitest';
import { closeTrades } from '../../examples/payment/close-trades.mjs';
import { watchLatePayments } from '../../src/cancel/late-payments.ts';
import { extend } from '../../src/ops/extend.ts';
import type { Loose } from '../support/sandbox.ts';
import { ownRedis } from '../support/servers.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { ORDERS, RELEASE_STOCK, STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const PAY = "UPDATE orders SET status = 'PAID', paid_at = NOW(3)";
const NO_RETRY = { fast: [], slow: [] };
const REPLAY = ['dead-letters', 'replay', '--all'];

test('a reopening that is noted in the middle of the next cancellation hides no late payment', async (t) => {
  const refunds = await startService(t);
  const onLatePayment = [{ name: 'refund', http: { url: refunds.url } }];
  const shop = await startShop(t, { config: { orders: { ...ORDERS, reopens: 'never' }, onLatePayment } });
  const worker = await shop.worker({ scan: { cron: '0 0 1 1 *' } });
  const id = await shop.addOrder({ key: 1 });
  await shop.cancelled(id);
  await until('the first watch', () => shop.value('SELECT watched_at FROM order_timeout_mappings'));
  await shop.query(`CREATE TRIGGER gate BEFORE UPDATE ON orders FOR EACH ROW
    IF NEW.status = 'CANCELLED' THEN DO GET_LOCK(DATABASE(), 30), RELEASE_LOCK(DATABASE()); END IF`);
  const gate = await shop.pool.getConnection();
  await gate.query('DO GET_LOCK(DATABASE(), 0)');
  await shop.query("UPDATE orders SET status = 'UNPAID', expires_at = expires_at + INTERVAL 1 SECOND");
  await shop.expire(id);
  await until('the second cancellation to reach the gate', () =>
    shop.value("SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User lock'"),
  );

  await watchLatePayments(await shop.context(), t.signal);
  gate.destroy();
  await shop.cancelled(id);
  const kinds = await shop.query('SELECT kind FROM order_timeout_journal ORDER BY id');
  expect(kinds.map(({ kind }) => kind)).toEqual(['cancellation', 'cancellation', 'reopened']);
  await worker.stop();
  await shop.query(PAY);
  await shop.worker();

  await until('the refund', () => refunds.calls.length === 1);
});

test.for([
  ['its channel', "kind = 'cash'"],
  ['its channel and its deadline', "kind = 'cash', expires_at = expires_at + INTERVAL 1000 MICROSECOND"],
])('only the channel that said paid can take that back, although the order has changed %s', async ([, change], t) => {
  const channel = await startService(t, () => ({ body: { state: 'paid' } }));
  const payment = { maxWait: '200ms', channels: [{ when: "kind = 'card'", http: { url: channel.url } }] };
  const shop = await startShop(t, { config: { payment } });
  const id = await shop.addOrder({ kind: 'card' });
  await shop.worker();
  await shop.entriesIn('dead');

  await shop.query(`UPDATE orders SET ${change}`);
  await shop.scanned();
  await until('no work', async () => (await shop.entries('open')).length === 0);
  expect(channel.calls).toHaveLength(1);
  await shop.cli(REPLAY);
  await until('another question', () => channel.calls.length > 1);
  await until('no work', async () => (await shop.entries('open')).length === 0);
  expect(await shop.status(id)).toBe('UNPAID');

  channel.reply = () => ({ body: { state: 'closed' } });
  await shop.cli(REPLAY);
  await shop.cancelled(id);
});

test('the answer paid also stands when support gives the order more time', async (t) => {
  const channel = await startService(t, () => ({ body: { state: channel.calls.length > 1 ? 'closed' : 'paid' } }));
  const shop = await startShop(t, {
    config: { payment: { maxWait: '200ms', channels: [{ http: { url: channel.url } }] } },
  });
  const id = await shop.addOrder();
  await shop.worker();
  await shop.entriesIn('dead');
  // As when the extension finds its entry still waiting.
  await shop.query("UPDATE order_timeout_journal SET state = 'open', due_at = due_at + 60000");
  await extend(await shop.context(), id, '2s', 'test');
  await shop.query("UPDATE order_timeout_journal SET due_at = 0 WHERE kind = 'cancellation'");
  await shop.entriesIn('dropped');

  expect(await shop.entriesIn('dead')).toMatchObject([{ payment: 'paid' }]);
  expect([channel.calls.length, await shop.status(id)]).toEqual([1, 'UNPAID']);
});

test('an order whose key is set again during a pause waits for that key', async (t) => {
  const shop = await startShop(t);
  await shop.worker();
  await shop.cli(['pause']);
  const ids = await shop.addOrders(30);
  await shop.entriesIn('open', 30);

  for (const id of ids.slice(1)) await shop.redis.set(shop.prefix + id, 1, 'EX', 50);
  await shop.cli(['resume']);
  await shop.cancelled(ids[0]);
  await shop.scanned();

  expect(await shop.count('CANCELLED')).toBe(1);
});

test('a Redis that takes no command with several keys still protects live ones', async (t) => {
  const server = await ownRedis(t, { args: ['--rename-command', 'EXISTS', 'ELSEWHERE'] });
  const shop = await startShop(t, { redis: server.url() });
  const ids = await shop.addOrders(40, (index) => (index === 0 ? { key: 50_000 } : {}));

  await (await shop.worker()).check(ids);

  await shop.cancelledCount(39);
  expect(await shop.status(ids[0])).toBe('UNPAID');
});

test('a Redis that refuses the key check is alerted, and doctor finds it', async (t) => {
  const [server, alerts] = [await ownRedis(t), await startAlertSink(t)];
  const shop = await startShop(t, { redis: server.url(), config: { alerts: alerts.config } });
  await shop.redis.acl('SETUSER', 'default', '-pttl');
  await shop.worker();

  expect((await until('the alert', () => alerts.raised('outage:redis')[0])).detail).toMatch(/NOPERM.*pttl/);
  expect((await shop.cli(['doctor'])).stdout).toContain('refuses the key check');
});

async function startCalledShop(t: TestContext, via: Loose = {}) {
  const [endpoint, followUp] = [await startService(t), await startService(t)];
  const cancelVia = { url: endpoint.url, ...via };
  const orders = { ...ORDERS, cancel: undefined, cancelled: "status = 'CANCELLED'", cancelVia };
  const steps = [{ name: 'restock', http: { url: followUp.url } }];
  const shop = await startShop(t, { config: { orders, steps, retry: NO_RETRY } });
  const cancel = (id: string) => shop.query("UPDATE orders SET status = 'CANCELLED' WHERE id = ?", [id]);
  return { shop, endpoint, followUp, cancel };
}

test.for([
  [409, 'dropped'],
  [429, 'dropped'],
  [503, 'dead'],
] as const)('an order that the buyer cancels after the endpoint answered %i is %s', async ([status, state], t) => {
  const { shop, endpoint, followUp, cancel } = await startCalledShop(t);
  const id = await shop.addOrder();
  endpoint.reply = () => status;
  await shop.worker();
  await shop.entriesIn('dead');

  await cancel(id);
  await shop.cli(REPLAY);

  await shop.entriesIn(state);
  expect(followUp.calls).toEqual([]);
});

test('of two mappings that match one order, one cancels it and runs its follow-ups', async (t) => {
  const { shop, endpoint, followUp, cancel } = await startCalledShop(t);
  endpoint.reply = ({ orderId }) => sleep(100).then(() => cancel(orderId).then(() => 200));
  const workers = [await shop.worker({ name: 'a' }), await shop.worker({ name: 'b' })];
  const ids = await shop.addOrders(4);

  await Promise.all(workers.map((worker) => worker.check(ids)));

  await shop.cancelledCount(4);
  await until('no work', async () => (await shop.entries('open')).length === 0);
  expect(followUp.calls).toHaveLength(4);
});

test.for([undefined, 3])('with concurrency %s, two workers make no more calls at once', async (concurrency, t) => {
  const { shop, endpoint, cancel } = await startCalledShop(t, concurrency && { concurrency });
  const running = { now: 0, most: 0 };
  endpoint.reply = async ({ orderId }) => {
    running.most = Math.max(running.most, ++running.now);
    await until('the other calls', () => running.most >= (concurrency ?? 1));
    await sleep(30);
    await cancel(orderId);
    running.now--;
    return 200;
  };
  await Promise.all([shop.worker({ limits: { calls: 4 } }), shop.worker({ limits: { calls: 4 } })]);

  await shop.addOrders(12);

  await shop.entriesIn('done', 12);
  expect(running.most).toBe(concurrency ?? 1);
});

test('a follow-up that is renamed does not run again for orders that wait at the next one', async (t) => {
  const [first, second] = [await startService(t), await startService(t, () => 400)];
  const stepsWith = (name: string) => [
    { name, http: { url: first.url } },
    { name: 'second', http: { url: second.url } },
  ];
  const shop = await startShop(t);
  await shop.addOrders(3);
  const before = await shop.worker({ steps: stepsWith('restock') });
  await shop.entriesIn('dead', 3);
  await before.stop();

  second.reply = () => 200;
  await shop.worker({ steps: stepsWith('give-back') });
  await shop.cli(REPLAY);

  await shop.entriesIn('done', 3);
  expect(first.calls).toHaveLength(3);
});

test("an incrby's marker has no end while its letter can be replayed, and gets one afterwards", async (t) => {
  const shop = await startShop(t);
  const from = `SELECT order_id, CONCAT('${shop.database}:', sku_id) AS target, quantity AS amount FROM order_lines
    WHERE order_id IN (:ids)`;
  await shop.addOrder({ lines: [1, 2].map((sku) => [sku, 1]) });
  await shop.redis.set(`${shop.database}:2`, 'not a number');
  await shop.worker({ steps: [{ name: 'count', redis: { command: 'incrby', from } }] });
  await shop.entriesIn('dead');
  const [marker] = await shop.redis.keys(`order-timeout:once:{${shop.database}:1}*`);
  expect(await shop.redis.pttl(marker)).toBe(-1);

  await shop.redis.del(`${shop.database}:2`);
  await shop.cli(REPLAY);

  await until('the marker to get an end', async () => (await shop.redis.pttl(marker)) > 0);
  expect(await shop.redis.mget(`${shop.database}:1`, `${shop.database}:2`)).toEqual(['1', '1']);
});

test('calls carry the fields and items as they were before the cancellation', async (t) => {
  const hook = await startService(t);
  const items = 'SELECT order_id, quantity FROM order_lines WHERE order_id IN (:ids)';
  const steps = [
    { name: 'zero', sql: 'UPDATE order_lines SET quantity = 0 WHERE order_id IN (:ids)' },
    { name: 'tell', http: { url: hook.url, items } },
  ];
  const orders = { ...ORDERS, cancel: `${ORDERS.cancel}, kind = '0'`, fields: ['kind'] };
  const shop = await startShop(t, { config: { orders, steps } });
  await shop.addOrder({ kind: '99', lines: [[1, 3]] });

  await shop.worker();

  expect((await until('the call', () => hook.calls[0])).body.data).toMatchObject({
    fields: { kind: '0' },
    items: [{ quantity: 0 }],
    before: { fields: { kind: '99' }, items: [{ quantity: 3 }] },
  });
});

test('a cancel that leaves the order paid is rolled back', async (t) => {
  const orders = { ...ORDERS, paid: "status <> 'UNPAID'" };
  const shop = await startShop(t, { config: { orders, steps: [RELEASE_STOCK] } });
  const id = await shop.addOrder();

  await shop.worker();

  expect(await shop.entriesIn('dead')).toMatchObject([{ reason: 'paid after cancel' }]);
  expect([await shop.status(id), await shop.stock()]).toEqual(['UNPAID', STOCK - 1]);
});

test("the manual's example does not take a close that resolves for one that succeeded", async () => {
  let state = 'open';
  async function close() {
    state = 'paid';
    return { code: '40004' };
  }
  const sdk = { query: async () => state, close };

  expect(await closeTrades(sdk, ['trade'])).toEqual({ state: 'paid' });
});
