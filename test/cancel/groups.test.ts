/** A group must leave the rows that single orders would, with every id and number exact. */
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { MAX_ROWS } from '../../src/db/query.ts';
import { startTable } from '../db/table.ts';
import { openCore } from '../support/core.ts';
import { startSandbox } from '../support/sandbox.ts';
import { ORDERS, RELEASE_STOCK, STOCK, startShop, utc } from '../support/shop.ts';

const restoring = (changes) => ({ steps: [{ name: 'release', restore: { ...RELEASE_STOCK.restore, ...changes } }] });

test('a joined UPDATE gives back every unit, although 200 orders share five SKUs', async (t) => {
  const sql =
    'UPDATE skus s JOIN order_lines l ON l.sku_id = s.id SET stock = stock + quantity WHERE order_id IN (:ids)';
  const shop = await startShop(t, { config: { steps: [{ name: 'stock', sql }] } });
  const ids = await shop.addOrders(200, (index) => ({ lines: [[1 + (index % 5), 1]] }));

  await (await openCore(shop)).cancel(ids);

  expect(await shop.count('CANCELLED')).toBe(200);
  expect(await shop.faults()).toEqual([]);
});

const POINTS = 'UPDATE member m JOIN order_lines l SET points = points + quantity WHERE order_id = :id';
const FROM_LINES = RELEASE_STOCK.restore.from;

test.for([
  ['a statement', [{ sql: POINTS }], 'points'],
  [
    'a restore',
    [{ restore: { from: FROM_LINES, table: 'member', key: 'id', set: 'points = points + :amount' } }],
    'points',
  ],
  ['a statement, read through a view', [{ sql: POINTS }], '(SELECT total FROM balances)'],
] as const)('a ledger has a running balance after %s', async ([, [points], balance], t) => {
  const from = balance === 'points' ? 'member, ' : '';
  const ledger = `INSERT INTO ledger SELECT order_id, ${balance} FROM ${from}order_lines WHERE order_id IN (:ids)`;
  const shop = await startShop(t, {
    config: {
      steps: [
        { name: 'points', ...points },
        { name: 'ledger', sql: ledger },
      ],
    },
  });
  const ids = await shop.addOrders(2, (index) => ({ lines: [[1, 30 - 10 * index]] }));
  await shop.query(`CREATE TABLE member (id INT PRIMARY KEY, points INT); INSERT INTO member VALUES (1, 100);
    CREATE TABLE ledger (order_id INT, balance INT); CREATE VIEW balances AS SELECT points AS total FROM member`);

  await (await openCore(shop)).cancel(ids);

  expect(await shop.value('SELECT GROUP_CONCAT(balance ORDER BY order_id) FROM ledger')).toBe('130,150');
});

test.for([
  [
    'stops at zero',
    { set: 'stock = stock + IF(sales > 0, :amount, 0), sales = sales - LEAST(sales, :amount)' },
    [4, 0],
  ],
  ['counts its changes', { set: 'stock = stock + :amount, sales = sales + 1' }, [6, 6]],
  ['rounds', { from: FROM_LINES.replace('quantity', 'quantity / 4') }, [3, 3]],
  [
    'reads the row',
    {
      from: 'SELECT order_id, 1 AS target, sales AS amount FROM order_lines, goods WHERE order_id IN (:ids)',
      set: 'stock = stock + 1, sales = sales + :amount',
    },
    [3, 24],
  ],
] as const)('a restore that %s sees one order at a time', async ([, changes, [stock, sales]], t) => {
  const shop = await startShop(t, { config: restoring({ table: 'goods', ...changes }) });
  const ids = await shop.addOrders(3, { lines: [[1, 2]] });
  await shop.query('CREATE TABLE goods (id INT PRIMARY KEY, stock INT, sales INT); INSERT INTO goods VALUES (1, 0, 3)');

  await (await openCore(shop)).cancel(ids);

  expect(await shop.query('SELECT stock, sales FROM goods')).toEqual([{ stock, sales }]);
});

const SNOWFLAKES = ['1790000000000000001', '1790000000000000002', '1790000000000000003'];

test.for([
  ['BIGINT', 'VARCHAR(32)', 'order_id IN (:ids)'],
  ['BIGINT', 'VARBINARY(32)', 'order_id = :id'],
  ['BIGINT', 'VARCHAR(32) CHARSET latin1', ':id = coupons.order_id'],
  ['BIGINT', 'DECIMAL(30)', 'order_id IN (:ids)'],
  ['BIGINT', 'BIGINT', "JSON_UNQUOTE(JSON_EXTRACT(JSON_OBJECT('o', order_id), '$.o')) IN (:ids)"],
  ['BIGINT', 'BIGINT', "JSON_EXTRACT(JSON_OBJECT('o', order_id), '$.o') = :id"],
  ['BIGINT', 'VARCHAR(32)', "JSON_EXTRACT('[1]', '$[0]') = 1 AND order_id IN (:ids)"],
  ['BIGINT', 'VARCHAR(32)', '(used, order_id) = (1, :id)'],
  ['BIGINT', 'BIGINT', '(order_id, used) IN ((:id, 1))'],
  ['VARCHAR(32)', 'DECIMAL(30)', 'order_id IN (:ids)'],
  ['VARCHAR(32)', 'BIGINT', 'order_id + 0 IN (:ids)'],
])("a %s id frees no neighbour's coupon in a %s, by %s", async ([id, column, where], t) => {
  const steps = [{ name: 'coupon', sql: `UPDATE coupons SET used = 0 WHERE ${where}` }];
  const table = await startTable(t, { id, config: { steps } });
  await table.insert(SNOWFLAKES.map((one) => [one, utc(Date.now() - 1000)]));
  await table.query(`CREATE TABLE coupons (n INT AUTO_INCREMENT PRIMARY KEY, order_id ${column}, used INT);
    INSERT INTO coupons (order_id, used) SELECT id, 1 FROM orders ORDER BY id`);

  await (await openCore(table)).cancel([SNOWFLAKES[0], SNOWFLAKES[2]]);

  expect(await table.value('SELECT GROUP_CONCAT(used ORDER BY n) FROM coupons')).toBe('0,1,0');
});

test.for([
  ['VARCHAR(32)', 'BIGINT', '000123'],
  ['CHAR(36)', 'UUID', '123e4567-e89b-12d3-a456-426655440000'],
])('a %s id finds its row in a %s', async ([id, column, value], t) => {
  const steps = [{ name: 'coupon', sql: 'UPDATE coupons SET used = 0 WHERE order_id IN (:ids)' }];
  const table = await startTable(t, { id, config: { steps } });
  const type = column === 'UUID' && !(await table.value('SELECT VERSION()')).includes('MariaDB') ? id : column;
  await table.insert([[value, utc(Date.now() - 1000)]]);
  await table.query(`CREATE TABLE coupons (n INT PRIMARY KEY, order_id ${type}, used INT);
    INSERT INTO coupons VALUES (1, '${value}', 1)`);

  await (await openCore(table)).cancel([value]);

  expect(await table.value('SELECT used FROM coupons')).toBe(0);
});

test.for([
  [
    'asks for the cancelled status',
    "UPDATE bins JOIN orders o SET n = n + 1 WHERE o.id IN (:ids) AND o.status = 'CANCELLED'",
  ],
  ['names a column like a keyword', 'UPDATE bins b SET b.n = b.n + 1 WHERE b.limit > 0 AND :id > 0'],
])('a statement that %s changes its row, whose key has an empty part', async ([, sql], t) => {
  const shop = await startShop(t, { config: { steps: [{ name: 'count', sql }] } });
  const ids = await shop.addOrders(2);
  await shop.query(`CREATE TABLE bins (sku INT, size VARCHAR(8), n INT, \`limit\` INT, PRIMARY KEY (sku, size));
    INSERT INTO bins VALUES (7, '', 0, 1)`);

  await (await openCore(shop)).cancel(ids);

  expect(await shop.value('SELECT n FROM bins')).toBe(2);
});

test.for([
  ['the first that is left', 'used > 4 ORDER BY id', '4,4,4'],
  ['the most used', 'used > 0 ORDER BY used DESC, id', '4,4,4'],
  ['always the same', 'used > 0 ORDER BY id', '2,5,5'],
])('three orders of one group each free one coupon: %s', async ([, which, left], t) => {
  const sql = `UPDATE coupons SET used = used - 1 WHERE :id > 0 AND ${which} LIMIT 1`;
  const shop = await startShop(t, { config: { steps: [{ name: 'coupon', sql }] } });
  const ids = await shop.addOrders(3);
  await shop.query('CREATE TABLE coupons (id INT PRIMARY KEY, used INT); INSERT INTO coupons VALUES (1,5),(2,5),(3,5)');

  await (await openCore(shop)).cancel(ids);

  expect(await shop.value('SELECT GROUP_CONCAT(used ORDER BY id) FROM coupons')).toBe(left);
});

const EARN = 'SET points = points + 10';

test.for([
  ['a sum', `UPDATE member ${EARN} WHERE (points + 10 - 10 * :id) >= 0`, '(1, 0), (2, 10)', '20,30'],
  [
    'the ON of a subquery',
    `UPDATE member JOIN (SELECT id AS n FROM orders WHERE id = :id) o ON points >= 10 * (n - 1) ${EARN}`,
    '(1, 0)',
    '20',
  ],
  [
    'a cascade',
    'DELETE FROM member WHERE id = :id AND NOT EXISTS (SELECT 1 FROM referral WHERE invited = :id)',
    '(1, 0), (2, 0), (3, 7)',
    '7',
  ],
])('a statement finds the row that its run for the order before has made match, through %s', async (row, t) => {
  const [, sql, members, left] = row;
  const shop = await startShop(t, { config: { steps: [{ name: 'member', sql }] } });
  const ids = await shop.addOrders(2);
  await shop.query(`CREATE TABLE member (id INT PRIMARY KEY, points INT); INSERT INTO member VALUES ${members};
    CREATE TABLE referral (inviter INT, invited INT, FOREIGN KEY (inviter) REFERENCES member (id) ON DELETE CASCADE);
    INSERT INTO referral VALUES (1, 2)`);

  await (await openCore(shop)).cancel(ids);

  expect(await shop.value('SELECT GROUP_CONCAT(points ORDER BY id) FROM member')).toBe(left);
});

test('a query that sums over orders credits each with its own', async (t) => {
  const from = `SELECT MIN(order_id) AS order_id, sku_id AS target, SUM(quantity) AS amount FROM order_lines
    WHERE order_id IN (:ids) GROUP BY sku_id`;
  const shop = await startShop(t, { config: restoring({ from }) });
  const ids = await shop.addOrders(2, { lines: [[1, 2]] });

  await (await openCore(shop)).cancel(ids);

  const records = await shop.query('SELECT record FROM order_timeout_journal');
  expect(records.map(({ record }) => JSON.parse(record).gave)).toEqual(ids.map(() => [['release', '1', '2']]));
});

test('the record keeps what was there before, what was given back and what is owed, and rounds nothing', async (t) => {
  const items = 'SELECT order_id, quantity FROM order_lines WHERE order_id IN (:ids)';
  const steps = [
    RELEASE_STOCK,
    { name: 'lines', sql: 'DELETE FROM order_lines WHERE order_id IN (:ids)' },
    { name: 'tell', run: () => {}, items },
  ];
  const orders = { ...ORDERS, cancel: `${ORDERS.cancel}, extra = NULL`, fields: ['extra'] };
  const shop = await startShop(t, { config: { orders, steps } });
  const id = await shop.addOrder({ lines: [[7, 2]] });
  await shop.query(
    `ALTER TABLE orders ADD extra JSON; UPDATE orders SET extra = '{"buyer": ${SNOWFLAKES[0]}, "kg": 1.5}'`,
  );

  await (await openCore(shop)).cancel([id]);

  expect(JSON.parse(await shop.value('SELECT record FROM order_timeout_journal'))).toEqual({
    fields: { extra: { buyer: SNOWFLAKES[0], kg: 1.5 } },
    items: { tell: [{ order_id: id, quantity: 2 }] },
    ran: ['release-stock', 'lines'],
    gave: [['release-stock', '7', '2']],
    steps: ['tell'],
  });
});

test('an order of 20,000 lines goes, with distinct amounts and its SKUs in another letter case', async (t) => {
  const from =
    "SELECT order_id, CONCAT('SKU-', id) AS target, quantity AS amount FROM order_lines WHERE order_id IN (:ids)";
  const shop = await startShop(t, { config: restoring({ from, table: 'bins', key: 'code' }) });
  const id = await shop.addOrder({ lines: Array.from({ length: 20_000 }, (_, index) => [1, index + 1]) });
  await shop.query(`CREATE TABLE bins (code VARCHAR(16) PRIMARY KEY, stock INT);
    INSERT INTO bins SELECT CONCAT('sku-', id), -quantity FROM order_lines`);

  expect(await (await openCore(shop)).cancel([id])).toEqual(['cancelled']);

  expect(await shop.value('SELECT COUNT(*) FROM bins WHERE stock <> 0')).toBe(0);
});

test('an order past the limit of rows is a dead letter, and the others go', async (t) => {
  const shop = await startShop(t);
  await shop.addOrders(3, (index) => ({ lines: Array.from({ length: index === 1 ? MAX_ROWS + 1 : 1 }, () => [1, 1]) }));
  await shop.worker();

  expect(await shop.entriesIn('dead')).toMatchObject([
    { order_id: '2', error: expect.stringContaining('50,000 rows') },
  ]);
  await shop.cancelledCount(2);
  expect(await shop.stock()).toBe(STOCK - MAX_ROWS - 1);
});

/** Each adds an overdue order: `n` is its id, and the others are 1 or 2, so that many orders share each row. */
const RECIPES = {
  mall: ({ n, buyer, sku, count, points, coupon }) => `
    INSERT INTO oms_order VALUES (${n}, '', ${buyer}, ${coupon ? 7 : 'NULL'}, ${points}, 0, 0, '2020-01-01', NULL);
    INSERT INTO oms_order_item (order_id, product_sku_id, product_quantity) VALUES (${n}, ${sku}, ${count}), (${n}, 1, 1)`,
  litemall: ({ n, sku, count, coupon }) => `
    INSERT INTO litemall_order (id, user_id, order_sn, order_status, add_time) VALUES (${n}, 1, ${n}, 101, '2020-01-01');
    INSERT INTO litemall_order_goods (order_id, product_id, number) VALUES (${n}, ${sku}, ${count}), (${n}, 1, 1);
    UPDATE litemall_coupon_user SET order_id = ${n} WHERE id = ${coupon}`,
  yudao: ({ n, buyer, sku, count, points, coupon }) => `
    INSERT INTO trade_order (id, no, type, status, user_id, coupon_id, create_time, tenant_id)
      VALUES (${n}, ${n}, 0, 0, ${buyer}, ${coupon}, '2020-01-01', 1);
    INSERT INTO trade_order_item (order_id, sku_id, spu_id, count, use_point)
      VALUES (${n}, ${10 + sku}, 1, ${count}, ${points}), (${n}, 11, 1, 1, 0)`,
  crmeb: ({ n, buyer, sku, count, points, coupon }) => `
    INSERT INTO eb_store_order (id, order_id, uid, coupon_id, use_integral, add_time)
      VALUES (${n}, ${n}, ${buyer}, ${coupon}, ${points}, 1600000000);
    INSERT INTO eb_store_order_cart_info (oid, product_id, cart_num, cart_info)
      SELECT ${n}, 1, ${count * 3}, JSON_OBJECT('productInfo', JSON_OBJECT('attrInfo', JSON_OBJECT('unique', \`unique\`)))
      FROM eb_store_product_attr_value WHERE id = ${sku}`,
};

test.for(Object.keys(RECIPES))('%s: any groups leave the rows that single orders leave', async (name, t) => {
  const read = (file) => readFileSync(new URL(`../../examples/${name}/${file}`, import.meta.url), 'utf8');
  const [one, two] = [fc.integer({ min: 1, max: 2 }), fc.nat(2)];
  const order = fc.record({ buyer: one, sku: one, count: one, points: two.map((tens) => 10 * tens), coupon: two });
  async function startCopy() {
    const copy = await startSandbox(t, { config: parse(read('order-timeout.yaml')) });
    await copy.query(read('schema.sql'));
    const tables = (await copy.query('SHOW TABLES')).map((row) => String(Object.values(row)[0]));
    const dump = async () =>
      JSON.stringify(await copy.query(tables.map((table) => `SELECT * FROM ${table};`).join('')));
    // The two copies run a moment apart, and the server leaves gaps in the ids of a log that gets several rows at once.
    return {
      ...copy,
      core: await openCore(copy),
      rows: async () => (await dump()).replace(/\d{4}-[\d :-]+|\b\d{10}\b|\d+(?=,"user_id":0)/g, 'T'),
    };
  }
  const [grouped, single] = [await startCopy(), await startCopy()];
  let last = 100;

  for (const orders of fc.sample(fc.array(order, { minLength: 2, maxLength: 8 }), { seed: 4, numRuns: 6 })) {
    const ids = orders.map(() => ++last);
    const script = orders.map((own, index) => RECIPES[name]({ ...own, n: ids[index] })).join(';');
    // Too little for all of them, so that some orders fail.
    const locked = name === 'mall' ? `; UPDATE pms_sku_stock SET lock_stock = ${orders.length + 2}` : '';
    for (const copy of [grouped, single]) await copy.query(script + locked);

    const together = await grouped.core.cancel(ids);
    const alone = [];
    for (const id of ids) alone.push(...(await single.core.cancel([id])));

    expect(together).toContain('cancelled');
    expect(together).toEqual(alone);
    expect(await grouped.rows()).toBe(await single.rows());
  }
});
