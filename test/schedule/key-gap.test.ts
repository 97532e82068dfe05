import { expect, type TestContext, test } from 'vitest';
import { resume } from '../../src/ops/pause.ts';
import { ownRedis } from '../support/servers.ts';
import { startAlertSink } from '../support/service.ts';
import { ORDERS, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const MINUTE = 60_000;
const FRESH = { dueIn: 10 * MINUTE, key: true } as const;

/** The shop writes UTC. Its worker was adopted long ago, so every deadline is within the scan's reach. */
async function startMisread(t: TestContext, timezone: string) {
  const alerts = await startAlertSink(t);
  const orders = { ...ORDERS, timezone };
  const shop = await startShop(t, {
    config: { orders, alerts: alerts.config, scan: { cron: '* * * * * *', window: '1d' } },
  });
  const keyed = await shop.addOrders(3, FRESH);
  const keyless = await shop.addOrder({ dueIn: 10 * MINUTE });
  const worker = await shop.worker();
  await until('the alert', () => alerts.raised('').length);
  return { shop, alerts, keyed, keyless, worker };
}

test('deadlines read 8 hours early: the brake holds, also as the keys run out and after a restart', async (t) => {
  const { shop, alerts, keyed, keyless, worker } = await startMisread(t, '+08:00');
  await worker.check([...keyed, keyless]);
  await worker.stop();
  await shop.redis.del(keyed.map((id) => shop.prefix + id));
  await (await shop.worker()).check([...keyed, keyless]);
  await shop.scanned();

  expect(await shop.count('CANCELLED')).toBe(0);
  expect(alerts.all().filter(({ key }) => key.startsWith('paused'))).toMatchObject([
    { level: 'critical', detail: expect.stringContaining("Timeout keys end 8h after their orders' deadlines") },
  ]);
});

test('resume lifts the brake, and the same evidence does not set it again', async (t) => {
  const { shop, keyless } = await startMisread(t, '+08:00');

  await resume(await shop.context(), undefined, 'test');
  await shop.cancelled(keyless);
  await shop.scanned();

  await shop.cancelled(await shop.addOrder());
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

test('the brake ends when the mapping changes', async (t) => {
  const { shop, alerts, keyed, worker } = await startMisread(t, '+08:00');
  await worker.stop();
  await shop.redis.del(keyed.map((id) => shop.prefix + id));
  const overdue = await shop.addOrder();

  await shop.worker({ orders: ORDERS });

  await shop.cancelled(overdue);
  await until('the all-clear', () => alerts.cleared('paused:cancel:brake').length);
  expect(await shop.count('CANCELLED')).toBe(1);
});

test('the brake ends when the keys agree again', async (t) => {
  const { shop, alerts, keyless } = await startMisread(t, '+08:00');

  await shop.query('UPDATE orders SET expires_at = expires_at + INTERVAL 8 HOUR WHERE id <> ?', [keyless]);

  await shop.cancelled(keyless);
  await until('the all-clear', () => alerts.cleared('paused:cancel:brake').length);
  expect(await shop.count('CANCELLED')).toBe(1);
});

test('deadlines read 8 hours late: one alert that stays, no cancellation at an event, and no brake', async (t) => {
  const { shop, alerts, keyed } = await startMisread(t, '-08:00');

  await shop.expire(keyed[0] ?? '');
  await shop.cancelled(await shop.addOrder({ dueIn: -481 * MINUTE }));
  await shop.scanned();

  expect(await shop.count('CANCELLED')).toBe(1);
  expect(Number(await shop.value('SELECT key_gap FROM order_timeout_mappings'))).toBeLessThan(-479 * MINUTE);
  expect(alerts.all()).toMatchObject([
    { level: 'critical', title: "Timeout keys end 8h before their orders' deadlines" },
  ]);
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
