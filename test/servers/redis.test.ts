import { expect, type TestContext, test } from 'vitest';
import { connectRedis, ping } from '../../src/lib/redis/connect.ts';
import { eventAndJobWork, expectCleanLog, logged, queuePrefix } from '../support/outages.ts';
import { ownRedis, redisUrl } from '../support/servers.ts';
import { startShop } from '../support/shop.ts';
import { startRelay } from './relay.ts';
import { told } from './told.ts';

async function shopWithAcl(t: TestContext, ...rules: string[]) {
  const server = await ownRedis(t);
  const shop = await startShop(t, { redis: server.url() });
  await shop.redis.acl('SETUSER', 'worker', 'on', '>a-long-password', '&*', '+@all', ...rules);
  shop.config.redis = server.url().replace('//', '//worker:a-long-password@');
  return shop;
}

test('the reconnect after READONLY is no outage, and a Redis that has stopped is one', async (t) => {
  const [server, absent] = await Promise.all([ownRedis(t), ownRedis(t)]);
  await absent.stop();
  const client = connectRedis({ kind: 'single', host: '127.0.0.1', port: server.port, db: 0 });
  t.onTestFinished(() => client.disconnect());
  await ping(client);
  await client.replicaof('127.0.0.1', absent.port);

  await expect(client.set('key', 1)).rejects.toThrow('READONLY');
  await expect(ping(client)).resolves.toBeUndefined();

  await server.stop();
  await expect(ping(client)).rejects.toThrow('ECONNREFUSED');
});

test("an ACL without the queue's keys is named by doctor and in the log, and orders are cancelled", async (t) => {
  const shop = await shopWithAcl(t, '~shop_*', '~order-timeout:*');
  expect(await told(shop)).toContain(`and the keys ~${queuePrefix(shop)}:*`);

  const worker = await shop.spawn();

  await logged(worker, 'NOPERM');
  await shop.cancelled(await shop.addOrder());
  expectCleanLog(t, worker, shop, 2);
});

test('the documented ACL, which has no INFO, is enough and leaves the log clean', async (t) => {
  const keys = ['~shop_*', '~order-timeout:*', '~{order-timeout:*'];
  const shop = await shopWithAcl(t, ...keys, 'resetchannels', '&__keyevent@0__:expired', '-@dangerous');
  expect(await told(shop)).not.toMatch(/^failed/m);

  const worker = await shop.spawn();

  await eventAndJobWork(shop);
  expectCleanLog(t, worker, shop, 0);
});

test('protocol=2 works through a proxy that lacks HELLO and INFO', async (t) => {
  const shop = await startShop(t);
  const relay = await startRelay(t, redisUrl(), { '\nhello\r': '\nnever\r', '\ninfo\r': '\nnone\r' });

  await shop.worker({ redis: `${relay.url}?protocol=2` });

  await eventAndJobWork(shop);
  expect(relay.sent).not.toContain('\nnever\r');
});

test('a worker that is refused its db says so, and stays out of db 0', async (t) => {
  const shop = await startShop(t);
  const worker = await shop.spawn({ redis: redisUrl(99) });

  await shop.cancelled(await shop.addOrder());

  await logged(worker, 'DB index is out of range');
  expect(await shop.redis.keys(`${queuePrefix(shop)}*`)).toEqual([]);
  expectCleanLog(t, worker, shop, 3);
});
