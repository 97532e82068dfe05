import { expect, test } from 'vitest';
import { ownRedis, redisUrl } from '../support/servers.ts';
import { NO_SCAN, ORDERS, STOCK, startShop, utc } from '../support/shop.ts';
import { until } from '../support/until.ts';

const HOUR = 3_600_000;

test.for([0, 5])('an event cancels with the scan off, in Redis db %i', async (db, t) => {
  const shop = await startShop(t, { redis: redisUrl(db), config: { scan: NO_SCAN } });
  await shop.worker();
  const unkeyed = await shop.addOrder();
  const keyed = await shop.addOrder({ lines: [[1, 3]] });

  await shop.expire(keyed);

  expect(await shop.entriesIn('done')).toMatchObject([{ order_id: keyed, found_by: 'event' }]);
  expect(await shop.status(unkeyed)).toBe('UNPAID');
  expect(await shop.stock()).toBe(STOCK - 1);
});

test('the scan cancels an order whose event was lost', async (t) => {
  const shop = await startShop(t);
  await shop.worker();
  const [overdue, fresh] = await shop.addOrders(2, (index) => ({ dueIn: index === 0 ? -60_000 : 600_000 }));

  expect(await shop.entriesIn('done')).toMatchObject([{ order_id: overdue, found_by: 'scan' }]);
  expect(await shop.status(fresh)).toBe('UNPAID');
  expect(await shop.faults()).toEqual([]);
});

test('the wheel cancels an order without a key between two scans', async (t) => {
  const shop = await startShop(t);
  await shop.worker();
  const id = await shop.addOrder({ dueIn: 4000 });

  expect(await shop.entriesIn('done')).toMatchObject([{ order_id: id, found_by: 'wheel' }]);
  expect(await shop.faults()).toEqual([]);
});

test('the wheel cancels on a Redis without notifications, also when a key has no TTL', async (t) => {
  const redis = await ownRedis(t, { args: ['--notify-keyspace-events', ''] });
  const shop = await startShop(t, { redis: redis.url() });
  await shop.worker();
  const [, lasting] = await shop.addOrders(2, { dueIn: 4000, key: true });
  await shop.redis.persist(shop.prefix + lasting);

  expect(await shop.entriesIn('done', 2)).toMatchObject([{ found_by: 'wheel' }, { found_by: 'wheel' }]);
  expect(await shop.faults()).toEqual([]);
});

test('an order is on time although Redis is slow to collect its key', async (t) => {
  const redis = await ownRedis(t);
  const shop = await startShop(t, { redis: redis.url(), config: { scan: NO_SCAN } });
  await shop.redis.eval("for i = 1, 100000 do redis.call('SET', 'other:' .. i, 1, 'EX', 3600) end", 0);
  const id = await shop.addOrder({ dueIn: 4000, key: true });
  await shop.worker();

  const [entry] = await shop.entriesIn('done');

  expect(entry.order_id).toBe(id);
  expect(entry.cancelled_at - entry.deadline_at).toBeLessThan(1000);
});

test('a key that expires too soon cancels nothing, and the order goes at its deadline', async (t) => {
  const shop = await startShop(t, { config: { scan: NO_SCAN } });
  await shop.worker();
  const id = await shop.addOrder({ dueIn: 1500 });

  await shop.expire(id);
  await shop.cancelled(id);

  expect(await shop.faults()).toEqual([]);
});

test('an extended deadline holds, although the wheel and the key have the old one', async (t) => {
  const shop = await startShop(t);
  await shop.worker();
  const [extended, other] = await shop.addOrders(2, (index) => ({ dueIn: 3500 + index * 200, key: true }));
  await shop.scanned();

  await shop.query('UPDATE orders SET expires_at = ? WHERE id = ?', [utc(Date.now() + HOUR), extended]);
  await shop.cancelled(other);

  expect(await shop.status(extended)).toBe('UNPAID');
  expect(await shop.faults()).toEqual([]);
});

test('an overdue order waits for its live key', async (t) => {
  const shop = await startShop(t, { config: { scan: NO_SCAN } });
  const keyEnds = Date.now() + 3000;
  await shop.addOrder({ key: 3000 });
  await shop.worker();

  const [entry] = await shop.entriesIn('done');

  expect(entry.cancelled_at).toBeGreaterThanOrEqual(keyEnds);
});

test('a DATETIME at +08:00 on a UTC server is read rightly by a worker in a third zone', async (t) => {
  const shop = await startShop(t, { config: { orders: { ...ORDERS, timezone: '+08:00' } } });
  const [due, notDue] = await shop.addOrders(2, (index) => ({ dueIn: 8 * HOUR + (index === 0 ? -60_000 : 60_000) }));
  await shop.spawn({}, { env: { TZ: 'America/Los_Angeles' } });

  await shop.cancelled(due);
  await shop.expire(notDue);
  await shop.scanned();

  expect(await shop.status(notDue)).toBe('UNPAID');
  // NOW() in `cancel` writes the shop's wall-clock time.
  expect(
    await shop.value(
      'SELECT ROUND(TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), cancelled_at) / 60) + 0e0 FROM orders WHERE id = ?',
      [due],
    ),
  ).toBe(8);
});

test('look-alike ids and foreign keys cancel nothing', async (t) => {
  const shop = await startShop(t, { config: { scan: NO_SCAN } });
  await shop.worker();
  for (const id of ['0', '10', '12', '99']) await shop.addOrder({ id });

  const lookAlikes = ['12abc', '012', '1e1', ' 12', '12 ', '12.0', '+12', '0x0C', '', "12' OR 1=1 --", '１２'];
  for (const text of [...lookAlikes, Buffer.from([0xff, 0x00])]) await shop.expire(text);
  for (const key of ['12', `x${shop.prefix}12`, 'order:timeout:12', Buffer.from([0xff, 0x00])])
    await shop.redis.set(key, 1, 'PX', 1);
  await until(
    'the foreign keys to expire',
    async () => (await shop.redis.exists('12', `x${shop.prefix}12`, 'order:timeout:12')) === 0,
  );
  await shop.expire('99');
  await shop.cancelled('99');

  expect(await shop.count('UNPAID')).toBe(3);
});

test('orders from before adoption stay, unless an event or check names them', async (t) => {
  const shop = await startShop(t);
  const [byEvent, byCheck] = await shop.addOrders(5, { dueIn: -16 * 60_000 });
  const recent = await shop.addOrder({ dueIn: -14 * 60_000 });
  const worker = await shop.worker();
  await shop.cancelled(recent);
  await shop.scanned();
  expect(await shop.count('UNPAID')).toBe(5);
  expect(await shop.value('SELECT before_adoption FROM order_timeout_mappings')).toBe(5);

  await shop.expire(byEvent);
  await worker.check([byCheck, 'no such id', 987n]);
  expect(await shop.status(byCheck)).toBe('CANCELLED');
  await shop.cancelled(byEvent);

  expect(await shop.count('UNPAID')).toBe(3);
  await expect(worker.check([2 ** 53])).rejects.toThrow('Pass a string');
});

test('a backlog of several pages goes in large groups, by time and by id', async (t) => {
  for (const dropIndex of [false, true]) {
    const shop = await startShop(t, { config: { scan: NO_SCAN } });
    if (dropIndex) await shop.query('ALTER TABLE orders DROP INDEX status');
    await shop.addOrders(4500, (index) => ({ dueIn: -1000 * (1 + (index % 2)), lines: [[1 + (index % 20), 2]] }));
    await shop.worker();

    await shop.cancelledCount(4500);

    expect(await shop.faults()).toEqual([]);
    expect(await shop.value('SELECT COUNT(DISTINCT cancelled_at) FROM orders')).toBeLessThan(100);
  }
});
