import { expect, test } from 'vitest';
import { migrate, pendingMigrations } from '../../src/db/journal/migrate.ts';
import { execute, select } from '../../src/db/query.ts';
import { classifySql } from '../../src/lib/failure.ts';
import { flavor, mysqlOnly } from '../support/servers.ts';
import { ORDERS, startShop } from '../support/shop.ts';
import { smallShop } from '../support/small-shop.ts';
import { startRelay } from './relay.ts';
import { told } from './told.ts';

test('a server on which SKIP LOCKED takes no lock is refused, before anything is written', async (t) => {
  const shop = await startShop(t);
  await shop.addOrders(2);
  const { url: database } = await startRelay(t, shop.url, { 'FOR UPDATE SKIP LOCKED': '' });

  await expect(shop.firstWorker({ database })).rejects.toThrow('takes no lock');

  expect(await shop.query("SHOW TABLES LIKE 'order_timeout%'")).toEqual([]);
  expect(await told(shop, { database })).toMatch(/failed mysql: .*takes no lock/);
});

test('a server is checked once for all shards, also while the shop holds the first order', async (t) => {
  const shop = await startShop(t);
  const [first] = await shop.addOrders(2, { dueIn: 600_000 });
  await shop.hold('SELECT * FROM orders WHERE id = ? FOR UPDATE', [first]);
  const relay = await startRelay(t, shop.url);
  const orders = { ...ORDERS, unpaid: "status = 'UNPAID' AND id % 2 = ${N}" };

  await shop.worker({ database: relay.url, orders, shards: { even: { N: 0 }, odd: { N: 1 } } });

  expect(relay.sent.match(/SHOW SESSION VARIABLES|LIMIT 1 FOR UPDATE/g)).toHaveLength(2);
});

test('rows that share an id are not taken for a lock that failed', async (t) => {
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id INT, tenant INT, status INT, due DATETIME, PRIMARY KEY (id, tenant));
     INSERT INTO orders VALUES (1, 1, 1, NOW()), (1, 2, 1, NOW())`,
    { orders: { unpaid: 'tenant = 1 AND status = 0' } },
  );
  // The second row is taken, as if another shard's check held the first just then, and let go of it at once.
  const { url: database } = await startRelay(t, shop.url, {
    'WHERE `id` IS NOT NULL LIMIT 1': 'WHERE tenant = 2 LIMIT 1',
  });

  expect(await shop.told({ database })).not.toContain('failed');
});

test('every command names the version that it needs and exits 2, unless only the number is old', async (t) => {
  const shop = await startShop(t);
  const oldNumber = { 'SELECT VERSION()': "SELECT '5.7.44'" };
  const { url: database } = await startRelay(t, shop.url, { ...oldNumber, 'SKIP LOCKED': 'SKIP UNSEEN' });
  const commands = [['init', '--database', database], ['migrate'], ['doctor'], ['rehearse'], ['worker']];

  const results = await Promise.all(commands.map((command) => shop.cli(command, { database })));

  for (const result of results)
    expect(result).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/runs MySQL 5.7.44.*MySQL 8.0.1 or MariaDB 10.6/),
    });
  expect(await shop.query("SHOW TABLES LIKE 'order_timeout%'")).toEqual([]);
  expect(await told(shop, { database: (await startRelay(t, shop.url, oldNumber)).url })).toContain('ok mysql');
});

test('a proxy that ignores wait_timeout is refused, unless it is said to have limits of its own', async (t) => {
  const shop = await startShop(t);
  const { url: database } = await startRelay(t, shop.url, { ' wait_timeout = 6,': '' });

  await expect(shop.firstWorker({ database })).rejects.toThrow(/wait_timeout is 28800, not 6.*proxy-timeouts=true/);

  await shop.worker({ database: `${database}&proxy-timeouts=true`, limits: { connections: 1 } });
  await shop.cancelled(await shop.addOrder());
});

test('a proxy that ignores the isolation level is refused in any case', async (t) => {
  const shop = await startShop(t);
  const { url } = await startRelay(t, shop.url, { "= 'READ-COMMITTED'": '= DEFAULT' });

  await expect(shop.firstWorker({ database: `${url}&proxy-timeouts=true` })).rejects.toThrow('is REPEATABLE-READ');
});

test('where GET_LOCK is refused, three migrators at once all succeed', async (t) => {
  const shop = await startShop(t);
  const { url: database } = await startRelay(t, shop.url, { GET_LOCK: 'NOT_HERE' });
  const { config, journal } = await shop.context({ database });

  await Promise.all([1, 2, 3].map(() => migrate(config.database)));

  expect(await pendingMigrations(journal.db)).toEqual([]);
});

test('a connection that has turned read-only leaves the pool, however it was used', async (t) => {
  const { db } = (await (await startShop(t)).context()).journal;
  const write = 'UPDATE skus SET stock = 1 WHERE id = 1';

  for (const run of [
    () => db.raw(write),
    () => execute(db, write),
    () => db.transaction((trx) => execute(trx, write)),
  ]) {
    const pooled = await Promise.all([db.client.acquireConnection(), db.client.acquireConnection()]);
    for (const connection of pooled) await connection.promise().query('SET SESSION TRANSACTION READ ONLY');
    for (const connection of pooled) await db.client.releaseConnection(connection);

    await expect(run()).rejects.toMatchObject({ errno: 1792 });
    await Promise.all([run(), run()]);
  }
});

test('an index that is switched off is never forced', async (t) => {
  const shop = await startShop(t);
  const off = flavor === 'mariadb' ? 'IGNORED' : 'INVISIBLE';
  await shop.query(`ALTER TABLE orders ALTER INDEX status ${off}; ALTER TABLE order_lines ALTER INDEX order_id ${off}`);

  await shop.worker({ steps: [{ name: 'lines', sql: 'DELETE FROM order_lines WHERE order_id IN (:ids)' }] });

  await shop.cancelled(await shop.addOrder());
});

mysqlOnly('a table that is rebuilt under a snapshot is a transient failure', async (t) => {
  const shop = await startShop(t);
  const { db } = (await shop.context()).journal;

  const reading = db.transaction(
    async (trx) => {
      await select(trx, 'SELECT * FROM orders');
      await shop.query('ALTER TABLE skus FORCE, ALGORITHM=COPY');
      await select(trx, 'SELECT * FROM skus');
    },
    { isolationLevel: 'repeatable read' },
  );

  expect(await reading.catch(classifySql)).toMatchObject({ class: 'transient', reason: 'SQL error 1412' });
});
