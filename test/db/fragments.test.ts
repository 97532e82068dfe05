import { expect, test } from 'vitest';
import { startSandbox } from '../support/sandbox.ts';
import { startService } from '../support/service.ts';
import { NO_SCAN, ORDERS, startShop, utc } from '../support/shop.ts';
import { until } from '../support/until.ts';
import { startTable } from './table.ts';

/** An order this old is from before adoption, so no scan takes it. */
const DAY = 86_400_000;
const overdue = () => utc(Date.now() - 1000);

test('an OR in `unpaid` reaches neither an order with no balance nor one that is not due', async (t) => {
  const balance = 'EXISTS (SELECT 1 FROM balances b WHERE b.order_id = orders.id AND b.owed > 0)';
  const unpaid = `status = 0 AND ${balance} OR status = 1 AND ${balance} -- part paid`;
  const table = await startTable(t, { orders: { unpaid }, config: { scan: NO_SCAN } });
  await table.query(
    'CREATE TABLE balances (order_id BIGINT, owed INT); INSERT INTO balances VALUES (1, 5), (2, 5), (3, 0), (4, 5), (5, 5)',
  );
  const worker = await table.worker();
  await table.insert([1, 2, 3, 4, 5].map((id) => [id, id === 4 ? utc(Date.now() + 600_000) : utc(Date.now() - DAY)]));
  await table.query('UPDATE orders SET status = 1 WHERE id = 2');

  expect((await (await table.open()).due(0, Date.now())).toSorted()).toEqual(['1', '2', '5']);
  await worker.check([1, 2, 3, 4]);

  expect(await table.cancelled()).toEqual(['1', '2']);
});

test("`?` and `:id` inside the shop's quotes reach the server as written", async (t) => {
  const table = await startTable(t, {
    orders: { unpaid: "status = 0 AND kind = 'why? order:id'", cancel: "status = 4, kind = 'late?? :ids \\\\?'" },
    config: { steps: [{ name: 'note', sql: "INSERT INTO notes VALUES (:id, 'is :id ? /* :ids */') -- or :ids?" }] },
  });
  await table.query('CREATE TABLE notes (order_id INT, note TEXT)');
  await table.insert([
    [1, overdue(), 'why? order:id'],
    [2, overdue(), 'why? order?'],
  ]);

  await table.worker();

  await expect.poll(table.cancelled, { timeout: 20_000 }).toEqual(['1']);
  expect(await table.value('SELECT kind FROM orders WHERE id = 1')).toBe('late?? :ids \\?');
  expect(await table.query('SELECT * FROM notes')).toEqual([{ order_id: 1, note: 'is :id ? /* :ids */' }]);
});

test("the shop's tables may be in another database than the worker's", async (t) => {
  const shop = await startShop(t);
  const own = await startSandbox(t);
  const from = `SELECT order_id, sku_id AS target, quantity AS amount FROM ${shop.database}.order_lines WHERE order_id IN (:ids)`;
  await shop.addOrders(2);

  await own.worker({
    orders: { ...ORDERS, table: `${shop.database}.orders`, unpaid: "orders.status = 'UNPAID'" },
    steps: [
      { name: 'stock', restore: { from, table: `${shop.database}.skus`, key: 'id', set: 'stock = stock + :amount' } },
    ],
  });

  await shop.cancelledCount(2);
  expect(await shop.faults()).toEqual([]);
  expect(await shop.query("SHOW TABLES LIKE 'order\\_timeout%'")).toEqual([]);
});

test('two mappings share a database, a Redis and an id, and keep their work apart', async (t) => {
  const hook = await startService(t);
  const shop = await startShop(t, { config: { scan: NO_SCAN } });
  await shop.query('CREATE TABLE bookings LIKE orders');
  const tell = (path: string) => [{ name: 'tell', http: { url: hook.url + path } }];
  await shop.worker({ steps: tell('/orders') });
  await shop.worker({
    name: 'bookings',
    orders: { ...ORDERS, table: 'bookings' },
    steps: tell('/bookings'),
    timeoutKeyPrefix: `${shop.prefix}booking:`,
  });
  await shop.addOrders(2, { dueIn: -DAY });
  await shop.query('INSERT INTO bookings SELECT * FROM orders');

  for (const key of ['1', 'booking:1', 'booking:2']) await shop.expire(key);

  await shop.entriesIn('done', 3);
  await until('the calls', () => hook.calls.length >= 3);
  expect(hook.calls.map(({ url, orderId }) => `${url}/${orderId}`).toSorted()).toEqual([
    '/bookings/1',
    '/bookings/2',
    '/orders/1',
  ]);
  expect(new Set(hook.calls.map(({ headers }) => headers['webhook-id'])).size).toBe(3);
  expect(await shop.status('2')).toBe('UNPAID');
});
