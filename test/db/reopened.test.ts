import { expect, type TestContext, test } from 'vitest';
import { startService } from '../support/service.ts';
import { RELEASE_STOCK, STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

async function startWithCancelledOrder(t: TestContext) {
  const hook = await startService(t);
  const shop = await startShop(t, { config: { steps: [RELEASE_STOCK, { name: 'tell', http: { url: hook.url } }] } });
  const id = await shop.addOrder({ dueIn: -60_000, lines: [[1, 3]] });
  await shop.worker();
  await shop.entriesIn('done');
  return { shop, hook, id };
}

test('an order reopened with a new time is cancelled again, under a new idempotency key', async (t) => {
  const { shop, hook, id } = await startWithCancelledOrder(t);

  await shop.query(`UPDATE skus SET stock = stock - 3 WHERE id = 1;
    UPDATE orders SET status = 'UNPAID', expires_at = expires_at + INTERVAL 1 SECOND`);

  await shop.entriesIn('done', 2);
  expect(await shop.status(id)).toBe('CANCELLED');
  expect(await shop.stock()).toBe(STOCK);
  expect(new Set(hook.callsFor(id).map(({ headers }) => headers['webhook-id'])).size).toBe(2);
});

test('an order reopened with its old time is one dead letter, and gives no stock back again', async (t) => {
  const { shop, hook, id } = await startWithCancelledOrder(t);

  await shop.query("UPDATE orders SET status = 'UNPAID'");
  await shop.entriesIn('dead');
  await shop.expire(id);
  await shop.scanned();

  expect(await shop.query('SELECT state, reason FROM order_timeout_journal ORDER BY id')).toMatchObject([
    { state: 'done' },
    { state: 'dead', reason: 'reopened with its old time' },
  ]);
  expect(await shop.status(id)).toBe('UNPAID');
  expect(await shop.stock()).toBe(STOCK);
  expect(hook.calls).toHaveLength(1);
});

test('retention keeps the cancellation of a reopened order, so that no event gives its stock back again', async (t) => {
  const shop = await startShop(t);
  const [reopened] = await shop.addOrders(2);
  const before = await shop.worker();
  await shop.entriesIn('done', 2);
  await shop.query("UPDATE orders SET status = 'UNPAID' WHERE id = ?", [reopened]);
  await shop.entriesIn('dead');
  await before.stop();
  await shop.query('UPDATE order_timeout_journal SET due_at = due_at - 31 * 86400000');

  const worker = await shop.worker();
  await until('the deletion', async () => (await shop.entries('done')).length < 2);
  await worker.check([reopened]);

  expect(await shop.status(reopened)).toBe('UNPAID');
  expect(await shop.stock()).toBe(STOCK);
});
