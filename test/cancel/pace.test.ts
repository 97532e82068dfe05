import { expect, test } from 'vitest';
import { Pace } from '../../src/cancel/pace.ts';
import { startService } from '../support/service.ts';
import { NO_SCAN, ORDERS, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const GROUPS = 'SELECT COUNT(*) AS n FROM orders WHERE cancelled_at IS NOT NULL GROUP BY cancelled_at';
const JOURNALLED_OVER_MS = 'SELECT MAX(created_at) - MIN(created_at) FROM order_timeout_journal';

test('groups stay small while the shop takes orders, and grow once it has stopped', async (t) => {
  const shop = await startShop(t, { config: { scan: NO_SCAN } });
  await shop.addOrders(30_000);
  // Each group brings a new order, so the shop is busy for as long as the worker is. No SKU is fought over.
  await shop.query(`CREATE TABLE open (selling BOOL); INSERT INTO open VALUES (TRUE);
    ALTER TABLE orders MODIFY id BIGINT AUTO_INCREMENT`);
  const sell = { name: 'sell', sql: "INSERT INTO orders (kind) SELECT 'new' FROM open WHERE 0 NOT IN (:ids)" };
  await shop.worker({ steps: [...shop.config.steps, sell] });
  const sizes = async () => (await shop.query(`${GROUPS} ORDER BY cancelled_at`)).map(({ n }) => n);

  // The first few may be large: until a group has committed, this shop takes no order.
  await until('25 small groups in a row', async () => (await sizes()).join().includes(Array(25).fill(40).join()));
  await shop.query('DELETE FROM open');
  const { length } = await sizes();

  await until('a large group', async () => (await sizes()).slice(length).some((size) => size > 40), 30_000);
});

test.each([
  ['takes orders', (look) => String(look), { size: 40, rest: 30 }],
  ['is quiet', () => '7', { size: 320, rest: 0 }],
])('a burst begins with care, and goes on by whether the shop %s', async (_, newestOrder, after) => {
  let looks = 0;
  const pace = new Pace(async () => newestOrder(++looks));
  const afterAGroup = () => {
    pace.seeWaiting(1000);
    pace.seeCommit(40, 40, 10);
    return { size: pace.size, rest: pace.takeRest(10, 1000) };
  };

  expect(afterAGroup()).toEqual({ size: 40, rest: 30 });
  await until('a second look', () => looks > 1);
  expect(afterAGroup()).toEqual(after);
});

test('a group that was stuck on a lock earns no long rest', () => {
  expect(new Pace(async () => '').takeRest(1000, 1000)).toBe(100);
});

test('limits.ordersPerSecond spreads a burst over small groups', async (t) => {
  const shop = await startShop(t, { config: { limits: { ordersPerSecond: 100, connections: 1 } } });
  await shop.addOrders(150);
  await shop.worker();

  await shop.cancelledCount(150);

  expect(await shop.value(`SELECT MAX(n) FROM (${GROUPS}) sizes`)).toBe(10);
  expect(
    await shop.value('SELECT TIMESTAMPDIFF(MICROSECOND, MIN(cancelled_at), MAX(cancelled_at)) FROM orders'),
  ).toBeGreaterThan(1_000_000);
});

test('limits.ordersPerSecond does not count an order on its way to the payment check', async (t) => {
  const payment = { channels: [{ when: 'kind IS NULL', run: async () => 'closed' }] };
  const shop = await startShop(t, { config: { scan: NO_SCAN, limits: { ordersPerSecond: 1 } } });
  const worker = await shop.worker({ payment });

  await worker.check(await shop.addOrders(8));

  // Counted, they would be a second apart.
  expect(await shop.value(JOURNALLED_OVER_MS)).toBeLessThan(6000);
});

test('limits.ordersPerSecond also holds for cancelVia', async (t) => {
  const service = await startService(t, () => 200);
  const { cancel: _, ...mapping } = ORDERS;
  const orders = { ...mapping, cancelled: "status = 'CANCELLED'", cancelVia: { url: service.url } };
  const shop = await startShop(t, { config: { orders, steps: [], scan: NO_SCAN, limits: { ordersPerSecond: 4 } } });
  const worker = await shop.worker();

  await worker.check(await shop.addOrders(5));

  expect(await shop.value(JOURNALLED_OVER_MS)).toBeGreaterThan(800);
});

test('two workers do not take each other for checkouts', async (t) => {
  const shop = await startShop(t, { config: { scan: NO_SCAN } });
  const workers = [await shop.worker(), await shop.worker()];
  const ids = await shop.addOrders(8000);

  await Promise.all(workers.map((worker, half) => worker.check(ids.filter((_, index) => index % 2 === half))));

  // A clash rolls back a group that has been journalled, which leaves a gap in the journal's ids.
  expect(await shop.query('SELECT COUNT(*) AS n, MAX(id) AS last FROM order_timeout_journal')).toEqual([
    { n: 8000, last: 8000 },
  ]);
  expect(await shop.faults()).toEqual([]);
});
