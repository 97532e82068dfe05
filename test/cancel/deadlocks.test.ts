/** Shops that cannot deadlock themselves, stopped at the moment at which the worker could make them. */

import { expect, type TestContext, test } from 'vitest';
import { runGroup } from '../../src/cancel/group.ts';
import { forShare } from '../../src/db/dialect.ts';
import { checkOrderIndexes, checkSnapshots } from '../../src/ops/doctor/locks.ts';
import { openCore } from '../support/core.ts';
import { flavor, mysqlOnly, ownMysql } from '../support/servers.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

type Shop = Awaited<ReturnType<typeof startShop>>;

async function connect(t: TestContext, shop: Shop) {
  const connection = await shop.pool.getConnection();
  t.onTestFinished(() => connection.destroy());
  return connection;
}

/** Starts a group, and stops it once it has locked its orders. The function that it returns lets it finish. */
async function stopHalfway(t: TestContext, shop: Shop, cancel: () => Promise<unknown[]>) {
  const gate = await connect(t, shop);
  await gate.query('DO GET_LOCK(DATABASE(), 0)');
  await shop.query(`CREATE TRIGGER halfway BEFORE INSERT ON order_timeout_journal FOR EACH ROW
    SET @passed = GET_LOCK(DATABASE(), 60) + RELEASE_LOCK(DATABASE())`);
  const outcomes = cancel();
  const stopped = "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User lock'";
  await until('the group to stop', () => shop.value(stopped));
  return () => gate.query('DO RELEASE_LOCK(DATABASE())').then(() => outcomes);
}

async function numberedShop(t: TestContext, key: string, config = {}) {
  const shop = await startShop(t, { config });
  const ids = await shop.addOrders(3, { dueIn: -60_000 });
  await shop.query(`ALTER TABLE orders ADD sn VARCHAR(9), ADD ${key}; UPDATE orders SET sn = CONCAT('SN', id)`);
  return { shop, ids, core: await openCore(shop) };
}

test.for([
  ['KEY by_sn (sn, status)', ORDERS.cancel],
  ['KEY by_sn (status, sn, kind)', ORDERS.cancel],
  ['UNIQUE KEY by_sn (sn, status)', ORDERS.cancel],
  ['KEY by_sn (sn, status)', { sql: `UPDATE orders SET ${ORDERS.cancel} WHERE id IN (:ids)` }],
] as const)('a callback that waits for its order through %s is not killed, and wins (%#)', async ([key, cancel], t) => {
  const { shop, ids, core } = await numberedShop(t, key, { orders: { ...ORDERS, cancel } });
  const finish = await stopHalfway(t, shop, () => core.cancel(ids));
  const bySn = "sn = 'SN2' AND status = 'UNPAID'";

  const callback = shop.query(`UPDATE orders FORCE INDEX (by_sn) SET status = 'PAID' WHERE ${bySn}`);
  const waits = `SELECT 1 FROM information_schema.processlist
    WHERE db = DATABASE() AND info LIKE 'UPDATE orders FORCE INDEX (by_sn)%' AND time >= 1`;
  await until('the callback to wait', () => shop.value(waits));
  await Promise.all([finish(), callback]);

  await until('the others to go', async () => (await core.cancel(ids)) && (await shop.count('CANCELLED')) === 2);
  expect(await shop.status('2')).toBe('PAID');
  expect(await shop.faults()).toEqual([]);
  expect(core.callbackDelay.ms).toBe(flavor === 'mysql' ? 2000 : 0);
});

mysqlOnly('such an index delays no order until a callback is met, and then only those that are just due', async (t) => {
  const { shop, ids, core } = await numberedShop(t, 'KEY by_sn (sn, status)');
  const [other, justDue] = await shop.addOrders(2, { dueIn: -1 });
  await shop.hold(`SELECT id FROM orders FORCE INDEX (by_sn) WHERE sn = 'SN3' ${forShare(core.journal.db)}`);
  // It is in no group, and has the same NULL in that index.
  await shop.hold('SELECT * FROM orders WHERE id = ? FOR UPDATE', [other]);

  expect(await core.cancel([justDue])).toEqual(['cancelled']);
  expect(core.callbackDelay.ms).toBe(0);
  expect(await core.cancel(ids)).toEqual(['cancelled', 'cancelled', 'busy']);
  expect(core.callbackDelay.ms).toBe(2000);

  const next = await shop.addOrder({ dueIn: -1 });
  await until('the next to go', async () => (await core.cancel([next])).includes('cancelled'));
  const lateness = 'SELECT TIMESTAMPDIFF(MICROSECOND, expires_at, cancelled_at) / 1000 FROM orders WHERE id = ?';
  expect(Number(await shop.value(lateness, [next]))).toBeGreaterThanOrEqual(2000);
});

mysqlOnly('doctor asks for a unique key on a number that only such an index has', async (t) => {
  const config = { orders: { ...ORDERS, number: 'sn' } };
  const { shop } = await numberedShop(t, 'KEY by_sn (sn, status)', config);
  const told = async () => checkOrderIndexes(await shop.context());

  const [{ level, fix }] = await told();
  expect(level).toBe('warning');
  await shop.query(fix);
  expect(await told()).toMatchObject([{ level: 'ok', message: expect.stringContaining('by_sn') }]);
  await shop.query('ALTER TABLE orders DROP KEY by_sn');
  expect(await told()).toEqual([]);
});

test('doctor speaks of innodb_snapshot_isolation where it is on', async (t) => {
  const own = flavor === 'mariadb' ? await ownMysql(t, { args: ['--innodb-snapshot-isolation=ON'] }) : undefined;
  const shop = await startShop(t, { mysql: own?.url() });

  const verdicts = await checkSnapshots(await shop.context());

  expect(verdicts).toMatchObject(own ? [{ message: expect.stringContaining('error 1020') }] : []);
});

const LOG = `CREATE TABLE buyers (id INT PRIMARY KEY, checkouts INT);
  INSERT INTO buyers SELECT id, 0 FROM orders; UPDATE orders SET kind = NULLIF(id, 3);
  CREATE TABLE log (order_id BIGINT, buyer INT, FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (buyer) REFERENCES buyers (id))`;
const BUYER = '(SELECT kind FROM orders WHERE id = :id)';

test('a group does not wait for the buyer that a foreign key names, while it holds the SKU that this buyer wants', async (t) => {
  const shop = await startShop(t);
  const ids = await shop.addOrders(3);
  await shop.query(LOG);
  const checkout = await connect(t, shop);
  await checkout.query('START TRANSACTION; UPDATE buyers SET checkouts = 1 WHERE id = 2');

  for (const sql of [
    'INSERT INTO log (buyer, order_id) SELECT kind AS buyer, id FROM orders WHERE id IN (:ids)',
    "INSERT INTO log SELECT id, kind FROM orders WHERE id IN (:ids) AND status = 'CANCELLED'",
    'INSERT IGNORE INTO log SELECT o.id, b.id FROM orders o LEFT JOIN buyers b ON b.id = o.kind WHERE o.id = :id',
    `INSERT INTO log VALUES (:id, ${BUYER})`,
    `INSERT INTO log SET order_id = :id, buyer = ${BUYER}`,
  ]) {
    const logging = await openCore(shop, { steps: [RELEASE_STOCK, { name: 'log', sql }] });
    await shop.query(`DELETE FROM log; DELETE FROM order_timeout_journal; UPDATE orders SET status = 'UNPAID'`);
    const group = ids.map((id) => ({ id, trigger: 'check' as const }));

    const { outcomes } = await runGroup(logging, group);

    // A wait that had timed out would not know the row.
    expect(outcomes.get('2'), sql).toMatchObject({ targets: [{ table: { table: { name: 'buyers' } }, key: '2' }] });
    expect(await shop.query('SELECT buyer FROM log ORDER BY order_id'), sql).toEqual([{ buyer: 1 }, { buyer: null }]);
  }
});

test('an INSERT whose foreign key no SELECT can foresee still runs, and its function only once an order', async (t) => {
  const steps = [
    { name: 'default', sql: 'INSERT INTO log VALUES (:id, DEFAULT)' },
    { name: 'drawn', sql: 'INSERT INTO log VALUES (:id, draw())' },
  ];
  const shop = await startShop(t, { config: { steps } });
  const ids = await shop.addOrders(2);
  await shop.query(`${LOG}; CREATE TABLE draws (id SERIAL)`);
  await shop.query(
    'CREATE FUNCTION draw() RETURNS INT MODIFIES SQL DATA BEGIN INSERT INTO draws VALUES (); RETURN 1; END',
  );

  expect(await (await openCore(shop)).cancel(ids)).toEqual(['cancelled', 'cancelled']);
  expect(await shop.value('SELECT COUNT(*) FROM draws')).toBe(2);
});
