/** Whatever the steps are, a group leaves the rows that single orders would. */
import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { openShop } from '../../src/cancel/shop.ts';
import { resolveConfig } from '../support/config.ts';
import { openCore } from '../support/core.ts';
import { startSandbox } from '../support/sandbox.ts';
import { smallShop } from '../support/small-shop.ts';

const TABLES = {
  orders: 'id INT PRIMARY KEY, buyer INT, parent INT, status INT, due DATETIME',
  line: 'id INT PRIMARY KEY, order_id INT, sku INT, qty INT, KEY (order_id)',
  stock: 'sku INT PRIMARY KEY, qty INT, flag INT',
  member: 'id INT PRIMARY KEY, points INT',
  coupon: 'id INT PRIMARY KEY, order_id INT, buyer INT, used INT',
  hold: 'id INT PRIMARY KEY',
  seat: 'id INT PRIMARY KEY, hold_id INT, FOREIGN KEY (hold_id) REFERENCES hold (id) ON DELETE CASCADE',
  note: 'id INT PRIMARY KEY AUTO_INCREMENT, a INT',
  log: 'a INT, b INT',
  tally: 'a INT PRIMARY KEY, b INT',
  audited: 'a INT',
};
const SCHEMA = `${Object.entries(TABLES)
  .map(([name, columns]) => `CREATE TABLE ${name} (${columns});`)
  .join('')}
  CREATE VIEW totals AS SELECT SUM(qty) AS qty FROM stock;
  CREATE TRIGGER audit AFTER INSERT ON audited FOR EACH ROW UPDATE orders SET buyer = 3 - buyer WHERE id = 4`;

const restore = (from: string, table: string, key: string, set: string) => ({ restore: { from, table, key, set } });
const LINES = 'SELECT order_id, sku AS target, qty AS amount FROM line WHERE order_id IN (:ids)';
const toStock = (from: string, set = 'qty = qty + :amount') => restore(from, 'stock', 'sku', set);
const toMember = (amount: string, and = '') =>
  restore(
    `SELECT o.id AS order_id, buyer AS target, ${amount} AS amount FROM orders o WHERE o.id IN (:ids) ${and}`,
    'member',
    'id',
    'points = points + :amount',
  );

/** Each of these runs once for a group, if it is the only step. */
const SAFE = [
  toStock(LINES),
  toStock(LINES, 'qty = qty + :amount, flag = flag - 2'),
  toStock(
    'SELECT order_id, sku AS target, SUM(qty) AS amount FROM line WHERE order_id IN (:ids) GROUP BY order_id, sku',
  ),
  toMember('5 + o.status'),
  'UPDATE coupon SET used = used - 1 WHERE order_id IN (:ids)',
  'UPDATE coupon SET order_id = NULL, used = 7 WHERE used > 0 && order_id IN (:ids)',
  'UPDATE stock s JOIN line l ON l.sku = s.sku SET flag = s.sku + 1 WHERE l.order_id IN (:ids)',
  'UPDATE line l JOIN orders o ON o.id = l.order_id SET qty = qty + o.status WHERE o.id IN (:ids)',
  'DELETE FROM line WHERE order_id IN (:ids) AND qty > 1',
  'DELETE c FROM coupon c JOIN orders o ON o.buyer = c.buyer WHERE o.id IN (:ids)',
  'DELETE FROM hold WHERE id IN (:ids)',
  'INSERT INTO log SELECT id, status FROM orders WHERE id IN (:ids)',
  'INSERT INTO log SELECT order_id, SUM(qty) FROM line WHERE order_id IN (:ids) GROUP BY order_id',
  'INSERT INTO log SELECT order_id, s.qty FROM line JOIN stock s USING (sku) WHERE order_id IN (:ids)',
  'INSERT INTO log SELECT id, (SELECT COUNT(*) FROM seat) FROM orders WHERE id IN (:ids)',
];
const BEYOND = [
  toStock(LINES, 'qty = qty * 2 + :amount'),
  toStock(LINES, 'qty = qty + :amount, flag = (SELECT MAX(points) FROM member)'),
  toStock(`${LINES} ORDER BY id LIMIT 1`),
  toStock(
    'SELECT MIN(order_id) AS order_id, 1 AS target, MAX(qty) AS amount FROM line WHERE order_id IN (:ids) GROUP BY sku',
  ),
  toStock(LINES.replace('qty', 'ROW_NUMBER() OVER (ORDER BY id)')),
  toMember('9', 'AND NOT EXISTS (SELECT 1 FROM orders WHERE parent = o.parent AND id <> o.id AND status = 0)'),
  toMember('(SELECT qty FROM totals)'),
  toMember('(SELECT COUNT(*) FROM seat)'),
  'UPDATE coupon SET used = used + 1 WHERE id = 1 || used > 0 AND order_id IN (:ids)',
  'UPDATE coupon SET used = used + 1 WHERE order_id IN (:ids) XOR buyer = 1',
  'UPDATE coupon SET used = used + 1 WHERE NOT order_id IN (:ids)',
  'UPDATE coupon SET order_id = order_id + 1 WHERE order_id IN (:ids)',
  'UPDATE coupon SET used = 0 WHERE order_id IN (:ids) ORDER BY id LIMIT 1',
  'UPDATE coupon SET used = 0 WHERE used > 0 AND buyer = (SELECT buyer FROM orders WHERE id = :id) ORDER BY id LIMIT 1',
  'UPDATE member m JOIN orders o ON o.buyer = m.id SET points = points + 1 WHERE o.id IN (:ids)',
  'UPDATE member m JOIN orders o ON o.buyer = m.id SET points = o.id WHERE o.id IN (:ids)',
  'UPDATE member SET points = points + 1 WHERE id IN (SELECT buyer FROM orders WHERE id IN (:ids))',
  'UPDATE orders o JOIN orders s ON s.parent = o.parent AND s.id > o.id SET s.buyer = 2 WHERE o.id = :id',
  'INSERT INTO log SELECT COUNT(*), 0 FROM line WHERE order_id IN (:ids)',
  'INSERT INTO log SELECT DISTINCT sku, 0 FROM line WHERE order_id IN (:ids)',
  'INSERT INTO log SELECT sku, 0 FROM line WHERE order_id IN (:ids) UNION SELECT 9, 9',
  'INSERT INTO log SELECT id, (SELECT COUNT(*) FROM log) FROM orders WHERE id IN (:ids)',
  'INSERT INTO log SELECT o.id, s.status FROM orders o JOIN orders s USING (parent) JOIN line ON order_id = s.id WHERE o.id IN (:ids)',
  'INSERT INTO log SELECT id, qty FROM orders, totals WHERE id IN (:ids)',
  'INSERT INTO log SELECT :id, points FROM member',
  'INSERT INTO tally SELECT buyer, id FROM orders WHERE id IN (:ids) ON DUPLICATE KEY UPDATE b = b * 2 + 1',
  'INSERT INTO audited VALUES (:id)',
  ['INSERT INTO note (a) VALUES (:id)', 'INSERT INTO log SELECT :id, a FROM note WHERE id = LAST_INSERT_ID()'],
  ['INSERT INTO note (a) VALUES (@last := :id)', 'INSERT INTO log SELECT id, @last FROM orders WHERE id IN (:ids)'],
];
const stepsOf = (drawn) =>
  drawn.flat().map((one, at) => ({ name: `step-${at}`, ...(typeof one === 'string' ? { sql: one } : one) }));

/** Opens the shop with other steps each time, on the same connections. */
async function openerOf(shop) {
  const context = await shop.context();
  return async (drawn) => {
    const config = await resolveConfig({ ...shop.config, steps: stepsOf(drawn) });
    return { ...context, config, ...(await openShop(context.journal.db, config)) };
  };
}

const IDS = [1, 2, 3, 4];
const few = fc.integer({ min: 1, max: 2 });
/** Orders share buyers, parents and SKUs. No order has one SKU twice, where a join would take either line. */
const rows = fc.array(fc.tuple(few, few, few, few), { minLength: IDS.length, maxLength: IDS.length }).map((orders) => {
  const each = orders.map(([buyer, parent, sku, qty], at) => {
    const id = at + 1;
    return `INSERT INTO orders VALUES (${id}, ${buyer}, ${parent}, 0, '2020-01-01');
      INSERT INTO line VALUES (${id}, ${id}, ${sku}, ${qty}), (${id + 10}, ${id}, 3, ${id});
      INSERT INTO coupon VALUES (${id}, ${id}, ${buyer}, ${qty}); INSERT INTO hold VALUES (${id}); INSERT INTO seat VALUES (${id}, ${id});`;
  });
  return `${each.join('')} INSERT INTO stock VALUES (1, 1, 0), (2, 2, 0), (3, 3, 0); INSERT INTO member VALUES (1, 1), (2, 2)`;
});

test('a group leaves the rows that single orders leave', { timeout: 200_000 }, async (t) => {
  const shop = await smallShop(t, SCHEMA);
  const opening = await openerOf(shop);
  const names = Object.keys(TABLES);
  const clear = [...names, 'order_timeout_journal'].map((name) => `DELETE FROM ${name};`).join('');
  // Only generated ids may differ.
  const dump = names.map((name) => `SELECT ${name === 'note' ? 'a' : '*'} FROM ${name};`).join('');

  async function outcome(context, data: string, groups: number[][]) {
    await shop.query(`BEGIN; ${clear} ${data}; COMMIT`);
    for (const ids of groups)
      expect([context.config.sqlSteps, await context.cancel(ids)]).toEqual([
        context.config.sqlSteps,
        ids.map(() => 'cancelled'),
      ]);
    return (await shop.query(dump)).map((table) => table.map((row) => JSON.stringify(row)).toSorted());
  }
  const all = [...SAFE, ...BEYOND];
  const mixed = fc.sample(fc.uniqueArray(fc.constantFrom(...SAFE, ...all), { minLength: 2, maxLength: 3 }), {
    seed: 20,
    numRuns: 40,
  });
  const cases = [...all.map((one) => [one]), ...mixed];
  const data = fc.sample(rows, { seed: 20, numRuns: cases.length });

  for (const [at, drawn] of cases.entries()) {
    const context = await openCore({ ...shop, context: () => opening(drawn) });
    const singly = await outcome(
      context,
      data[at],
      IDS.map((id) => [id]),
    );
    expect({ drawn, rows: await outcome(context, data[at], [IDS]) }).toEqual({ drawn, rows: singly });
  }
});

/** How each write runs: for the whole group, for each order, or for each order in step with its neighbours. */
function planOf({ writes, oneAtATime }) {
  const how = ({ step, orderByOrder }) => (orderByOrder ? 'in step' : step?.takesGroups === false ? 'each' : 'shared');
  return oneAtATime ? 'one at a time' : writes.map(how).join(', ');
}

test('the safe shapes are shared', async (t) => {
  const shop = await smallShop(t, SCHEMA);
  const opening = await openerOf(shop);

  for (const one of SAFE) expect([one, planOf(await opening([one]))]).toEqual([one, 'shared, shared']);
});

test.for([
  ['litemall', 'shared, shared, shared'],
  ['mall', 'shared, shared, shared, each'],
  ['yudao', 'shared, shared, shared, in step, in step, shared, shared'],
  ['crmeb', 'shared, shared, shared, in step, in step, shared, each'],
])('the %s recipe shares its statements', async ([name, plan], t) => {
  const read = (file) => readFileSync(new URL(`../../examples/${name}/${file}`, import.meta.url), 'utf8');
  const sandbox = await startSandbox(t, { config: parse(read('order-timeout.yaml')) });
  await sandbox.query(read('schema.sql'));

  expect(planOf(await sandbox.context())).toBe(plan);
});
