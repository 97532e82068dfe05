import { setTimeout as sleep } from 'node:timers/promises';
import { test, vi } from 'vitest';
import { eventAndJobWork, expectAllCancelledOnce, expectCleanLog, linesOf, logged } from '../support/outages.ts';
import { startProxy } from '../support/proxy.ts';
import { ownRedis } from '../support/servers.ts';
import { NO_SCAN, startShop } from '../support/shop.ts';

vi.setConfig({ testTimeout: 150_000 });

async function shopOnOwnRedis(t, config = {}, args: string[] = []) {
  const redis = await ownRedis(t, { args });
  return { redis, shop: await startShop(t, { redis: redis.url(), config }) };
}

test.concurrent('after Redis was stopped for 30 s under an idle worker, new jobs run without a restart', async (t) => {
  const { redis, shop } = await shopOnOwnRedis(t, { scan: NO_SCAN });
  const worker = await shop.spawn();
  await eventAndJobWork(shop);

  await redis.stop();
  await sleep(30_000);
  await redis.start();

  await eventAndJobWork(shop);
  await expectAllCancelledOnce(t, shop);
  await logged(worker, 'Redis works again');
  expectCleanLog(t, worker, shop, 3);
});

test.concurrent('a worker that starts without Redis cancels, and takes Redis up when it comes', async (t) => {
  const { redis, shop } = await shopOnOwnRedis(t);
  await redis.stop();
  const id = await shop.addOrder();
  const worker = await shop.spawn();
  await shop.cancelled(id);
  await logged(worker, `Redis at 127.0.0.1:${redis.port}: connect ECONNREFUSED`);

  await redis.start();

  await eventAndJobWork(shop);
  await expectAllCancelledOnce(t, shop);
  expectCleanLog(t, worker, shop, 3);
});

test.concurrent('silent Redis sockets are replaced, and the orders of the gap go', async (t) => {
  const { redis, shop } = await shopOnOwnRedis(t, { scan: NO_SCAN });
  const proxy = await startProxy(t, redis.port);
  const worker = await shop.spawn({ redis: `redis://127.0.0.1:${proxy.port}` });
  await eventAndJobWork(shop);

  proxy.silence();
  const missed = await shop.addOrder();
  await shop.expire(missed);

  await shop.cancelled(missed);
  await logged(worker, 'listening for expired keys', 2);
  await eventAndJobWork(shop);
  await expectAllCancelledOnce(t, shop);
  expectCleanLog(t, worker, shop, 3);
});

test.concurrent.for([
  { state: 'out of memory', says: 'OOM', on: ['maxmemory', '1'], off: ['maxmemory', '0'] },
  { state: 'read-only', says: 'READONLY', on: [], off: [] },
])(
  'while Redis is $state orders are cancelled, Redis is not hammered, and jobs run again after',
  async ({ says, on, off }, t) => {
    const { shop } = await shopOnOwnRedis(t);
    // A replica of a primary that is not there stays read-only.
    const absent = await ownRedis(t);
    await absent.stop();
    const first = await shop.spawn();
    await eventAndJobWork(shop);
    await (on.length ? shop.redis.call('CONFIG', 'SET', ...on) : shop.redis.replicaof('127.0.0.1', absent.port));
    // One that has not yet found the queue empty asks for jobs in another way.
    const second = await shop.spawn();

    const stats = async () => {
      const text = await shop.redis.info('stats');
      const read = (name) => Number(new RegExp(`${name}:(\\d+)`).exec(text)?.[1]);
      return { at: Date.now(), errors: read('total_error_replies'), connections: read('total_connections_received') };
    };
    const before = await stats();
    for (let round = 0; round < 8; round++) await shop.cancelled(await shop.addOrder());
    const after = await stats();
    const perSecond = (name) => (after[name] - before[name]) / ((after.at - before.at) / 1000);
    await logged(first, says);

    await (off.length ? shop.redis.call('CONFIG', 'SET', ...off) : shop.redis.replicaof('NO', 'ONE'));
    await eventAndJobWork(shop);
    await expectAllCancelledOnce(t, shop);
    for (const worker of [first, second]) expectCleanLog(t, worker, shop, 3);
    t.expect(perSecond('errors')).toBeLessThan(50);
    t.expect(perSecond('connections')).toBeLessThan(5);
  },
);

test.concurrent('a wrong password is named once and never shown, and the right one is taken up', async (t) => {
  const { redis, shop } = await shopOnOwnRedis(t);
  await shop.redis.acl('SETUSER', 'worker', 'on', '>the-old-password', '~*', '&*', '+@all');
  const id = await shop.addOrder();
  const worker = await shop.spawn({ redis: `redis://worker:the-new-password@127.0.0.1:${redis.port}` });
  await shop.cancelled(id);
  await logged(worker, 'WRONGPASS');

  await shop.redis.acl('SETUSER', 'worker', '>the-new-password');

  await eventAndJobWork(shop);
  expectCleanLog(t, worker, shop, 3);
  t.expect(worker.output).not.toContain('the-new-password');
});

test.concurrent('an eviction policy or a needless password prints nothing outside the log', async (t) => {
  const { redis, shop } = await shopOnOwnRedis(t, {}, ['--maxmemory-policy', 'volatile-lru']);
  const worker = await shop.spawn({ redis: `redis://:not-asked-for@127.0.0.1:${redis.port}` });

  await eventAndJobWork(shop);

  expectCleanLog(t, worker, shop, 0);
  t.expect(linesOf(worker, 'listening for expired keys')).toHaveLength(1);
});
