import { expect, test } from 'vitest';
import { mysqlOnly, ownMysql, ownRedis } from '../support/servers.ts';
import { startAlertSink } from '../support/service.ts';
import { NO_SCAN, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

test.concurrent('nothing is lost or doubled when a worker is killed in the middle of a burst', async (t) => {
  const shop = await startShop(t);
  await shop.addOrders(3000, (index) => ({ lines: [[1 + (index % 20), 1]] }));
  const worker = await shop.spawn({ limits: { ordersPerSecond: 500 } });
  await shop.cancelledCount(200);

  await worker.stop('SIGKILL');
  expect(await shop.count('UNPAID')).toBeGreaterThan(0);
  await shop.worker();
  await shop.cancelledCount(3000);

  expect(await shop.faults()).toEqual([]);
  expect(await shop.entries('done')).toHaveLength(3000);
});

test.concurrent('orders that fell due during an outage longer than the window are cancelled at the next start', async (t) => {
  const shop = await startShop(t);
  await (await shop.worker()).stop();
  await shop.query('UPDATE order_timeout_mappings SET adopted_at = adopted_at - 86400000');
  await shop.addOrders(50, (index) => ({ dueIn: -3_600_000 - index * 60_000 }));
  const older = await shop.addOrder({ dueIn: -2 * 86_400_000 });

  await shop.worker();
  await shop.cancelledCount(50);
  await shop.scanned();

  expect(await shop.status(older)).toBe('UNPAID');
  expect(await shop.faults()).toEqual([]);
});

test.concurrent('orders are cancelled while Redis is stopped, and by events when it is back empty', async (t) => {
  const [redis, alerts] = [await ownRedis(t), await startAlertSink(t)];
  const shop = await startShop(t, { redis: redis.url(), config: { alerts: alerts.config } });
  await shop.worker();
  await shop.addOrders(20, { dueIn: 1500, key: true });

  await redis.stop('SIGKILL');
  await shop.cancelledCount(20);
  await until('the alert', () => alerts.raised('outage:redis')[0]);
  await redis.start();
  await until('the all-clear', () => alerts.cleared('outage:redis')[0]);
  await until('a subscriber', async () => (await shop.redis.pubsub('CHANNELS')).length > 0);
  // Too old for any scan, so only its event can name it.
  const old = await shop.addOrder({ dueIn: -3_600_000 });
  await shop.expire(old);
  await shop.cancelled(old);

  expect(alerts.all()).toHaveLength(2);
  expect(await shop.faults()).toEqual([]);
});

mysqlOnly.concurrent('nothing is lost when MySQL 8 restarts under a user with a password', async (t) => {
  const [mysql, alerts] = [
    await ownMysql(t, { args: ['--innodb-flush-log-at-trx-commit=1'] }),
    await startAlertSink(t),
  ];
  const shop = await startShop(t, { mysql: mysql.url(), config: { scan: NO_SCAN, alerts: alerts.config } });
  await shop.worker();
  await shop.addOrders(20, { dueIn: 1000, key: true });

  await mysql.stop('SIGKILL');
  await until('the alert', () => alerts.raised('outage:mysql')[0]);
  await mysql.start();
  // The worker must be the first to log in, while the server's password cache is still cold.
  await until('the all-clear', () => alerts.cleared('outage:mysql')[0]);
  await shop.cancelledCount(20);

  expect(alerts.all()).toHaveLength(2);
  expect(await shop.faults()).toEqual([]);
});

test.concurrent.for([
  [
    'a dropped column',
    'ALTER TABLE skus RENAME COLUMN stock TO gone',
    'ALTER TABLE skus RENAME COLUMN gone TO stock',
    'stock',
  ],
  ['a renamed orders table', 'RENAME TABLE orders TO gone', 'RENAME TABLE gone TO orders', 'orders'],
  ['a lost privilege', 'REVOKE UPDATE ON skus FROM @USER', 'GRANT UPDATE ON skus TO @USER', 'denied'],
])('%s parks nothing, alerts once and heals by itself', async ([, breakIt, mendIt, named], t) => {
  const alerts = await startAlertSink(t);
  const shop = await startShop(t, { config: { alerts: alerts.config } });
  await (await shop.worker()).stop();
  const user = shop.database;
  await shop.query(`CREATE USER ${user} IDENTIFIED BY 'worker-password'`);
  for (const row of await shop.query('SHOW TABLES'))
    await shop.query(`GRANT SELECT, INSERT, UPDATE, DELETE ON ?? TO ${user}`, Object.values(row));
  await shop.worker({ database: shop.url.replace(/\/\/.*@/, `//${user}:worker-password@`), steps: [RELEASE_STOCK] });
  await shop.addOrders(29, { dueIn: 1000, key: true });

  await shop.query(breakIt.replace('@USER', user));
  const alert = await until('the alert', () => alerts.raised('outage:mysql')[0]);
  await shop.query(mendIt.replace('@USER', user));
  // Without a key, so only a scan that has resumed can find it.
  await shop.addOrder();
  await shop.cancelledCount(30);
  await until('the all-clear', () => alerts.cleared('outage:mysql')[0]);

  expect(alert.detail).toContain(named);
  expect(alerts.all()).toHaveLength(2);
  expect(await shop.entries('done')).toHaveLength(30);
  expect(await shop.value('SELECT COUNT(*) FROM order_timeout_attempts')).toBe(0);
  expect(await shop.faults()).toEqual([]);
});
