import { test } from 'vitest';
import { groupBy } from '../../src/lib/lists.ts';
import { ownRedis } from '../support/servers.ts';
import { startService } from '../support/service.ts';
import { RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

test.concurrent.for(['the worker is killed midway', 'Redis is also flushed during the backoff'])(
  'with a service that fails or hangs on three calls in ten, all 2,000 orders arrive when %s',
  { timeout: 120_000 },
  async (fault, t) => {
    const { expect } = t;
    const service = await startService(
      t,
      () => (({ 0: 503, 3: 'hang', 7: 500 }) as const)[service.calls.length % 10] ?? 200,
    );
    const redis = await ownRedis(t);
    const steps = [
      RELEASE_STOCK,
      { name: 'tell', http: { url: service.url, timeout: '1s' }, retry: { slow: Array(20).fill('500ms') } },
    ];
    const shop = await startShop(t, { redis: redis.url(), config: { steps, scan: {} } });
    await shop.addOrders(2000);
    const first = await shop.spawn();
    await until('half to arrive', () => service.delivered().size > 800);

    await first.stop('SIGKILL');
    const killedAt = Date.now();
    // Locking, since the killed worker's last commit may still be on its way.
    const entries = await shop.query('SELECT order_id, claimed_by FROM order_timeout_journal FOR UPDATE');
    const held = entries.filter((entry) => entry.claimed_by).map((entry) => entry.order_id);
    await shop.spawn();
    if (fault.startsWith('Redis')) {
      await until('a retry in backoff', () => shop.value('SELECT MAX(attempts) FROM order_timeout_journal'));
      await shop.redis.flushall();
    }

    expect(held.length).toBeGreaterThan(0);
    const resumed = (id: string) => service.callsFor(id).some(({ at }) => at > killedAt + 500);
    await until("the killed worker's work to resume", () => held.every(resumed), killedAt + 30_000 - Date.now());
    await shop.entriesIn('done', 2000, 60_000);
    const keys = groupBy(service.calls, ({ headers }) => headers['webhook-id']);
    expect(service.delivered().size).toBe(2000);
    expect(keys.size).toBe(2000);
    expect([...keys.values()].filter((calls) => calls.some(({ orderId }) => orderId !== calls[0].orderId))).toEqual([]);
    expect(await shop.faults()).toEqual([]);
  },
);

test.concurrent('Redis keys and memory level off over three rounds of orders', async (t) => {
  const redis = await ownRedis(t);
  // The limit keeps groups to 200 orders, so each round has twice the jobs that are kept.
  const shop = await startShop(t, { redis: redis.url(), config: { limits: { ordersPerSecond: 2000 } } });
  await shop.spawn();
  const rounds = [];

  for (let round = 1; round <= 3; round++) {
    await shop.addOrders(8000, (index) => ({ key: 1, lines: [[1 + (index % 20), 1]] }));
    await until('the round', async () => !(await shop.value("SELECT 1 FROM orders WHERE status = 'UNPAID' LIMIT 1")));
    const keys = await shop.redis.keys('*cancel*');
    const sizes = await Promise.all(keys.map((key) => shop.redis.memory('USAGE', key, 'SAMPLES', 0)));
    rounds.push({ keys: await shop.redis.dbsize(), bytes: sizes.reduce((sum, size) => sum + size, 0) });
  }

  t.expect(Math.max(...rounds.map(({ keys }) => keys))).toBeLessThan(40);
  t.expect(Math.max(...rounds.map(({ bytes }) => bytes))).toBeLessThan(500_000);
  t.expect(await shop.faults()).toEqual([]);
});
