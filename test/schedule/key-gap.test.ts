import { expect, type TestContext, test } from 'vitest';
import type { Loose } from '../support/sandbox.ts';
import { ownRedis } from '../support/servers.ts';
import { startAlertSink } from '../support/service.ts';
import { ORDERS, startShop } from '../support/shop.ts';
import { told } from '../support/small-shop.ts';
import { until } from '../support/until.ts';

const MINUTE = 60_000;

async function startKeyedShop(t: TestContext, orders: Loose = {}, options: Loose = {}) {
  const alerts = await startAlertSink(t);
  const config = {
    orders: { ...ORDERS, ...orders },
    alerts: alerts.config,
    scan: { cron: '* * * * * *', window: '1d' },
  };
  return { alerts, shop: await startShop(t, { ...options, config }) };
}

test('keys that live two minutes longer, as a margin, hold back their own orders and raise no alert', async (t) => {
  const { shop, alerts } = await startKeyedShop(t);
  const [first] = await shop.addOrders(10, { key: 2 * MINUTE });
  await shop.worker();
  await shop.scanned();

  await shop.expire(first);

  await shop.cancelled(first);
  expect([await shop.count('CANCELLED'), alerts.all()]).toEqual([1, []]);
  expect(await told(shop)).not.toContain('time zone');
});

test('a shop that has shortened its timeout passes doctor, and its new orders go on time', async (t) => {
  const { shop, alerts } = await startKeyedShop(t, { deadline: undefined, timeoutFrom: 'expires_at', timeout: '2s' });
  await shop.addOrders(10, { key: 60 * MINUTE });
  expect(await told(shop)).not.toContain('failed');
  await shop.worker();
  expect(await until('the warning', () => alerts.raised('')[0])).toMatchObject({ level: 'warning' });

  await shop.cancelled(await shop.addOrder({ dueIn: 0, key: 2000 }));

  expect(await shop.count('CANCELLED')).toBe(1);
});

test.for([
  ['+08:00', 'after'],
  ['-08:00', 'before'],
])('deadlines that are read in %s are a warning, which ends when a key agrees', async ([timezone, side], t) => {
  const { shop, alerts } = await startKeyedShop(t, { timezone });
  await shop.addOrders(3, { dueIn: 10 * MINUTE, key: true });
  await shop.worker();

  expect(await until('the alert', () => alerts.raised('')[0])).toMatchObject({
    level: 'warning',
    title: `Timeout keys end 8h ${side} their orders' deadlines`,
  });
  await shop.query(`UPDATE orders SET expires_at = CONVERT_TZ(expires_at, '+00:00', '${timezone}') WHERE id = 1`);

  await until('the all-clear', () => alerts.cleared('key-gap').length);
  expect(await shop.count('CANCELLED')).toBe(0);
});

test('while Redis is away, an order waits for the end of the key that a worker has seen', async (t) => {
  const redis = await ownRedis(t);
  const { shop } = await startKeyedShop(t, {}, { redis: redis.url() });
  const held = await shop.addOrder({ key: 20 * MINUTE });
  const first = await shop.worker();
  await first.check([held]);
  await first.stop();
  await redis.stop();

  const second = await shop.worker();
  await shop.cancelled(await shop.addOrder());
  await second.check([held]);
  expect(await shop.status(held)).toBe('UNPAID');

  await shop.query('UPDATE order_timeout_keys SET ends_at = ends_at - ?', [20 * MINUTE]);
  await shop.cancelled(held);
});

test('a shop without keys gives four buyers more time: they wait, with no alert, and all others go', async (t) => {
  const alerts = await startAlertSink(t);
  const shop = await startShop(t, { config: { alerts: alerts.config } });
  await shop.addOrders(10);
  await shop.addOrders(4, { key: 30 * MINUTE });
  await shop.worker();
  await shop.cancelledCount(10);
  await shop.scanned();

  await shop.cancelled(await shop.addOrder());
  expect(await shop.count('UNPAID')).toBe(4);
  expect(alerts.all()).toEqual([]);
});

test('a due order whose key has 30 days left is asked about once a scan, and holds up no other', async (t) => {
  const [redis, alerts] = [await ownRedis(t), await startAlertSink(t)];
  const shop = await startShop(t, { redis: redis.url(), config: { alerts: alerts.config } });
  const id = await shop.addOrder({ key: 30 * 1440 * MINUTE });
  const started = Date.now();
  await shop.worker();

  await shop.cancelled(await shop.addOrder());
  await shop.scanned();

  expect(alerts.all()).toEqual([]);
  expect(await shop.status(id)).toBe('UNPAID');
  const asked = Number(/cmdstat_pttl:calls=(\d+)/.exec(await shop.redis.info('commandstats'))?.[1]);
  expect(asked).toBeLessThan(10 + 5 * ((Date.now() - started) / 1000));
});
