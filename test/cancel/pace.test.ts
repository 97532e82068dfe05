import { expect, test } from 'vitest';
import { startService } from '../support/service.ts';
import { NO_SCAN, ORDERS, startShop } from '../support/shop.ts';

const GROUPS = 'SELECT COUNT(*) AS n FROM orders WHERE cancelled_at IS NOT NULL GROUP BY cancelled_at';
const JOURNALLED_OVER_MS = 'SELECT MAX(created_at) - MIN(created_at) FROM order_timeout_journal';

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

  // An order that loses a row takes its entry back, which leaves a gap in the journal's ids.
  expect(await shop.query('SELECT COUNT(*) AS n, MAX(id) AS last FROM order_timeout_journal')).toEqual([
    { n: 8000, last: 8000 },
  ]);
  expect(await shop.faults()).toEqual([]);
});
