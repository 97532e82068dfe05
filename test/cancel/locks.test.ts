/** What the transaction locks, and that it waits for none of it. */

import { expect, test } from 'vitest';
import { readNeeds, targetsOf, writeShop } from '../../src/cancel/writes.ts';
import { Locks } from '../../src/db/shop/targets.ts';
import { openCore } from '../support/core.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';

const PAYMENTS = 'CREATE TABLE payments (id INT PRIMARY KEY, order_id BIGINT, state INT, KEY (order_id))';
const SETTLED = 'SELECT 1 FROM payments p WHERE p.order_id = orders.id AND p.state = 1';
const LOCK_WAITS =
  "SELECT COUNT(*) FROM information_schema.innodb_trx WHERE trx_state = 'LOCK WAIT' AND trx_query LIKE ?";

test.for([
  [`NOT EXISTS (${SETTLED})`, 'INSERT INTO payments VALUES (9, 2, 1)'],
  [`NOT EXISTS (${SETTLED})`, 'UPDATE payments SET state = 1 WHERE id = 2'],
  [
    'EXISTS (SELECT 1 FROM payments WHERE order_id = orders.id AND state = 0)',
    'UPDATE payments SET state = 1 WHERE id = 2',
  ],
  [
    '(SELECT MAX(state) FROM payments WHERE order_id = orders.id FOR UPDATE SKIP LOCKED) = 0',
    'INSERT INTO payments VALUES (9, 2, 1)',
  ],
  [
    `NOT EXISTS (${SETTLED} UNION SELECT 1 FROM skus WHERE skus.id = -orders.id)`,
    'INSERT INTO payments VALUES (9, 2, 1)',
  ],
])('an order waits for a payment that is under way in another table: %s, %s', async ([unpaid, payment], t) => {
  const shop = await startShop(t, { config: { orders: { ...ORDERS, unpaid: `status = 'UNPAID' AND ${unpaid}` } } });
  const ids = await shop.addOrders(3);
  await shop.query(`${PAYMENTS}; INSERT INTO payments SELECT id, id, 0 FROM orders`);
  const core = await openCore(shop);
  const commit = await shop.hold(payment);

  expect(await core.cancel(ids)).toEqual(['cancelled', 'busy', 'cancelled']);
  await commit();
  expect(await core.cancel(['2'])).toEqual(['settled']);
  expect(await shop.faults()).toEqual([]);
});

test('a stored function that reads the payments cannot be locked, and is refused', async (t) => {
  const shop = await startShop(t, {
    config: { orders: { ...ORDERS, unpaid: "status = 'UNPAID' AND NOT is_paid(id)" } },
  });
  await shop.query(PAYMENTS);
  await shop.query(
    'CREATE FUNCTION is_paid(o BIGINT) RETURNS BOOL RETURN EXISTS (SELECT 1 FROM payments WHERE order_id = o)',
  );

  await expect(shop.context()).rejects.toThrow(/orders\.unpaid uses is_paid.*as a subquery/);
});

test('nor may it read a view that a lock does not reach through', async (t) => {
  const unpaid = `${ORDERS.unpaid} AND id NOT IN (SELECT order_id FROM totals)`;
  const shop = await startShop(t, { config: { orders: { ...ORDERS, unpaid } } });
  await shop.query('CREATE VIEW totals AS SELECT order_id, COUNT(*) AS n FROM order_lines GROUP BY order_id');

  await expect(shop.context()).rejects.toThrow(/orders\.unpaid uses totals/);
});

test('a group takes back the entry that it wrote ahead for an order whose SKU is busy', async (t) => {
  const shop = await startShop(t);
  const ids = await shop.addOrders(100, (index) => ({ lines: [[index === 7 ? 2 : 1, 1]] }));
  await shop.hold('SELECT * FROM skus WHERE id = 2 FOR UPDATE');

  const outcomes = await (await openCore(shop)).cancel(ids);

  expect(outcomes).toEqual(ids.map((_, index) => (index === 7 ? 'busy' : 'cancelled')));
  expect(await shop.count('CANCELLED')).toBe(99);
  expect(await shop.entries('done')).toHaveLength(99);
  expect(await shop.faults()).toEqual([]);
});

const KEYED = 'id INT PRIMARY KEY, order_id BIGINT, used INT, KEY (order_id)';

test.for([
  [KEYED, 'UPDATE coupons SET used = 0 WHERE order_id IN (:ids)'],
  [KEYED, 'UPDATE coupons SET used = 0 WHERE order_id = :id AND used = 1 ORDER BY id LIMIT 1 -- one copy'],
  [KEYED, 'UPDATE `coupons` AS c JOIN orders o ON o.id = c.order_id SET c.used = c.used - 1 WHERE o.id IN (:ids)'],
  [KEYED, 'UPDATE orders o LEFT JOIN coupons c ON c.order_id = o.id SET used = 0, o.kind = 1 WHERE o.id = :id'],
  [
    KEYED,
    'UPDATE coupons, (SELECT id AS owner FROM orders WHERE id IN (:ids)) d SET used = 0 WHERE order_id = d.owner',
  ],
  [KEYED, 'DELETE FROM coupons WHERE order_id IN (SELECT id FROM orders WHERE id IN (:ids))'],
  [KEYED, 'DELETE c FROM coupons c JOIN orders o ON o.id = c.order_id WHERE o.id IN (:ids)'],
  [KEYED, 'DELETE FROM c USING coupons AS c JOIN orders ON orders.id = c.order_id WHERE orders.id = :id'],
  ['id INT PRIMARY KEY, order_id BIGINT, used INT', 'DELETE FROM coupons WHERE order_id IN (:ids)'],
  ['id INT, order_id BIGINT, used INT, PRIMARY KEY (id, order_id)', 'UPDATE coupons SET used = 0 WHERE order_id = :id'],
  ['id INT, order_id BIGINT, used INT, KEY (id), KEY (order_id)', 'UPDATE coupons SET used = 0 WHERE order_id = :id'],
])('a busy row costs only its own order, and is not waited for: (%s) %s', async ([columns, sql], t) => {
  const shop = await startShop(t, { config: { steps: [RELEASE_STOCK, { name: 'coupon', sql }] } });
  const ids = await shop.addOrders(4);
  await shop.query(`CREATE TABLE coupons (${columns}); INSERT INTO coupons SELECT id, id, 1 FROM orders WHERE id < 4`);
  const core = await openCore(shop);
  const commit = await shop.hold('SELECT * FROM coupons WHERE id = 2 FOR UPDATE');

  const cancelling = core.cancel(ids);
  const over = new AbortController();
  void cancelling.finally(() => over.abort());
  while (!over.signal.aborted) expect(await shop.value(LOCK_WAITS, ['%coupons%used%'])).toBe(0);

  expect(await cancelling).toEqual(['cancelled', 'busy', 'cancelled', 'cancelled']);
  expect(await shop.query('SELECT id FROM coupons WHERE used = 1')).toEqual([{ id: 2 }]);
  expect(await shop.query('SELECT order_id FROM order_timeout_journal ORDER BY 1')).toHaveLength(3);
  await commit();
  expect(await core.cancel(['2'])).toEqual(['cancelled']);
  expect(await shop.query('SELECT id FROM coupons WHERE used = 1')).toEqual([]);
  expect(await shop.faults()).toEqual([]);
});

test('a row that a statement comes to need only after the writes before it is not waited for either', async (t) => {
  const sql =
    "UPDATE coupons SET used = 0 WHERE order_id = (SELECT id FROM orders WHERE id = :id AND status = 'CANCELLED')";
  const shop = await startShop(t, { config: { steps: [RELEASE_STOCK, { name: 'coupon', sql }] } });
  const ids = await shop.addOrders(3);
  await shop.query(`CREATE TABLE coupons (${KEYED}); INSERT INTO coupons SELECT id, id, 1 FROM orders`);
  await shop.hold('SELECT * FROM coupons WHERE id = 2 FOR UPDATE');

  expect(await (await openCore(shop)).cancel(ids)).toEqual(['cancelled', 'busy', 'cancelled']);
  expect(await shop.query('SELECT id FROM coupons WHERE used = 1')).toEqual([{ id: 2 }]);
  expect(await shop.faults()).toEqual([]);
});

test.for([
  ['has not committed', false, 'written'],
  ['has committed and locked', true, 'Busy'],
] as const)(
  'a row that was gone when the group took its targets is not waited for, if the shop %s it anew',
  async (row, t) => {
    const [, committed, outcome] = row;
    const sql = 'UPDATE coupons SET used = 0 WHERE order_id = :id';
    const shop = await startShop(t, { config: { steps: [{ name: 'coupon', sql }] } });
    const ids = [await shop.addOrder()];
    const insert = 'INSERT INTO coupons SELECT 1, 1, 1';
    await shop.query(`CREATE TABLE coupons (${KEYED}); ${insert}`);
    const core = await openCore(shop);

    const writing = core.journal.db.transaction(async (trx) => {
      const [needs, locks] = [await readNeeds(trx, core, ids), new Locks(trx)];
      await shop.query('DELETE FROM coupons');
      await locks.take(targetsOf(needs, ids[0]));
      if (committed) await shop.query(insert);
      await shop.hold(committed ? 'SELECT * FROM coupons FOR UPDATE' : insert);
      return writeShop(trx, core, ids, { needs, locks });
    });

    // A wait would end in the server's time-out, which is a plain Failure.
    expect(
      await writing.then(
        () => 'written',
        (error) => error.constructor.name,
      ),
    ).toBe(outcome);
  },
);
