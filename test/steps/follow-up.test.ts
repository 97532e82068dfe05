import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { replay } from '../../src/ops/dead-letters.ts';
import { pause, resume } from '../../src/ops/pause.ts';
import { startProxy } from '../support/proxy.ts';
import { ownRedis } from '../support/servers.ts';
import { startService } from '../support/service.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const ITEMS = 'SELECT order_id, sku_id, quantity FROM order_lines WHERE order_id IN (:ids) ORDER BY id';
const QUICK = { fast: ['20ms', '20ms'], slow: ['20ms'] };

test('a call is a Standard Webhook with the fields and items of its own order', async (t) => {
  const secret = `whsec_${Buffer.from('order-timeout-example-ke').toString('base64')}`;
  const service = await startService(t);
  const shop = await startShop(t, { config: { orders: { ...ORDERS, fields: ['kind'] } } });
  const [id] = await shop.addOrders(2, (index) => ({
    kind: `订单 "${index}"`,
    lines: [
      [1, 2 + index],
      [3, 1],
    ],
  }));
  await shop.worker({
    steps: [{ name: 'tell.warehouse', http: { url: service.url, secret, items: ITEMS, headers: { 'X-Shop': 'one' } } }],
  });

  await shop.entriesIn('done', 2);

  const [{ raw, headers }] = service.callsFor(id);
  const items = [
    { order_id: id, sku_id: 1, quantity: 2 },
    { order_id: id, sku_id: 3, quantity: 1 },
  ];
  const own = { fields: { kind: '订单 "0"' }, items };
  expect(new Webhook(secret).verify(raw, headers as never)).toEqual({
    type: 'order.cancelled',
    timestamp: expect.stringMatching(/^\d{4}-.*Z$/),
    data: { orderId: id, ...own, before: own },
  });
  expect(headers).toMatchObject({
    'x-shop': 'one',
    'webhook-id': expect.stringMatching(/^\w+$/),
    traceparent: expect.stringMatching(/^00-[0-9a-f]{32}-[0-9a-f]{16}-00$/),
  });
});

test('each answer has its class, and one bad order holds up no other', async (t) => {
  const elsewhere = await startService(t);
  const replies = [
    422,
    503,
    409,
    { status: 302, headers: { location: elsewhere.url } },
    'hang',
    { status: 400, body: 'x'.repeat(5_000_000) },
  ] as const;
  const service = await startService(t, ({ orderId }) => replies[Number(orderId) - 1] ?? 200);
  const shop = await startShop(t, { config: { retry: QUICK } });
  await shop.addOrders(100);
  await shop.worker({ steps: [RELEASE_STOCK, { name: 'tell', http: { url: service.url, timeout: '1s' } }] });

  const letters = (await shop.entriesIn('dead', 6)).toSorted((a, b) => a.order_id - b.order_id);
  await shop.entriesIn('done', 94);

  expect(letters.map((letter) => [letter.class, letter.reason, service.callsFor(letter.order_id).length])).toEqual([
    ['permanent', 'HTTP 422', 1],
    ['transient', 'HTTP 503', 4],
    ['unknown', 'HTTP 409', 3],
    ['unknown', 'HTTP 302', 3],
    ['transient', 'time-out', 4],
    ['permanent', 'HTTP 400', 1],
  ]);
  expect(letters[5].error).toHaveLength(1000);
  expect(elsewhere.calls).toEqual([]);
  expect(new Set(service.callsFor('2').map(({ headers, raw }) => `${String(headers['webhook-id'])}${raw}`)).size).toBe(
    1,
  );
  expect(await shop.count('CANCELLED')).toBe(100);
});

test('Retry-After is honoured', async (t) => {
  const service = await startService(t, () =>
    service.calls.length === 1 ? { status: 429, headers: { 'retry-after': '2' } } : 200,
  );
  const shop = await startShop(t, { config: { retry: QUICK, steps: [{ name: 'tell', http: { url: service.url } }] } });
  await shop.addOrder();
  await shop.worker();

  await shop.entriesIn('done');

  expect(service.calls[1].at - service.calls[0].at).toBeGreaterThanOrEqual(1950);
});

test('steps run in order and resume at the first unfinished one, by name', async (t) => {
  const ran: string[] = [];
  const step = (name: string) => ({ name, run: () => ran.push(name) });
  const refusing = {
    name: 'b',
    run: () => Promise.reject(Object.assign(new Error('no such buyer'), { permanent: true })),
  };
  const shop = await startShop(t);
  await shop.addOrder();
  const before = await shop.worker({ steps: [step('a'), refusing, step('c')] });
  expect(await shop.entriesIn('dead')).toMatchObject([{ step: 'b', class: 'permanent', error: 'no such buyer' }]);
  await before.stop();

  await shop.worker({ steps: [step('c'), step('b'), step('a')] });
  await replay(await shop.context(), { step: 'b' }, 'test');
  await shop.entriesIn('done');

  expect(ran).toEqual(['a', 'b', 'c']);
});

test('a function gets one idempotency key, a signal that aborts, and can mark its error transient', async (t) => {
  const calls: { idempotencyKey: string; signal: AbortSignal }[] = [];
  const behaviours = [
    () => new Promise(() => {}),
    ...Array(2).fill(() => Promise.reject(Object.assign(new Error('later'), { transient: true }))),
  ];
  const run = (call) => behaviours[calls.push(call) - 1]?.();
  const shop = await startShop(t, { config: { retry: QUICK, steps: [{ name: 'custom', run, timeout: '100ms' }] } });
  await shop.addOrder();
  await shop.worker();

  await shop.entriesIn('done');

  expect(calls.map(({ signal }) => signal.aborted)).toEqual([true, false, false, false]);
  expect(new Set(calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
});

test('a hanging service delays neither cancellations nor the orders at another step, and gets a bounded number of calls', async (t) => {
  const hanging = await startService(t, ({ orderId }) => (orderId === '1' ? 200 : 'hang'));
  const after = await startService(t);
  const steps = [
    RELEASE_STOCK,
    { name: 'hangs', http: { url: hanging.url, timeout: '5m' } },
    { name: 'after', http: { url: after.url } },
  ];
  const shop = await startShop(t, { config: { steps, limits: { calls: 5, connections: 2 } } });
  await shop.worker();
  const context = await shop.context();
  await pause(context, 'after', 'test');
  await shop.addOrder();
  await until('the first order to pass', () => hanging.delivered().size === 1);

  await shop.addOrders(200);
  await until('the service to hold every call', () => hanging.calls.length === 6);
  await shop.addOrders(200);
  await resume(context, 'after', 'test');

  await shop.cancelledCount(401);
  expect(await shop.entriesIn('done')).toMatchObject([{ order_id: '1' }]);
  expect(hanging.calls).toHaveLength(6);
  hanging.release();
});

test('entries that were claimed ahead go back untried when a quick service begins to hang', async (t) => {
  const service = await startService(t, () => (service.calls.length > 200 ? 'hang' : 200));
  const shop = await startShop(t, { config: { limits: { calls: 2 } } });
  await shop.addOrders(600);
  await shop.worker({ steps: [{ name: 'tell', http: { url: service.url, timeout: '1m' } }] });
  const claimed = "SELECT COUNT(*) FROM order_timeout_journal WHERE claimed_by <> ''";

  await shop.entriesIn('done', 200);
  await until('all but the two calls to go back', async () => (await shop.value(claimed)) === 2);

  expect(service.calls.length).toBeLessThanOrEqual(202);
  expect(await shop.value('SELECT MAX(attempts) FROM order_timeout_journal')).toBe(0);
  service.release();
});

test('a follow-up is held once its order has been paid', async (t) => {
  const service = await startService(t, () => 503);
  const shop = await startShop(t, {
    config: { retry: { fast: ['1500ms'] }, steps: [{ name: 'tell', http: { url: service.url } }] },
  });
  await shop.addOrder();
  await shop.worker();
  await until('the first call', () => service.calls[0]);

  await shop.query("UPDATE orders SET status = 'PAID', paid_at = NOW(3)");

  expect(await shop.entriesIn('dead')).toMatchObject([{ step: 'tell', reason: 'paid since' }]);
  expect(service.calls).toHaveLength(1);
  expect((await shop.cli(['explain', '1'])).stdout).toMatch(/tell: The order has been paid since .* \(to review\)/);
});

test('work that waits at a step which is no longer configured becomes a dead letter', async (t) => {
  const shop = await startShop(t);
  await shop.addOrder();
  const before = await shop.worker({
    steps: [{ name: 'old', run: () => Promise.reject(new Error('down')), retry: { fast: ['1h'] } }],
  });
  await shop.entriesIn('open');
  await before.stop();

  await shop.worker();

  expect(await shop.entriesIn('dead')).toMatchObject([
    { step: 'old', class: 'permanent', reason: 'step is not configured' },
  ]);
});

test("an order whose data breaks a step's query is the only one to fail", async (t) => {
  const service = await startService(t);
  const items = 'SELECT order_id, CAST(quantity AS UNSIGNED) - 2 AS spare FROM order_lines WHERE order_id IN (:ids)';
  const shop = await startShop(t, { config: { steps: [{ name: 'tell', http: { url: service.url, items } }] } });
  await shop.addOrders(10, (index) => ({ lines: [[1, index === 3 ? 1 : 2]] }));
  await shop.worker();

  expect(await shop.entriesIn('dead')).toMatchObject([{ order_id: '4', reason: 'SQL error 1690' }]);
  await shop.entriesIn('done', 9);
});

test('redis steps delete, and add once even when repeated; their Redis being away uses no attempt', async (t) => {
  const shop = await startShop(t, { config: { retry: { fast: [], slow: [] } } });
  const cache = await ownRedis(t);
  const proxy = await startProxy(t, cache.port);
  const { redis } = await shop.context({ redis: cache.url() });
  const url = `redis://127.0.0.1:${proxy.port}`;
  const lines =
    "SELECT order_id, CONCAT('stock:', sku_id) AS target, quantity AS amount FROM order_lines WHERE order_id IN (:ids)";
  const pages = "SELECT id AS order_id, CONCAT('page:', id) AS target FROM orders WHERE id IN (:ids)";
  await redis.mset('stock:1', 10, 'page:1', 'html', 'page:9', 'html', 'stock:2', 'not a number');
  await shop.addOrders(3, (index) => ({
    lines:
      index < 2
        ? [
            [1, 2],
            [1, 1],
          ]
        : [
            [1, 1],
            [2, 1],
          ],
  }));
  await proxy.cut();
  await shop.worker({
    steps: [
      { name: 'evict', redis: { command: 'del', from: pages, url } },
      { name: 'count', redis: { command: 'incrby', from: lines, url } },
    ],
  });
  await until('the outage', async () =>
    (await shop.value('SELECT report FROM order_timeout_workers')).includes('evict, on Redis'),
  );
  await proxy.restore();

  await shop.entriesIn('done', 2);
  expect(await shop.entriesIn('dead')).toMatchObject([{ order_id: '3', step: 'count', class: 'permanent' }]);
  await redis.set('stock:2', 0);
  await replay(await shop.context(), {}, 'test');
  await shop.entriesIn('done', 3);

  expect(await redis.mget('stock:1', 'stock:2', 'page:1', 'page:9')).toEqual(['17', '1', null, 'html']);
});

test('an answer that came in time counts, although the worker was too busy to read it', async (t) => {
  const service = await startService(t, () => {
    // This runs once the answer is sent, and blocks the worker, which shares the process, past its time-out.
    setImmediate(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2200));
    return 200;
  });
  const shop = await startShop(t);
  await shop.addOrder();
  await shop.worker({ steps: [{ name: 'tell', http: { url: service.url, timeout: '2s' } }] });

  await shop.entriesIn('done');

  expect(service.calls).toHaveLength(1);
});
