/** A `redis` step gives back what the order held when it was cancelled, whatever becomes of its rows. */
import { expect, type TestContext, test } from 'vitest';
import { replay } from '../../src/ops/dead-letters.ts';
import { startService } from '../support/service.ts';
import { ORDERS, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const PURGE = 'DELETE FROM order_lines; DELETE FROM orders';

async function startCountedShop(t: TestContext, where = '') {
  const shop = await startShop(t, { config: { retry: { fast: [], slow: [] } } });
  const key = `${shop.database}:left`;
  const from = `SELECT order_id, '${key}' AS target, quantity AS amount
    FROM order_lines JOIN orders ON orders.id = order_id WHERE order_id IN (:ids) ${where}`;
  await shop.addOrders(10, { lines: [[1, 3]] });
  return { shop, count: { name: 'count', redis: { command: 'incrby', from } }, left: () => shop.redis.get(key) };
}

test('the shop purges its cancelled orders while the step before waits', async (t) => {
  const { shop, count, left } = await startCountedShop(t);
  const service = await startService(t, () => 503);
  await shop.worker({ steps: [{ name: 'tell', http: { url: service.url } }, count] });
  await shop.entriesIn('dead', 10);

  await shop.query(PURGE);
  service.reply = () => 200;
  await replay(await shop.context(), {}, 'test');

  await shop.entriesIn('done', 10);
  expect(await left()).toBe('30');
});

test("the mapping's own step deletes the lines", async (t) => {
  const { shop, count, left } = await startCountedShop(t);

  await shop.worker({ steps: [{ name: 'clear', sql: 'DELETE FROM order_lines WHERE order_id IN (:ids)' }, count] });

  await shop.entriesIn('done', 10);
  expect(await left()).toBe('30');
});

test.for(['cancel', 'cancelVia'])('with %s, a query that finds only cancelled orders has its rows', async (how, t) => {
  const { shop, count, left } = await startCountedShop(t, "AND status = 'CANCELLED'");
  const run = ({ orderId }) => shop.query("UPDATE orders SET status = 'CANCELLED' WHERE id = ?", [orderId]);
  const via = { cancel: undefined, cancelVia: { run }, cancelled: "status = 'CANCELLED'" };

  await shop.worker({ orders: { ...ORDERS, ...(how === 'cancelVia' && via) }, steps: [count] });

  await shop.entriesIn('done', 10);
  expect(await left()).toBe('30');
});

test('so it has where the shop cancels but answers with an error, and a person replays', async (t) => {
  const { shop, count, left } = await startCountedShop(t, "AND status = 'CANCELLED'");
  const cancel = (id: string) => shop.query("UPDATE orders SET status = 'CANCELLED' WHERE id = ?", [id]);
  const { url } = await startService(t, ({ orderId }) => cancel(orderId).then(() => 503));
  const via = { cancel: undefined, cancelVia: { url }, cancelled: "status = 'CANCELLED'" };
  await shop.worker({ orders: { ...ORDERS, ...via }, steps: [count] });
  await shop.entriesIn('dead', 10);

  await replay(await shop.context(), { orderId: '1' }, 'test');

  await shop.entriesIn('done');
  expect(await left()).toBe('3');
});

test('a query that fails only once the order is cancelled is a letter, and not an empty order', async (t) => {
  const { shop, count } = await startCountedShop(
    t,
    "AND IF(status = 'CANCELLED', (SELECT id FROM skus WHERE id <= orders.id), 0)",
  );

  await shop.worker({ steps: [count] });

  await shop.cancelledCount(10);
  await until('the step', async () => (await shop.entries('open')).length === 0);
  expect(await shop.entries('dead')).toHaveLength(9);
});

test('a query that fails holds up no cancellation, and its letter does not take a purged order for an empty one', async (t) => {
  const { shop, count, left } = await startCountedShop(t, 'AND (SELECT id FROM skus WHERE id <= orders.id) > 0');
  await shop.worker({ steps: [count] });
  await shop.entriesIn('dead', 9);
  expect([await shop.count('CANCELLED'), await left()]).toEqual([10, '3']);

  await shop.query(PURGE);
  await replay(await shop.context(), {}, 'test');

  expect((await shop.entriesIn('dead', 9)).map(({ reason }) => reason)).toEqual(Array(9).fill('order is gone'));
});
