/** What a worker costs the database, in rows and statements. */
import { expect, type TestContext, test } from 'vitest';
import type { Loose } from '../support/sandbox.ts';
import { NO_SCAN, ORDERS, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';
import { startWiretap } from '../support/wiretap.ts';

const ORDERS_IN_TABLE = 30_000;
const [SCANS, SHARDS] = [4, 3];

async function startTapped(t: TestContext, config: Loose) {
  const shop = await startShop(t, { config });
  const tap = await startWiretap(t, shop.url);
  shop.config.database = tap.url;
  const sent = (pattern: RegExp) => tap.statements.filter((sql) => pattern.test(sql));
  return {
    ...shop,
    sent,
    /** Forgets what has been sent, and waits for some scans. */
    async idle() {
      await shop.scanned();
      tap.statements.length = 0;
      await until('some scans', () => sent(/^update .*`scanned_at`/).length >= SCANS);
    },
    /** Runs the statements again, on a connection that counts its rows. */
    async rowsReadBy(statements: string[]) {
      const connection = await shop.pool.getConnection();
      const read = async () => {
        const [rows] = await connection.query<Loose>("SHOW SESSION STATUS LIKE 'Handler_read%'");
        return rows.reduce((sum, { Value }) => sum + Number(Value), 0);
      };
      const before = await read();
      for (const sql of statements) await connection.query(sql);
      return (await read().finally(() => connection.release())) - before;
    },
  };
}

const refund = { name: 'refund', run: () => {} };

test.concurrent.for([
  ['random ids', 'MODIFY id CHAR(36)', {}],
  ['random ids, beside another shard', 'MODIFY id CHAR(36)', { shards: { a: { T: 'orders' }, b: { T: 'other' } } }],
  [
    'onLatePayment and an index on the deadline alone',
    'DROP KEY status, ADD KEY (expires_at)',
    { onLatePayment: [refund] },
  ],
] as const)('an idle scan reads a small part of the table, with %s', async ([, change, config], t) => {
  const table = 'shards' in config ? '${T}' : 'orders';
  const shop = await startTapped(t, { ...config, orders: { ...ORDERS, table }, steps: [] });
  await shop.query(`ALTER TABLE orders ${change}; CREATE TABLE other LIKE orders`);
  // The paid orders of three days.
  await shop.addOrders(ORDERS_IN_TABLE, (index) => ({ dueIn: -8640 * index, lines: [] }));
  await shop.query("UPDATE orders SET status = 'PAID'; ANALYZE TABLE orders");
  await shop.migrated();
  await shop.query('INSERT INTO order_timeout_mappings (name, adopted_at) VALUES (?, 0)', [
    'shards' in config ? 'orders.a' : 'orders',
  ]);
  await shop.worker();

  await shop.idle();

  const reads = shop.sent(/^SELECT .*FROM `orders`/s);
  expect(reads.length).toBeGreaterThan(0);
  expect((await shop.rowsReadBy(reads)) / SCANS).toBeLessThan(ORDERS_IN_TABLE / 20);
});

test('an idle worker keeps within 3,600 statements an hour', async (t) => {
  const shop = await startTapped(t, { scan: { cron: '*/2 * * * * *' } });
  await shop.addOrder({ dueIn: 3_600_000 });
  await shop.worker();

  await shop.idle();

  const heartbeats = shop.sent(/ AS pending,|^UPDATE order_timeout_workers/).length;
  const perScan = (shop.sent(/./).length - heartbeats) / SCANS;
  // By default there are 120 scans in an hour, and 1,200 heartbeats of two statements.
  expect(120 * perScan + 2400).toBeLessThan(3600);
});

test('the events of orders that a shard has on its wheel send nothing to the other shards', async (t) => {
  const numbers = [...Array.from({ length: SHARDS }).keys()];
  const shards = Object.fromEntries(numbers.map((N) => [`s${N}`, { N }]));
  const shop = await startTapped(t, { shards, orders: { ...ORDERS, table: 't_${N}' }, steps: [] });
  await shop.query(numbers.map((N) => `CREATE TABLE t_${N} LIKE orders`).join(';'));
  const ids = await shop.addOrders(5, (index) => ({ id: String(7000 + index), dueIn: 600_000 }));
  // Once this one has gone, the others are on the wheel.
  await shop.addOrder({ dueIn: 3000 });
  await shop.query('INSERT INTO t_0 SELECT * FROM orders');
  await shop.worker({ scan: NO_SCAN });
  await shop.entriesIn('done');

  await shop.query('UPDATE t_0 SET expires_at = UTC_TIMESTAMP()');
  await shop.query('INSERT INTO t_1 (id, expires_at) VALUES (8000, UTC_TIMESTAMP())');
  for (const id of [...ids, '8000']) await shop.expire(id);
  await shop.entriesIn('done', ids.length + 2);

  expect(shop.sent(/`t_2`.* IN \(7\d{3}\b/)).toEqual([]);
  expect(shop.sent(/`t_2`.* IN \(8000\)/)).toHaveLength(1);
});
