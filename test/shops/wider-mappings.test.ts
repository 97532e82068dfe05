/** Small shops that a column, a SET clause and a single key cannot describe. */
import { expect, test, vi } from 'vitest';
import { explain } from '../../src/ops/explain.ts';
import { preview } from '../../src/ops/preview.ts';
import { rehearse } from '../../src/ops/rehearsal/rehearse.ts';
import { openCore } from '../support/core.ts';
import { startService } from '../support/service.ts';
import { PAST, restoring, smallShop } from '../support/small-shop.ts';
import { until } from '../support/until.ts';

const STATUSES = 'SELECT GROUP_CONCAT(status ORDER BY id) FROM orders';
const MERCHANTS = `
  CREATE TABLE orders (id INT PRIMARY KEY, merchant_id INT, status INT, created DATETIME);
  CREATE TABLE merchant (id INT PRIMARY KEY, minutes INT);
  INSERT INTO merchant VALUES (1, 5), (2, 60), (3, NULL);
  INSERT INTO orders SELECT id, id, 0, UTC_TIMESTAMP() - INTERVAL 6 MINUTE FROM merchant`;
const PER_MERCHANT = {
  sql: 'created + INTERVAL (SELECT minutes FROM merchant WHERE merchant.id = merchant_id) MINUTE',
};

test('each merchant has its own time to pay, and editing it hides no late payment', async (t) => {
  const refunds = await startService(t);
  const shop = await smallShop(t, MERCHANTS, {
    orders: { deadline: PER_MERCHANT, paid: 'status = 1', reopens: 'with-new-time' },
    onLatePayment: [{ name: 'refund', http: { url: refunds.url } }],
  });
  expect(await shop.told()).not.toContain('failed');
  expect(await preview(await shop.context())).toMatchObject({ due: { count: 1 }, coming: { count: 1 } });

  await shop.run(1);
  expect(await shop.value(STATUSES)).toBe('9,0,0');
  expect(await explain(await shop.context(), '3')).toMatchObject({ verdict: 'no-deadline' });

  await shop.query('UPDATE merchant SET minutes = 2; UPDATE orders SET status = 1 WHERE id = 1');
  await until('the refund', () => refunds.delivered().has('1'));
  await until('the shorter times', async () => (await shop.value(STATUSES)) === '1,9,9');
});

test.for([
  ['a DATE', 'DATE', 'UTC_DATE()', 'UTC_DATE() + INTERVAL 2 DAY', { deadline: { sql: 'due' } }],
  ['unix seconds', 'BIGINT', 'UNIX_TIMESTAMP() - 100', 'UNIX_TIMESTAMP()', { deadline: { sql: 'due + 60.5' } }],
  [
    'a TIMESTAMP',
    'TIMESTAMP NULL',
    'NOW() - INTERVAL 9 MINUTE',
    'NOW()',
    { deadline: undefined, timeoutFrom: { sql: 'COALESCE(due)' }, timeout: '8m', timezone: '+08:00' },
  ],
  ['text', 'VARCHAR(30)', PAST, "'not a time'", { deadline: { sql: "STR_TO_DATE(due, '%Y-%m-%d %H:%i:%s')" } }],
] as const)('an expression may be made of %s', async ([, type, due, notDue, orders], t) => {
  const sql = `CREATE TABLE orders (id CHAR(1) PRIMARY KEY, status INT, due ${type});
    INSERT INTO orders VALUES ('a', 0, ${due}), ('b', 0, ${notDue})`;
  const shop = await smallShop(t, sql, { orders, scan: { cron: '* * * * * *', window: '2d' } });

  await shop.run(1);
  expect(await shop.value(STATUSES)).toBe('9,0');
});

test('an order whose deadline is text in another table is cancelled again once it has a new one', async (t) => {
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id INT PRIMARY KEY, status INT); CREATE TABLE meta (order_id INT PRIMARY KEY, value TEXT);
     INSERT INTO orders VALUES (1, 0); INSERT INTO meta VALUES (1, ${PAST})`,
    { orders: { deadline: { sql: '(SELECT CAST(value AS DATETIME) FROM meta WHERE order_id = orders.id)' } } },
  );
  const core = await openCore(shop);

  expect(await core.cancel([1])).toEqual(['cancelled']);
  await shop.query(`UPDATE meta SET value = ${PAST} + INTERVAL 9 SECOND; UPDATE orders SET status = 0`);
  expect(await core.cancel([1])).toEqual(['cancelled']);
  await shop.query('UPDATE orders SET status = 0');
  expect(await core.cancel([1])).toEqual(['journalled']);
});

test('cancelling may be a new row of history', async (t) => {
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id INT PRIMARY KEY, due DATETIME);
     CREATE TABLE history (id INT PRIMARY KEY AUTO_INCREMENT, order_id INT, state VARCHAR(12), KEY (order_id));
     INSERT INTO orders VALUES (1, ${PAST}), (2, ${PAST});
     INSERT INTO history (order_id, state) VALUES (1, 'open'), (2, 'open'), (2, 'paid')`,
    {
      orders: {
        unpaid: "(SELECT state FROM history WHERE order_id = orders.id ORDER BY history.id DESC LIMIT 1) = 'open'",
        cancel: { sql: "INSERT INTO history (order_id, state) SELECT id, 'cancelled' FROM orders WHERE id IN (:ids)" },
      },
    },
  );
  expect(await shop.told()).not.toContain('failed');
  expect((await rehearse(await shop.context())).runs[0]?.rows).toMatchObject([{ table: 'history', kind: 'inserted' }]);

  await shop.run(1);
  expect(await shop.value("SELECT GROUP_CONCAT(order_id) FROM history WHERE state = 'cancelled'")).toBe('1');
});

test('cancelling may delete the order, and every step still gets what it held', async (t) => {
  const hook = await startService(t);
  const lines = 'SELECT order_id, sku AS target, qty AS amount FROM line WHERE order_id IN (:ids)';
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id INT PRIMARY KEY, buyer CHAR(3), status INT, due DATETIME);
     CREATE TABLE line (order_id INT, sku INT, qty INT, FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE CASCADE);
     CREATE TABLE stock (sku INT PRIMARY KEY, qty INT); CREATE TABLE archive (buyer CHAR(3));
     INSERT INTO orders VALUES (1, 'ann', 0, ${PAST}), (2, 'bob', 0, ${PAST}), (3, 'cy', 1, ${PAST});
     INSERT INTO line VALUES (1, 7, 2), (2, 7, 3), (3, 7, 9); INSERT INTO stock VALUES (7, 0)`,
    { orders: { cancel: { sql: 'DELETE FROM orders WHERE id IN (:ids)' }, fields: ['buyer'] } },
  );
  shop.config.steps = [
    restoring(lines),
    { name: 'archive', sql: 'INSERT INTO archive SELECT buyer FROM orders WHERE id IN (:ids)' },
    { name: 'sale', redis: { command: 'incrby', from: lines.replace('sku', `CONCAT('${shop.prefix}', sku)`) } },
    { name: 'tell', http: { url: hook.url, items: lines } },
  ];
  const { runs } = await rehearse(await shop.context());
  expect(runs.flatMap(({ rows }) => rows).filter(({ table }) => table === 'line')).toMatchObject([
    { kind: 'deleted' },
    { kind: 'deleted' },
  ]);

  await shop.run(2);
  expect([await shop.value(STATUSES), await shop.value('SELECT qty FROM stock')]).toEqual(['1', 5]);
  expect(await shop.value('SELECT GROUP_CONCAT(buyer ORDER BY buyer) FROM archive')).toBe('ann,bob');
  expect(await shop.redis.get(`${shop.prefix}7`)).toBe('5');
  expect(hook.callsFor('1')[0]?.body.data).toMatchObject({ fields: { buyer: 'ann' }, items: [{ amount: 2 }] });
  expect(await explain(await shop.context(), '1')).toMatchObject({ verdict: 'cancelled' });
});

test('stock may be kept by warehouse and SKU', async (t) => {
  const from = 'SELECT order_id, warehouse, sku, qty AS amount FROM line WHERE order_id IN (:ids)';
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id INT PRIMARY KEY, status INT, due DATETIME);
     CREATE TABLE line (order_id INT, warehouse VARCHAR(8), sku VARCHAR(8), qty DECIMAL(12,4), KEY (order_id));
     CREATE TABLE stock (warehouse VARCHAR(8), sku VARCHAR(8), qty DECIMAL(12,4), PRIMARY KEY (warehouse, sku));
     INSERT INTO orders VALUES (1, 0, ${PAST}), (2, 0, ${PAST});
     INSERT INTO line VALUES (1, 'east', 'tea', 1.5), (2, 'EAST', 'tea', 2), (2, 'west', 'cup', 1), (2, NULL, 'cup', 5);
     INSERT INTO stock VALUES ('east', 'tea', 0), ('east', 'cup', 0), ('west', 'tea', 0), ('west', 'cup', 0)`,
    { steps: [restoring(from, { key: ['sku', 'warehouse'] })] },
  );
  const lacking = [restoring(from.replace('warehouse, ', ''), { key: ['warehouse', 'sku'] })];
  await expect(shop.firstWorker({ steps: lacking })).rejects.toThrow(
    /steps\[0\].restore.from returns no column named warehouse. Name it with AS/,
  );

  await shop.run(2);
  expect(await shop.value('SELECT GROUP_CONCAT(qty + 0e0 ORDER BY warehouse, sku) FROM stock')).toBe('0,3.5,1,0');
});

test.for([
  ['DATE', '2030-01-01', '2030-01-02'],
  ['DATETIME', '2030-01-01 19:00', '2030-01-01 21:00'],
  ['TIME', '19:00', '21:00'],
  ["ENUM('2','1')", '1', '2'],
])('a part of that key may be a %s', async ([type, first, second], t) => {
  const from = 'SELECT id AS order_id, sku, slot, 1 AS amount FROM orders WHERE id IN (:ids)';
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id INT PRIMARY KEY, sku INT, slot ${type}, status INT, due DATETIME);
     CREATE TABLE stock (id INT PRIMARY KEY, sku INT, slot ${type}, qty INT, UNIQUE (sku, slot));
     INSERT INTO stock VALUES (1, 7, '${first}', 0), (2, 7, '${second}', 0), (3, 8, '${first}', 0);
     INSERT INTO orders VALUES (1, 7, '${first}', 0, ${PAST}), (2, 7, '${first}', 0, ${PAST}), (3, 7, '${second}', 0, ${PAST})`,
    { steps: [restoring(from, { key: ['sku', 'slot'] })] },
  );
  expect(await shop.told()).not.toContain('failed');

  await shop.run(3);
  expect(await shop.value('SELECT GROUP_CONCAT(qty ORDER BY id) FROM stock')).toBe('2,1,0');
});

test.for([
  ['sorts after it', 'PRIMARY KEY (id, version)', 7],
  ['sorts before it', 'PRIMARY KEY (id, version)', -7],
  ['has no key to tell them apart', 'KEY (id)', 7],
] as const)('a draft that shares an id and %s is left alone', async ([, key, draft], t) => {
  const hook = await startService(t);
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id BINARY(2), version INT, status INT, due DATETIME, ${key}, KEY (status, due));
     CREATE TABLE line (order_id BINARY(2), version INT, sku INT, qty INT, KEY (order_id, version));
     CREATE TABLE stock (sku INT PRIMARY KEY, qty INT); INSERT INTO stock VALUES (1, 0);
     INSERT INTO orders VALUES (X'a1a1', 0, 0, ${PAST}), (X'b2b2', 0, 0, ${PAST}), (X'b2b2', ${draft}, 0, ${PAST});
     INSERT INTO line SELECT id, version, 1, 2 FROM orders`,
    {
      orders: { unpaid: 'version = 0 AND status = 0', fields: ['version'] },
      steps: [
        restoring('SELECT order_id, sku AS target, qty AS amount FROM line WHERE order_id IN (:ids) AND version = 0'),
        { name: 'tell', http: { url: hook.url } },
      ],
    },
  );
  await expect(shop.firstWorker({ orders: { ...shop.config.orders, unpaid: 'status = 0' } })).rejects.toThrow(
    /orders.id is not unique.*b2b2/,
  );

  await shop.run(2);
  expect(await shop.value('SELECT GROUP_CONCAT(status ORDER BY id, version <> 0) FROM orders')).toBe('9,9,0');
  expect(await shop.value('SELECT qty FROM stock')).toBe(4);
  expect(hook.callsFor('b2b2')[0]?.body.data.before.fields).toEqual({ version: 0 });
});

const SALE = `CREATE TABLE orders (id INT PRIMARY KEY, sku INT, qty INT, buyer CHAR(3), status INT, due DATETIME);
  INSERT INTO orders VALUES (1, 7, 2, 'ann', 0, ${PAST}), (2, 7, 1, 'bob', 0, ${PAST}), (3, 8, 4, NULL, 0, ${PAST})`;
const redisStep = (redis: object, columns: string) => [
  { name: 'sale', redis: { ...redis, from: `SELECT id AS order_id, ${columns} FROM orders WHERE id IN (:ids)` } },
];

test.for([
  [false, { 7: '13', 8: '4' }],
  [true, { 7: '13' }],
] as const)('stock may be a field of a Redis hash (onlyIfExists: %s)', async ([onlyIfExists, stock], t) => {
  const shop = await smallShop(t, SALE);
  shop.config.steps = redisStep(
    { command: 'hincrby', onlyIfExists },
    `'${shop.prefix}h' AS target, sku AS field, qty AS amount`,
  );
  await shop.redis.hset(`${shop.prefix}h`, 7, 10);

  await shop.run(3);
  expect(await shop.redis.hgetall(`${shop.prefix}h`)).toEqual(stock);
});

test('the counter of a sale that has ended stays gone, and the story says so', async (t) => {
  const shop = await smallShop(t, SALE);
  const key = `${shop.database}:sale:`;
  shop.config.steps = redisStep(
    { command: 'incrby', onlyIfExists: true },
    `CONCAT('${key}', sku) AS target, qty AS amount`,
  );
  await shop.redis.set(`${key}7`, 5, 'EX', 600);

  await shop.run(3);
  expect(await shop.redis.mget(`${key}7`, `${key}8`)).toEqual(['8', null]);
  expect(JSON.stringify(await explain(await shop.context(), '3'))).toContain(
    `left alone, being gone or somebody else's: ${key}8`,
  );
});

test('a seat that somebody else holds by now stays theirs', async (t) => {
  const shop = await smallShop(t, SALE);
  const key = `${shop.database}:seat:`;
  shop.config.steps = redisStep({ command: 'del' }, `CONCAT('${key}', id) AS target, buyer AS VALUE`);
  await shop.redis.mset(`${key}1`, 'ann', `${key}2`, 'eve', `${key}3`, 'eve');

  await shop.run(3);
  expect(await shop.redis.mget(`${key}1`, `${key}2`, `${key}3`)).toEqual([null, 'eve', 'eve']);
});

test('a function may cancel, and one that refuses gets no follow-ups', async (t) => {
  const tell = vi.fn();
  const shop = await smallShop(t, SALE, { steps: [{ name: 'tell', run: tell }] });
  async function run({ orderId }: { orderId: string }) {
    await shop.query('UPDATE orders SET status = 9 WHERE id = ?', [orderId]);
    if (orderId === '2') throw Object.assign(new Error('The buyer was first.'), { permanent: true });
  }
  shop.config.orders = { ...shop.config.orders, cancel: undefined, cancelled: 'status = 9', cancelVia: { run } };

  await shop.run(2);
  await until('the refusal', () => shop.value("SELECT COUNT(*) FROM order_timeout_journal WHERE state = 'dropped'"));
  expect(tell.mock.calls.map(([{ orderId }]) => Number(orderId)).toSorted((a, b) => a - b)).toEqual([1, 3]);
});

test('a ledger of points reads as if the orders had gone one by one', async (t) => {
  const shop = await smallShop(
    t,
    `${SALE}; CREATE TABLE member (id INT PRIMARY KEY, points INT); INSERT INTO member VALUES (7, 100), (8, 0);
     CREATE TABLE ledger (id INT PRIMARY KEY AUTO_INCREMENT, balance INT)`,
    {
      steps: [
        {
          name: 'points',
          sql: 'UPDATE member m JOIN orders o ON o.sku = m.id SET m.points = m.points + o.qty WHERE o.id = :id',
        },
        {
          name: 'ledger',
          sql: 'INSERT INTO ledger (balance) SELECT points FROM orders o JOIN member m ON m.id = o.sku WHERE o.id = :id',
        },
      ],
    },
  );

  await (await openCore(shop)).cancel([1, 2, 3]);
  expect(await shop.value('SELECT GROUP_CONCAT(balance ORDER BY id) FROM ledger')).toBe('102,103,4');
});

test('a 19-digit id that another table keeps as text is not taken for its neighbour', async (t) => {
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id BIGINT PRIMARY KEY, status INT, due DATETIME);
     CREATE TABLE coupon (id INT PRIMARY KEY AUTO_INCREMENT, order_id VARCHAR(32), used INT, KEY (order_id));
     INSERT INTO orders VALUES (1790000000000000001, 0, ${PAST}), (1790000000000000002, 1, ${PAST}), (1790000000000000003, 0, ${PAST});
     INSERT INTO coupon (order_id, used) SELECT id, 1 FROM orders`,
    { steps: [{ name: 'coupon', sql: 'UPDATE coupon SET used = 0 WHERE order_id IN (:ids)' }] },
  );

  await shop.run(2);
  expect(await shop.value('SELECT GROUP_CONCAT(used ORDER BY order_id) FROM coupon')).toBe('0,1,0');
});

test.for([
  [{ deadline: { sql: 'buyer' } }, /orders.deadline.sql gives neither a DATETIME nor unix time.*CAST/],
  [{ deadline: { sql: 'nothing + 1' } }, /orders.deadline.sql is refused by the server: Unknown column/],
  [{ deadline: { sql: 'SELECT due' } }, /orders.deadline.sql: .*Put a SELECT in brackets/],
  [
    { deadline: { sql: 'due + INTERVAL 1 DAY' }, timezone: undefined },
    /orders.timezone is missing, and orders.deadline.sql/,
  ],
  [{ deadline: { sql: 'due + qty * 60' } }, /orders.deadline.sql adds a number to due.*due \+ INTERVAL/],
  [{ deadline: 'due + 1' }, /orders.deadline: .*as \{ sql \}/],
  [{ cancel: { sql: 'DELETE FROM orders' } }, /orders.cancel.sql: needs :ids.*WHERE id IN \(:ids\)/],
  [{ cancel: 'DELETE FROM orders WHERE id IN (:ids)' }, /orders.cancel: is a whole statement. Write it as \{ sql/],
  [{ cancel: { sql: 'DELETE FROM notes WHERE id IN (:ids)' } }, /orders.cancel.sql changes no order.*Have it change/],
  [
    { cancel: undefined, cancelled: 'status = 9', cancelVia: {} },
    /orders.cancelVia: needs one of these keys: url, run/,
  ],
  [{ number: 'sn' }, /orders.number is "sn", but orders has no such column/],
] as const)('%j is refused with its key and its fix', async ([orders, error], t) => {
  const shop = await smallShop(t, `${SALE}; CREATE TABLE notes (id INT PRIMARY KEY)`, { orders });

  await expect(shop.firstWorker()).rejects.toThrow(error);
});

test('a late payment is seen where a statement changes a column of the key', async (t) => {
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id INT, status INT, due DATETIME, PRIMARY KEY (id, status)); INSERT INTO orders VALUES (1, 0, ${PAST})`,
    { orders: { paid: 'status = 1', cancel: { sql: 'UPDATE orders SET status = 9 WHERE id IN (:ids)' } } },
  );
  await shop.run(1);

  await shop.query('UPDATE orders SET status = 1');

  const kinds = 'SELECT GROUP_CONCAT(kind ORDER BY id) FROM order_timeout_journal';
  await expect.poll(() => shop.value(kinds), { timeout: 20_000 }).toBe('cancellation,late_payment');
});
