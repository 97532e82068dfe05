import { expect, test } from 'vitest';
import { NO_SCAN, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const LARGEST = 'SELECT MAX(n) FROM (SELECT COUNT(cancelled_at) AS n FROM orders GROUP BY cancelled_at) g';

test('groups stay small while the shop takes orders, and grow once it has stopped', async (t) => {
  const shop = await startShop(t, { config: { scan: NO_SCAN } });
  await shop.addOrders(30_000);
  // Each cancellation brings a new order, so the shop is busy however slowly this test runs. No SKU is fought over.
  await shop.query(`CREATE TABLE open (selling BOOL); INSERT INTO open VALUES (TRUE)`);
  const sell = {
    name: 'sell',
    sql: 'INSERT INTO orders (id) SELECT MAX(id) + 1000000 FROM orders, open WHERE id IN (:ids) HAVING COUNT(*) > 0',
  };
  await shop.worker({ steps: [...shop.config.steps, sell] });

  await shop.cancelledCount(1000);
  expect(await shop.value(LARGEST)).toBe(40);
  await shop.query('DELETE FROM open');

  await until('a large group', async () => (await shop.value(LARGEST)) > 40, 30_000);
});

test('limits.ordersPerSecond spreads a burst over small groups', async (t) => {
  const shop = await startShop(t, { config: { limits: { ordersPerSecond: 100, connections: 1 } } });
  await shop.addOrders(150);
  await shop.worker();

  await shop.cancelledCount(150);

  expect(await shop.value(LARGEST)).toBe(10);
  expect(
    await shop.value('SELECT TIMESTAMPDIFF(MICROSECOND, MIN(cancelled_at), MAX(cancelled_at)) FROM orders'),
  ).toBeGreaterThan(1_000_000);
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
