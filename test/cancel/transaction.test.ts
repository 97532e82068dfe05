import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { replay } from '../../src/ops/dead-letters.ts';
import { NO_SCAN, ORDERS, RELEASE_STOCK, STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const RELEASE_COUPON = { name: 'release-coupon', sql: 'UPDATE coupons SET used = used - 1 WHERE order_id IN (:ids)' };
const COUPONS = 'CREATE TABLE coupons (order_id BIGINT PRIMARY KEY, used INT NOT NULL CHECK (used >= 0))';

test('with two workers and payments racing the deadline, each order is wholly paid or wholly cancelled', async (t) => {
  const shop = await startShop(t);
  await shop.worker();
  await shop.worker();
  const deadline = Date.now() + 2500;
  const ids = await shop.addOrders(400, (index) => ({
    dueIn: 2500 + index * 5,
    key: true,
    // Two lines of an order share a SKU, and all orders share another.
    lines: [
      [1 + (index % 3), 1],
      [1 + (index % 3), 2],
      [7, 1 + (index % 4)],
    ],
  }));

  // From well before its deadline to well after, and most of them within a few milliseconds of it.
  const offsets = [-1000, -20, -5, 0, 5, 10, 20, 40, 80, 3000];
  const won = await Promise.all(
    ids.map(async (id, index) => {
      await sleep(deadline + index * 5 + offsets[index % offsets.length] - Date.now());
      return shop.pay(id);
    }),
  );

  const paid = won.filter(Boolean).length;
  expect(paid).toBeGreaterThan(0);
  expect(paid).toBeLessThan(400);
  expect(await shop.count('PAID')).toBe(paid);
  expect(await shop.entries('done')).toHaveLength(400 - paid);
  expect(await shop.faults()).toEqual([]);
});

test('an order that the shop holds locked delays no other, and is not cancelled if the holder pays it', async (t) => {
  const shop = await startShop(t, { config: { scan: NO_SCAN } });
  const [paying, reading] = await shop.addOrders(50);
  const commitPayment = await shop.hold("UPDATE orders SET status = 'PAID', paid_at = NOW(3) WHERE id = ?", [paying]);
  const commitRead = await shop.hold('SELECT * FROM orders WHERE id = ? FOR UPDATE', [reading]);
  await shop.worker();

  await shop.cancelledCount(48);
  await commitPayment();
  await commitRead();
  await shop.cancelled(reading);

  expect(await shop.status(paying)).toBe('PAID');
  expect(await shop.faults()).toEqual([]);
});

test('a SKU that the shop holds locked delays only its own orders, and costs them no attempt', async (t) => {
  const shop = await startShop(t, { config: { scan: NO_SCAN, retry: { fast: ['10ms'], slow: [] } } });
  await shop.addOrders(60, (index) => ({
    lines: [
      [1 + (index % 3), 1],
      [9, 1],
    ],
  }));
  const commit = await shop.hold('SELECT * FROM skus WHERE id = 2 FOR UPDATE');
  await shop.worker();

  await shop.cancelledCount(40);
  const later = await shop.addOrder({ dueIn: 2500, lines: [[9, 1]] });
  await shop.expire(later);
  await shop.cancelled(later);
  expect(await shop.count('UNPAID')).toBe(20);
  await commit();
  await shop.cancelledCount(61);

  expect(await shop.value('SELECT COUNT(*) FROM order_timeout_attempts')).toBe(0);
  expect(await shop.faults()).toEqual([]);
});

test('checkouts that lock rows in any order never die in a deadlock with a burst', async (t) => {
  const releaseSales = {
    name: 'release-sales',
    restore: { ...RELEASE_STOCK.restore, table: 'products', set: 'sold = sold - :amount' },
  };
  const shop = await startShop(t, { config: { steps: [RELEASE_STOCK, releaseSales] } });
  await shop.addOrders(4000, (index) => ({
    lines: [
      [1, 1],
      [2 + (index % 19), 2],
    ],
  }));
  await shop.query(`CREATE TABLE products (id INT PRIMARY KEY, sold INT NOT NULL);
    CREATE TABLE carts (id SERIAL); INSERT INTO products SELECT id, ${STOCK} - stock FROM skus`);
  const connection = await shop.pool.getConnection();
  t.onTestFinished(() => connection.destroy());

  await shop.worker();

  // One at a time, so that the only possible partner in a deadlock is the worker. Orders may wait until the rush ends.
  const burst = { over: false, checkouts: 0 };
  const checkingOut = (async () => {
    while (!burst.over && burst.checkouts < 2000) {
      const n = burst.checkouts++;
      const rows = [
        `skus WHERE id = 1`,
        `products WHERE id = ${2 + (n % 19)}`,
        `skus WHERE id = ${20 - (n % 19)}`,
        'products WHERE id = 1',
      ];
      const rotated = [...rows.slice(n % 4), ...rows.slice(0, n % 4)];
      await connection.query('START TRANSACTION');
      await connection.query('INSERT INTO carts VALUES ()');
      for (const row of n % 8 < 4 ? rotated : rotated.toReversed())
        await connection.query(`SELECT * FROM ${row} FOR UPDATE`);
      await connection.query('COMMIT');
    }
  })();
  await Promise.all([shop.cancelledCount(4000).finally(() => (burst.over = true)), checkingOut]);

  expect(burst.checkouts).toBeGreaterThan(20);
  expect(await shop.faults()).toEqual([]);
  expect(await shop.value('SELECT MAX(ABS(sold)) FROM products')).toBe(0);
  expect(await shop.entries('dead')).toEqual([]);
});

test('an order whose SQL fails is parked whole, the rest of its group goes, and a replay finishes it', async (t) => {
  const shop = await startShop(t, { config: { steps: [RELEASE_STOCK, RELEASE_COUPON] } });
  const ids = await shop.addOrders(100);
  await shop.query(`${COUPONS}; INSERT INTO coupons SELECT id, id <> ${ids[41]} FROM orders`);
  await shop.worker();

  await shop.cancelledCount(99);
  const letters = await shop.entriesIn('dead');
  await shop.scanned();
  expect(letters).toMatchObject([{ order_id: ids[41], step: 'release-coupon', class: 'permanent', attempts: 1 }]);
  expect(await shop.entries('dead')).toEqual(letters);
  expect(await shop.stock()).toBe(STOCK - 1);

  await shop.query('UPDATE coupons SET used = 1 WHERE order_id = ?', [ids[41]]);
  await replay(await shop.context(), {}, 'test');
  await shop.cancelled(ids[41]);
  expect(await shop.faults()).toEqual([]);
});

test('an order that is paid during its backoff, or as a dead letter, is never cancelled', async (t) => {
  const shop = await startShop(t, { config: { steps: [RELEASE_STOCK, RELEASE_COUPON], retry: { fast: ['2s'] } } });
  const [backingOff, dead] = await shop.addOrders(2);
  await shop.query(`${COUPONS}; INSERT INTO coupons VALUES (${backingOff}, 7), (${dead}, 0);
    CREATE TRIGGER flaky BEFORE UPDATE ON coupons FOR EACH ROW IF OLD.used = 7 THEN SIGNAL SQLSTATE '45000'; END IF`);
  await shop.worker();
  await shop.entriesIn('dead');
  await until('a failed attempt', async () => (await shop.entries('open'))[0]?.attempts === 1);

  await shop.pay(backingOff);
  await shop.pay(dead);
  await shop.query('DROP TRIGGER flaky; UPDATE coupons SET used = 1');
  await replay(await shop.context(), {}, 'test');

  expect(await shop.entriesIn('dropped', 2)).toMatchObject([{ note: 'it is paid' }, { note: 'it is paid' }]);
  expect(await shop.count('PAID')).toBe(2);
  expect(await shop.value('SELECT MIN(used) FROM coupons')).toBe(1);
  expect(await shop.faults()).toEqual([]);
});

test('two sql steps that fail by turns use up their attempts together', async (t) => {
  const steps = [0, 1].map((turn) => ({ name: `turn-${turn}`, sql: `CALL fail_at(${turn}, :id)` }));
  const shop = await startShop(t, { config: { steps, retry: { fast: ['50ms', '50ms'] } } });
  await shop.query(`CREATE PROCEDURE fail_at(turn INT, id BIGINT)
    IF (SELECT COUNT(*) FROM order_timeout_attempts) % 2 = turn THEN SIGNAL SQLSTATE '45000'; END IF`);
  await shop.addOrder();
  await shop.worker();

  expect(await shop.entriesIn('dead')).toMatchObject([{ step: 'turn-0', attempts: 3 }]);
});

test('a row that a sql step waits for holds up only its own order, which goes when the row is free', async (t) => {
  const shop = await startShop(t, { config: { steps: [RELEASE_STOCK, RELEASE_COUPON] } });
  const [blocked] = await shop.addOrders(8, (index) => ({ lines: [[1 + index, 1]] }));
  await shop.query(`${COUPONS}; INSERT INTO coupons SELECT id, 1 FROM orders`);
  const commit = await shop.hold('SELECT * FROM coupons WHERE order_id = ? FOR UPDATE', [blocked]);
  await shop.worker({
    steps: [RELEASE_STOCK, { name: 'coupon', sql: 'UPDATE coupons SET used = used - 1 WHERE order_id = :id' }],
  });

  await shop.cancelledCount(7);
  await commit();
  await shop.cancelled(blocked);

  expect(await shop.faults()).toEqual([]);
  expect(await shop.value('SELECT MAX(used) FROM coupons')).toBe(0);
});

test('in one group only the coupon of the cancelled order is freed', async (t) => {
  const shop = await startShop(t, { config: { steps: [RELEASE_STOCK, RELEASE_COUPON], scan: NO_SCAN } });
  const worker = await shop.query(COUPONS).then(() => shop.worker());
  const [withCoupon, without, paid] = await shop.addOrders(3);
  await shop.query('INSERT INTO coupons VALUES (?, 1), (?, 1)', [withCoupon, paid]);
  await shop.pay(paid);

  await worker.check([withCoupon, without, paid]);

  expect(await shop.query('SELECT used FROM coupons ORDER BY order_id')).toEqual([{ used: 0 }, { used: 1 }]);
  expect(await shop.count('CANCELLED')).toBe(2);
});

test('an order that the shop has cancelled itself gets no stock back, and no follow-up', async (t) => {
  const called: string[] = [];
  const shop = await startShop(t, { config: { scan: NO_SCAN } });
  await shop.worker({ steps: [RELEASE_STOCK, { name: 'tell', run: ({ orderId }) => called.push(orderId) }] });
  const [byHand, other] = await shop.addOrders(2);
  await shop.query(
    "UPDATE orders SET status = 'CANCELLED', cancellations = 1 WHERE id = ?; UPDATE skus SET stock = stock + 1 WHERE id = 1",
    [byHand],
  );

  await shop.expire(byHand);
  await shop.expire(other);
  await shop.entriesIn('done');

  expect(called).toEqual([other]);
  expect(await shop.faults()).toEqual([]);
});

test('a cancel that leaves the order unpaid is rolled back and reported', async (t) => {
  const shop = await startShop(t, { config: { orders: { ...ORDERS, cancel: 'cancellations = cancellations + 1' } } });
  await shop.addOrder();
  await shop.worker();

  expect(await shop.entriesIn('dead')).toMatchObject([{ step: 'cancel', reason: 'still unpaid after cancel' }]);
  expect(await shop.faults()).toEqual([]);
});

test('a due order that is both unpaid and paid is one dead letter for review', async (t) => {
  const shop = await startShop(t);
  const id = await shop.addOrder();
  await shop.query('UPDATE orders SET paid_at = NOW(3)');
  await shop.worker();

  await shop.entriesIn('dead');
  await shop.scanned();

  expect(await shop.entries('dead')).toMatchObject([
    { order_id: id, class: 'unknown', reason: 'both unpaid and paid', attempts: 1 },
  ]);
  expect(await shop.status(id)).toBe('UNPAID');
});
