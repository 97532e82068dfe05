/** Small shops of kinds that are common in the wild, and easy to get wrong. */
import { expect, test } from 'vitest';
import { doctor } from '../../src/ops/doctor/doctor.ts';
import { redisCall } from '../../src/steps/redis.ts';
import { resolveConfig } from '../support/config.ts';
import { openCore } from '../support/core.ts';
import { PAST, restoring, smallShop } from '../support/small-shop.ts';

const ORDERS = 'CREATE TABLE orders (id INT PRIMARY KEY, status INT, due DATETIME, KEY (status, due))';

test("a credit note's lines land on the note that the step before has added", async (t) => {
  const shop = await smallShop(
    t,
    `${ORDERS}; CREATE TABLE line (id INT PRIMARY KEY, order_id INT, cents INT, KEY (order_id));
     CREATE TABLE note (id INT PRIMARY KEY AUTO_INCREMENT, order_id INT);
     CREATE TABLE note_line (note_id INT, cents INT, FOREIGN KEY (note_id) REFERENCES note (id));
     INSERT INTO orders WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40) SELECT i, 0, ${PAST} FROM n;
     INSERT INTO line SELECT id, id, id * 100 FROM orders`,
    {
      steps: [
        { name: 'note', sql: 'INSERT INTO note (order_id) VALUES (:id)' },
        { name: 'lines', sql: 'INSERT INTO note_line SELECT LAST_INSERT_ID(), -cents FROM line WHERE order_id = :id' },
      ],
    },
  );

  expect((await doctor(await resolveConfig(shop.config))).findings).toContainEqual(
    expect.objectContaining({ message: expect.stringContaining('order by order: cancel, note, lines') }),
  );
  await shop.run(40);
  expect(await shop.value('SELECT COUNT(*) FROM note')).toBe(40);
  expect(
    await shop.value('SELECT COUNT(*) FROM note JOIN note_line ON note_id = id WHERE cents = -100 * order_id'),
  ).toBe(40);
});

test('a product without variants gets its stock back, and a line without a product gives nothing', async (t) => {
  const from = 'SELECT order_id, product, variant, qty AS amount FROM line WHERE order_id IN (:ids)';
  const shop = await smallShop(
    t,
    `${ORDERS}; CREATE TABLE line (order_id INT, product INT, variant INT, qty INT, KEY (order_id));
     CREATE TABLE stock (id INT PRIMARY KEY, product INT NOT NULL, variant INT, qty INT, UNIQUE (product, variant));
     INSERT INTO orders VALUES (1, 0, ${PAST}), (2, 0, ${PAST});
     INSERT INTO line VALUES (1, 10, 1, 2), (1, 20, NULL, 3), (2, 20, NULL, 4), (2, NULL, 1, 5);
     INSERT INTO stock VALUES (1, 10, 1, 0), (2, 20, NULL, 0), (3, 20, 1, 0)`,
    { steps: [restoring(from, { key: ['product', 'variant'] })] },
  );

  await shop.run(2);
  expect(await shop.value('SELECT GROUP_CONCAT(qty ORDER BY id) FROM stock')).toBe('2,7,0');
  expect(await shop.value("SELECT COUNT(*) FROM order_timeout_journal WHERE record LIKE '%missed%'")).toBe(0);
});

test('doctor names the missing zone tables, for which no venue has a deadline', async (t) => {
  const sql = "CONVERT_TZ(due, (SELECT zone FROM venue WHERE venue.id = orders.id), '+00:00')";
  const shop = await smallShop(
    t,
    `${ORDERS}; CREATE TABLE venue (id INT PRIMARY KEY, zone VARCHAR(40));
     INSERT INTO venue VALUES (1, 'Asia/Tokyo'), (2, 'Asia/Dubai'); INSERT INTO orders SELECT id, 0, ${PAST} FROM venue`,
    { orders: { deadline: { sql } } },
  );

  expect(await shop.told()).toMatch(
    /failed time zone: .* is NULL .*no deadline.*no time zone tables.*mysql_tzinfo_to_sql/,
  );
  await shop.query("UPDATE venue SET zone = '+00:00'");
  expect(await shop.told()).not.toContain('time zone');
});

test('a buyer whose order lapses leaves the set of buyers, and no repeat removes one who has come back', async (t) => {
  const shop = await smallShop(t, `${ORDERS}; INSERT INTO orders VALUES (41, 0, ${PAST}), (42, 1, ${PAST})`);
  const [left, buyers] = [`${shop.database}:left`, `${shop.database}:buyers`];
  const from = (columns: string) => `SELECT id AS order_id, ${columns} FROM orders WHERE id IN (:ids)`;
  shop.config.steps = [
    { name: 'left', redis: { command: 'incrby', from: from(`'${left}' AS target, 1 AS amount`) } },
    { name: 'buyer', redis: { command: 'srem', from: from(`'${buyers}' AS target, id AS member`) } },
  ];
  await shop.redis.sadd(buyers, 41, 42);

  await shop.run(1);
  expect([await shop.redis.get(left), await shop.redis.smembers(buyers)]).toEqual(['1', ['42']]);

  const call = redisCall(shop.redis, shop.config.steps[1].redis, [{ target: buyers, member: 42 }], 'the-same-key');
  await call.send(t.signal);
  expect(await shop.redis.smembers(buyers)).toEqual([]);
  await shop.redis.sadd(buyers, 42);
  await call.send(t.signal);
  expect(await shop.redis.smembers(buyers)).toEqual(['42']);
});

test('a routine that is named like a table counts only where it is called', async (t) => {
  const shop = await smallShop(
    t,
    `${ORDERS}; CREATE TABLE stock (sku INT PRIMARY KEY, qty INT); INSERT INTO stock VALUES (1, 0);
     INSERT INTO orders VALUES (1, 0, ${PAST}); CREATE PROCEDURE stock(id INT) BEGIN UPDATE stock SET qty = 0; COMMIT; END;
     CREATE FUNCTION stock() RETURNS INT READS SQL DATA RETURN (SELECT MAX(qty) FROM stock)`,
    {
      orders: { unpaid: 'status = 0 AND EXISTS (SELECT 1 FROM stock)' },
      steps: [restoring('SELECT id AS order_id, 1 AS target, 2 AS amount FROM orders WHERE id IN (:ids)')],
    },
  );

  await expect(shop.context({ steps: [{ name: 'call', sql: 'CALL stock(:id)' }] })).rejects.toThrow(
    /stock, which ends the transaction/,
  );
  expect(await (await openCore(shop)).cancel([1])).toEqual(['cancelled']);
  expect(await shop.value('SELECT qty FROM stock')).toBe(2);
});

test('a restore gives to the row that the step before it has added', async (t) => {
  const shop = await smallShop(
    t,
    `${ORDERS}; CREATE TABLE stock (sku INT PRIMARY KEY, qty INT); INSERT INTO stock VALUES (1, 0);
     INSERT INTO orders VALUES (1, 0, ${PAST}), (2, 0, ${PAST}), (3, 0, ${PAST})`,
    {
      steps: [
        { name: 'row', sql: 'INSERT IGNORE INTO stock VALUES (LEAST(:id, 2), 0)' },
        restoring('SELECT id AS order_id, LEAST(id, 2) AS target, 5 AS amount FROM orders WHERE id IN (:ids)'),
      ],
    },
  );

  await (await openCore(shop)).cancel([1, 2, 3]);

  expect(await shop.value('SELECT GROUP_CONCAT(qty ORDER BY sku) FROM stock')).toBe('5,10');
  expect(await shop.value("SELECT COUNT(*) FROM order_timeout_journal WHERE record LIKE '%missed%'")).toBe(0);
});
