import { expect, test } from 'vitest';
import { ownRedis } from '../support/servers.ts';
import { NO_SCAN, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const ORDERS = 8000;

test('the listener sits out a burst, and the orders whose events it missed go too', async (t) => {
  const redis = await ownRedis(t);
  const shop = await startShop(t, { redis: redis.url(), config: { scan: NO_SCAN } });
  const listening = async () => (await shop.redis.pubsub('NUMSUB', '__keyevent@0__:expired'))[1] === 1;
  await shop.worker();
  const ids = await shop.addOrders(ORDERS);
  const letGo = await shop.hold('SELECT * FROM order_timeout_journal FOR UPDATE');

  await shop.redis.eval(
    "for _, id in ipairs(ARGV) do redis.call('SET', KEYS[1] .. id, 1, 'PX', 1) end",
    1,
    shop.prefix,
    ...ids,
  );
  await until('the listener to hang up', async () => !(await listening()));
  await letGo();

  await shop.cancelledCount(ORDERS, 40_000);
  await until('the listener to return', listening);
  expect(await shop.value("SELECT COUNT(*) FROM order_timeout_journal WHERE found_by = 'scan'")).toBeGreaterThan(0);
  expect(await shop.faults()).toEqual([]);
});
