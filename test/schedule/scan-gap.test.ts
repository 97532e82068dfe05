import { test } from 'vitest';
import { startShop } from '../support/shop.ts';

test.concurrent('an order that comes and falls due between two passes is found, although they are more than a window apart', async (t) => {
  const shop = await startShop(t, { config: { scan: { cron: '*/3 * * * * *', window: '1s' } } });
  await shop.worker();
  await shop.scanned();

  await shop.cancelled(await shop.addOrder({ dueIn: 0 }));
});

test.concurrent('a pass that the server has held up does not put the next one off', async (t) => {
  const shop = await startShop(t);
  await shop.worker();
  await shop.scanned();

  await shop.query('LOCK TABLES orders WRITE; DO SLEEP(1.8); UNLOCK TABLES');

  await shop.scanned();
});

test.concurrent.for([
  ['at the next scan, with the index that doctor asks for', '(status, expires_at)', 3000],
  ['soon, with an index on the deadline alone', '(expires_at)', 3],
] as const)('an order that unpaid has left out for longer than the window goes %s', async ([, index, minutes], t) => {
  const shop = await startShop(t, { config: { scan: { cron: '* * * * * *', window: '1m' } } });
  await shop.query('ALTER TABLE orders DROP INDEX status');
  const [paying] = await shop.addOrders(3000, (n) => ({ dueIn: -(minutes + n) * 60_000, lines: [] }));
  await shop.query("UPDATE orders SET status = IF(id = ?, 'PAYING', 'PAID')", [paying]);
  // Only now, or until the server's next purge it would hold 3,000 dead entries, which the plan counts as unpaid orders.
  await shop.query(`ALTER TABLE orders ADD INDEX ${index}`);
  await shop.migrated();
  await shop.query("INSERT INTO order_timeout_mappings (name, adopted_at) VALUES ('orders', 0)");
  await shop.worker();
  await shop.scanned();

  await shop.query("UPDATE orders SET status = 'UNPAID' WHERE id = ?", [paying]);

  await shop.cancelled(paying);
});
