import { expect, test } from 'vitest';
import { openCore } from '../support/core.ts';
import { RELEASE_STOCK, STOCK, startShop } from '../support/shop.ts';
import { startWiretap } from '../support/wiretap.ts';

const restoring = (changes) => ({ steps: [{ name: 'release', restore: { ...RELEASE_STOCK.restore, ...changes } }] });

test('an order with no lines to give back is cancelled, and stock is unchanged', async (t) => {
  const shop = await startShop(t);
  const id = await shop.addOrder({ lines: [] });
  await shop.worker();

  await shop.cancelled(id);

  expect(await shop.stock()).toBe(STOCK);
});

test('a pack and its parts both come back', async (t) => {
  const shop = await startShop(t);
  const [pack, mug] = [1, 2];
  const id = await shop.addOrder({
    lines: [
      [pack, 1],
      [mug, 1],
    ],
  });
  const parts = `SELECT order_id, ${mug}, 2 * quantity FROM order_lines WHERE sku_id = ${pack} AND order_id IN (:ids)`;
  await shop.worker(restoring({ from: `${RELEASE_STOCK.restore.from} UNION ALL ${parts}` }));

  await shop.cancelled(id);

  expect([await shop.stock(pack), await shop.stock(mug)]).toEqual([STOCK - 1 + 1, STOCK - 1 + 3]);
});

test('a deleted SKU is noted and stops nothing', async (t) => {
  const shop = await startShop(t);
  await shop.addOrder({
    lines: [
      [1, 2],
      [2, 1],
    ],
  });
  await shop.query('DELETE FROM skus WHERE id = 2');
  await shop.worker();

  expect(await shop.entriesIn('done')).toMatchObject([{ note: 'release-stock: skus has no row 2' }]);
  expect(await shop.stock(1)).toBe(STOCK);
});

test('fractions are summed exactly, under keys spelt in any case, and NULL gives nothing', async (t) => {
  const shop = await startShop(t);
  const [a, b] = await shop.addOrders(2);
  await shop.query(`CREATE TABLE bins (code VARCHAR(16) PRIMARY KEY, kg DECIMAL(30, 20)); INSERT INTO bins VALUES ('Rice', 0);
    CREATE TABLE scoops (order_id BIGINT, code VARCHAR(16), kg DECIMAL(5, 1));
    INSERT INTO scoops VALUES (${a}, 'rice', 0.1), (${b}, 'RICE', 0.2), (${b}, NULL, 5), (${b}, 'Rice', NULL)`);
  const from = 'SELECT order_id, code AS target, kg AS amount FROM scoops WHERE order_id IN (:ids)';
  await shop.worker(restoring({ from, table: 'bins', key: 'code', set: 'kg = kg + :amount' }));

  expect(await shop.entriesIn('done', 2)).toMatchObject([{ note: null }, { note: null }]);
  expect(await shop.value('SELECT kg FROM bins')).toBe('0.30000000000000000000');
});

test('a key that matches several rows is a dead letter, not a double restock', async (t) => {
  const shop = await startShop(t);
  await shop.addOrders(2, (index) => ({ lines: [[1 + index, 1]] }));
  await shop.query(
    'CREATE TABLE shelves (id INT PRIMARY KEY, sku INT, stock INT, KEY (sku)); INSERT INTO shelves VALUES (1, 1, 0), (2, 1, 0), (3, 2, 0)',
  );
  await shop.worker(restoring({ table: 'shelves', key: 'sku' }));

  expect(await shop.entriesIn('dead')).toMatchObject([{ order_id: '1', reason: 'key is not unique' }]);
  await shop.cancelled('2');
  expect(await shop.query('SELECT stock FROM shelves ORDER BY id')).toEqual([{ stock: 0 }, { stock: 0 }, { stock: 1 }]);
});

test('a query that names the wrong column as order_id is a dead letter, not lost stock', async (t) => {
  const shop = await startShop(t);
  await shop.addOrder({ id: '500' });
  await shop.worker(restoring({ from: RELEASE_STOCK.restore.from.replace('order_id,', 'id AS order_id,') }));

  expect(await shop.entriesIn('dead')).toMatchObject([{ step: 'release', reason: 'row of another order' }]);
  expect(await shop.status('500')).toBe('UNPAID');
});

test("one UPDATE raises a SKU's version once for each order of a group", async (t) => {
  const set = `${RELEASE_STOCK.restore.set}, version = version + 1`;
  const shop = await startShop(t, {
    config: { steps: [{ name: 'stock', restore: { ...RELEASE_STOCK.restore, set } }] },
  });
  const ids = await shop.addOrders(9, (index) => ({ lines: [[index < 7 ? 1 : 2, 3]] }));
  await shop.query('ALTER TABLE skus ADD version INT DEFAULT 0');
  const tap = await startWiretap(t, shop.url);

  await (await openCore(shop, { database: tap.url })).cancel(ids);

  expect(await shop.value('SELECT GROUP_CONCAT(version ORDER BY id) FROM skus WHERE id <= 3')).toBe('7,2,0');
  expect(tap.statements.filter((sql) => sql.includes('UPDATE `skus`'))).toHaveLength(1);
  expect(await shop.faults()).toEqual([]);
});
