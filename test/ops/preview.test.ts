import { expect, test, vi } from 'vitest';
import { pause } from '../../src/ops/pause.ts';
import { preview, previewOrders } from '../../src/ops/preview.ts';
import { restrictedUser } from '../support/accounts.ts';
import { ownRedis } from '../support/servers.ts';
import { ORDERS, RELEASE_STOCK, STOCK, startShop } from '../support/shop.ts';

const HOUR = 3_600_000;

test('a user with SELECT alone sees, before any migration, what a first start then cancels', async (t) => {
  const shop = await startShop(t);
  const due = await shop.addOrders(12, (index) => ({ dueIn: -60_000 + index }));
  const [old, keyed, coming] = await shop.addOrders(3, (index) =>
    index === 1 ? { key: 50_000 } : { dueIn: (index - 1) * HOUR },
  );
  const database = await restrictedUser(shop, { orders: 'SELECT', order_lines: 'SELECT', skus: 'SELECT' });
  const context = await shop.context({ database });

  expect(await preview(context)).toMatchObject({
    firstStart: true,
    due: { count: 12, sample: due.slice(0, 10).map((orderId) => ({ orderId })) },
    waiting: { count: 1, sample: [{ orderId: keyed }] },
    coming: { count: 1, sample: [{ orderId: coming }] },
    beforeAdoption: 1,
    example: { orderId: due[0], verdict: 'due' },
  });
  const named = await previewOrders(context, [old, keyed, coming, '999', '1e1']);
  expect(named.map(({ verdict }) => verdict)).toEqual([
    'before-adoption',
    'key-live',
    'not-due',
    'nothing-to-cancel',
    'nothing-to-cancel',
  ]);

  await shop.worker();
  await shop.cancelledCount(12);
  await shop.scanned();
  expect(await shop.count('CANCELLED')).toBe(12);
});

test('it shows each row before and after, each statement and each call, and calls nothing', async (t) => {
  const shop = await startShop(t);
  const id = await shop.addOrder({
    lines: [
      [1, 2],
      [1, 3],
      [99, 1],
    ],
  });
  await shop.redis.set(`${shop.database}:${id}`, 'cached');
  const run = vi.fn();
  const evict = `SELECT id AS order_id, CONCAT('${shop.database}:', id) AS target FROM orders WHERE id IN (:ids)`;
  const context = await shop.context({
    orders: { ...ORDERS, cancel: "orders.`status` = CONCAT('CANCEL', 'LED, =') /* a, b */, kind = status" },
    steps: [
      RELEASE_STOCK,
      { name: 'lines', sql: 'DELETE FROM order_lines WHERE order_id = :id' },
      { name: 'evict', redis: { command: 'del', from: evict } },
      { name: 'tell', run },
    ],
    payment: { channels: [{ run }] },
  });
  await shop.migrated();

  const [order] = await previewOrders(context, [id]);

  expect(order?.effects).toMatchObject([
    { step: 'payment', kind: 'call' },
    {
      step: 'cancel',
      changes: [
        { column: 'status', before: 'UNPAID', after: 'CANCELLED, =' },
        { column: 'kind', before: null, after: undefined },
      ],
    },
    { table: 'skus', key: '1', amount: '5', changes: [{ column: 'stock', before: STOCK - 5, after: `${STOCK}` }] },
    { table: 'skus', key: '99', changes: null },
    { step: 'lines', sql: `DELETE FROM order_lines WHERE order_id = ${id}` },
    { step: 'evict', call: `DEL ${shop.database}:${id}` },
    { step: 'tell', kind: 'call' },
  ]);
  expect(run).not.toHaveBeenCalled();
  expect(await shop.redis.get(`${shop.database}:${id}`)).toBe('cached');
});

test('it says when a pause holds orders, and when Redis could not be asked', async (t) => {
  const server = await ownRedis(t);
  const shop = await startShop(t, { redis: server.url() });
  await (await shop.worker()).stop();
  await shop.addOrder();
  const context = await shop.context();
  await pause(context, 'release-stock', 'test');

  expect(await preview(context)).toMatchObject({
    held: expect.stringContaining('release-stock is paused'),
    example: { verdict: 'held' },
    keysAsked: true,
  });
  await server.stop();
  expect(await preview(context)).toMatchObject({ keysAsked: false });
});
