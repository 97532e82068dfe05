import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ownRedis } from '../support/servers.ts';
import { startService } from '../support/service.ts';
import { RELEASE_STOCK, startShop } from '../support/shop.ts';

const removing = readFileSync(new URL('../../docs/operations.md', import.meta.url), 'utf8').split('## Removing it')[1];

test("the manual's steps for removing it leave only what is the shop's", async (t) => {
  const service = await startService(t, () => (service.calls.length === 1 ? 503 : 200));
  const from = "SELECT id AS order_id, 'sold' AS target, 1 AS amount FROM orders WHERE id IN (:ids)";
  const steps = [
    RELEASE_STOCK,
    { name: 'count', redis: { command: 'incrby', from } },
    { name: 'tell', http: { url: service.url } },
  ];
  const shop = await startShop(t, { redis: (await ownRedis(t)).url(), config: { steps } });
  const schema = async () => {
    const tables = (await shop.query('SHOW TABLES')).map((row) => Object.values(row)[0]);
    const definitions = await Promise.all(tables.map((table) => shop.query('SHOW CREATE TABLE ??', [table])));
    return JSON.stringify(definitions).replace(/ AUTO_INCREMENT=\d+/g, '');
  };
  const before = await schema();
  const worker = await shop.worker();
  await shop.addOrders(3, { dueIn: 200, key: true });
  await shop.entriesIn('done', 3);
  await worker.stop();

  await shop.query(/```sql\n(.*?)```/s.exec(removing)[1]);
  for (const [, pattern] of removing.matchAll(/^\| `(.+?\*)`/gm)) {
    const keys = await shop.redis.keys(pattern.replace('<database>', shop.database).replace('<name>', 'orders'));
    expect(keys, pattern).not.toEqual([]);
    await shop.redis.del(keys);
  }

  expect(await schema()).toBe(before);
  expect(await shop.redis.keys('*')).toEqual(['sold']);
});
