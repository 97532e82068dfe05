/** Mappings that the server accepts, and that the schema turns into something else. */
import { expect, test } from 'vitest';
import { doctor } from '../../src/ops/doctor/doctor.ts';
import { rehearse } from '../../src/ops/rehearsal/rehearse.ts';
import { checksums, OWN_TABLES, restrictedUser } from '../support/accounts.ts';
import { resolveConfig } from '../support/config.ts';
import { openCore } from '../support/core.ts';
import { ownRedis } from '../support/servers.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { PAST, restoring, smallShop } from '../support/small-shop.ts';
import { until } from '../support/until.ts';

const ENUMS = `CREATE TABLE orders (id INT PRIMARY KEY, status ENUM('0','1','2') NOT NULL, kind ENUM('web','app'), due DATETIME);
  CREATE TABLE coupon (order_id INT PRIMARY KEY, status INT, used ENUM('1','0'));
  INSERT INTO orders VALUES (1, '0', 'web', ${PAST})`;
const QUOTED = { unpaid: "status = '0'", paid: "status = '1'", cancel: "status = '2'" };

test.for([
  [
    { orders: { cancel: 'status = 2' } },
    /orders.cancel has the bare number 2 for status, an ENUM.*means '1'.*as in '2'/,
  ],
  [{ orders: { unpaid: '0 = orders.`status`' } }, /orders.unpaid has the bare number 0/],
  [{ orders: { paid: 'status IN (1, 3)' } }, /orders.paid has the bare number 1/],
  [
    { steps: [{ name: 'c', sql: 'UPDATE coupon c SET c.used = 0 WHERE order_id IN (:ids)' }] },
    /steps\[0\].sql has the bare number 0 for used/,
  ],
  [
    {
      steps: [
        {
          name: 'c',
          sql: 'INSERT INTO coupon (order_id, `used`) SELECT IFNULL(id, 1), 0 AS used FROM orders WHERE id = :id',
        },
      ],
    },
    /steps\[0\].sql has the bare number 0 for used/,
  ],
  [
    { steps: [{ name: 'c', sql: "INSERT INTO coupon VALUES (:id, '1,2', 0)" }] },
    /steps\[0\].sql has the bare number 0 for used/,
  ],
] as const)('an ENUM against a number fails doctor and the start: %j', async ([config, error], t) => {
  const shop = await smallShop(t, ENUMS, {
    ...config,
    orders: { ...QUOTED, ...('orders' in config && config.orders) },
  });

  expect(await shop.told()).toMatch(new RegExp(`failed schema: .*${error.source}`));
  await expect(shop.firstWorker()).rejects.toThrow(error);
});

test('a number for a plain column of the same name, or for a position among words, starts', async (t) => {
  const shop = await smallShop(t, ENUMS, {
    orders: {
      ...QUOTED,
      unpaid: "status = '0' AND kind = 1 AND NOT EXISTS (SELECT 1 FROM coupon WHERE order_id = id AND status = 2)",
    },
    steps: [
      {
        name: 'c',
        sql: "UPDATE coupon c JOIN orders o ON o.id = c.order_id SET c.status = 0 WHERE o.id IN (:ids) AND o.kind <> 'wbe'",
      },
    ],
  });

  expect((await shop.told()).match(/\w+ schema: .*/g)).toEqual([
    expect.stringMatching(/^warning .* means 'web'/),
    expect.stringMatching(/^warning .*'wbe'/),
  ]);
  await shop.run(1);
});

test('collations that clash are a failure', async (t) => {
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id INT PRIMARY KEY, ref VARCHAR(9) COLLATE utf8mb4_general_ci, status INT, due DATETIME);
     CREATE TABLE payment (ref VARCHAR(9) COLLATE utf8mb4_unicode_ci PRIMARY KEY, state INT)`,
    {
      steps: [
        { name: 'pay', sql: 'UPDATE payment p JOIN orders o ON o.ref = p.ref SET p.state = 2 WHERE o.id IN (:ids)' },
      ],
    },
  );

  expect(await shop.told()).toMatch(/failed sql: .*steps\[0\].sql .*mix of collations/);
  await expect(shop.firstWorker()).rejects.toThrow(/collations/);
});

test('a deadline that the server rewrites is refused, and a clock that it moves is named', async (t) => {
  const shop = await smallShop(
    t,
    'CREATE TABLE orders (id INT PRIMARY KEY, status INT, due TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP)',
  );

  await expect(shop.firstWorker()).rejects.toThrow(/orders.deadline uses due, which has ON UPDATE CURRENT_TIMESTAMP/);
  const orders = { ...shop.config.orders, deadline: undefined, timeoutFrom: 'due', timeout: '1h' };
  expect(await shop.told({ orders })).toMatch(/warning schema: .*can move its deadline/);
});

test.for([
  ['pay_by + INTERVAL 5 MINUTE', true],
  ['edited + INTERVAL 30 MINUTE', false],
] as const)('an expression that an edit can move earlier is refused: %s', async ([sql, refused], t) => {
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id INT PRIMARY KEY, status INT, pay_by DATETIME ON UPDATE NOW(), edited DATETIME ON UPDATE NOW())`,
    { orders: { deadline: { sql } } },
  );
  await shop.worker();

  await shop.query('INSERT INTO orders VALUES (1, 0, UTC_TIMESTAMP() + INTERVAL 30 MINUTE, UTC_TIMESTAMP())');

  if (refused) {
    await until('the brake', () => shop.value("SELECT 1 FROM order_timeout_pauses WHERE paused_by = 'brake'"));
    await expect(shop.firstWorker()).rejects.toThrow(/rewrites pay_by .* order 1 would bring its deadline forward/);
  } else {
    await shop.query('INSERT INTO orders VALUES (2, 0, NULL, UTC_TIMESTAMP() - INTERVAL 31 MINUTE)');
    await shop.run(1);
  }
});

test('a trigger that would bring the deadline forward is refused, and one that cannot is let through', async (t) => {
  const shop = await smallShop(
    t,
    'CREATE TABLE orders (id INT PRIMARY KEY, status INT, placed DATETIME, due DATETIME, ends BIGINT)',
  );
  const setTrigger = (body: string) =>
    shop.query(`DROP TRIGGER IF EXISTS touch; CREATE TRIGGER touch BEFORE UPDATE ON orders FOR EACH ROW ${body}`);
  const WHILE_UNPAID = 'IF NEW.status = 1 THEN SET NEW.placed = NOW(); ELSE SET NEW.due = NOW(); END IF';

  await setTrigger('SET NEW.due = NOW()');
  await expect(shop.firstWorker()).rejects.toThrow(/due, which a trigger sets, so any change .* due at once/);

  await setTrigger(WHILE_UNPAID);
  const worker = await shop.worker();
  await shop.query(`INSERT INTO orders
    VALUES (1, 0, UTC_TIMESTAMP(), UTC_TIMESTAMP() + INTERVAL 30 MINUTE, UNIX_TIMESTAMP() + 1800)`);
  await until('the brake', () => shop.value("SELECT 1 FROM order_timeout_pauses WHERE paused_by = 'brake'"));
  await worker.stop();

  for (const [body, deadline, refused] of [
    [WHILE_UNPAID, 'due', true],
    ['BEGIN SET NEW.placed = NOW(), NEW.due = NEW.placed; END', { sql: 'due + INTERVAL 5 MINUTE' }, true],
    ['SET NEW.ends = UNIX_TIMESTAMP() + 300', 'ends', true],
    ['SET NEW.ends = UNIX_TIMESTAMP() + 1800', 'ends', false],
    ['SET NEW.due = OLD.placed + INTERVAL 30 MINUTE', 'due', false],
    ['IF NEW.status <> OLD.status THEN SET NEW.due = NOW(); END IF', 'due', false],
    ['own: BEGIN IF NEW.status = 0 THEN LEAVE own; END IF; SET NEW.due = NOW(); END', 'due', false],
    ['BEGIN DECLARE more INT DEFAULT 30; SET NEW.due = NOW() + INTERVAL more MINUTE; END', 'due', false],
  ] as const) {
    await setTrigger(body);
    const start = shop.worker({ orders: { ...shop.config.orders, deadline } });
    if (refused) await expect(start, body).rejects.toThrow(/order 1 would bring its deadline forward/);
    else await (await start).stop();
  }
  expect(await shop.query("SELECT 1 FROM order_timeout_pauses WHERE paused_by = 'brake'")).toEqual([]);
});

const UNIX = 'CREATE TABLE orders (id INT PRIMARY KEY, status INT, minutes INT, seconds BIGINT, millis BIGINT)';

test.for([
  [{ deadline: { sql: 'minutes * 60' } }, /1800, which is no unix time/],
  [{ deadline: 'millis' }, /counts milliseconds/],
  [{ deadline: 'seconds', timeUnit: 'milliseconds' }, /counts seconds/],
] as const)('a time that cannot be right is an alert, and ends the next start: %j', async ([orders, words], t) => {
  const alerts = await startAlertSink(t);
  const shop = await smallShop(t, UNIX, { orders, alerts: alerts.config });
  await shop.worker();

  await shop.query('INSERT INTO orders VALUES (1, 0, 30, UNIX_TIMESTAMP() + 60, UNIX_TIMESTAMP() * 1000)');

  expect(await until('the alert', () => alerts.raised('')[0])).toMatchObject({
    level: 'critical',
    detail: expect.stringMatching(words),
  });
  await expect(shop.firstWorker()).rejects.toThrow(words);
});

test('a number that means never stops no start, beside one that is a time', async (t) => {
  const orders =
    'INSERT INTO orders (id, status, seconds) VALUES (1, 0, UNIX_TIMESTAMP() - 5), (2, 0, 9999999999999), (3, 0, 1)';
  const shop = await smallShop(t, `${UNIX}; ${orders}`, { orders: { deadline: 'seconds' } });

  await shop.run(1);

  expect(await shop.value('SELECT id FROM orders WHERE status = 9')).toBe(1);
});

const restocking = (when: string) => `
  CREATE TABLE orders (id INT PRIMARY KEY, status INT, due DATETIME);
  CREATE TABLE line (order_id INT PRIMARY KEY, sku INT, qty INT); CREATE TABLE stock (sku INT PRIMARY KEY, qty INT);
  CREATE TRIGGER give_back AFTER UPDATE ON orders FOR EACH ROW
    UPDATE line l JOIN stock s ON s.sku = l.sku SET s.qty = s.qty + l.qty WHERE l.order_id = NEW.id AND ${when};
  INSERT INTO orders VALUES (1, 0, ${PAST}); INSERT INTO line VALUES (1, 7, 2); INSERT INTO stock VALUES (7, 10)`;
const steps = [restoring('SELECT order_id, sku AS target, qty AS amount FROM line WHERE order_id IN (:ids)')];

const GIVING = {
  restore: steps,
  sql: [
    { name: 'stock', sql: 'UPDATE stock s JOIN line l USING (sku) SET s.qty = s.qty + l.qty WHERE l.order_id = :id' },
  ],
};
const KINDS = ['restore', 'sql'] as const;

test.for(KINDS)('a trigger that gives back what a %s step does fails a rehearsal and a start', async (kind, t) => {
  const shop = await smallShop(t, restocking('NEW.status = 9'), { steps: GIVING[kind] });
  const before = await checksums(shop);

  const { code, stdout } = await shop.cli(['rehearse']);

  expect(code).toBe(1);
  expect(stdout).toMatch(/stock 7 +qty 10 → 14/);
  expect(stdout).toContain(
    'give_back gives it back too, so remove the one or the other: qty of stock 7 changed by 4, and stock gives it 2.',
  );
  expect(await shop.told()).toMatch(/failed schema: .*give_back/);
  await expect(shop.firstWorker()).rejects.toThrow(/give_back/);
  expect(await checksums(shop)).toEqual(before);
});

test.for(KINDS)('one that does so only for another status is named, and stops no %s step', async (kind, t) => {
  const shop = await smallShop(t, restocking('NEW.status = 5'), { steps: GIVING[kind] });

  expect(await shop.told()).toMatch(/warning schema: .*give_back on orders, which writes to .*stock/);
  await shop.run(1);
  expect(await shop.value('SELECT qty FROM stock')).toBe(12);
});

test.for(KINDS)('one that this user cannot see doubles no %s step either', async (kind, t) => {
  const shop = await smallShop(t, restocking('NEW.status = 9'), { steps: GIVING[kind] });
  await openCore(shop);
  const own = Object.fromEntries(OWN_TABLES.map((table) => [table, 'SELECT, INSERT, UPDATE, DELETE']));
  const database = await restrictedUser(shop, {
    ...own,
    orders: 'SELECT, UPDATE',
    line: 'SELECT',
    stock: 'SELECT, UPDATE',
  });
  expect(await rehearse(await shop.context({ database }))).toMatchObject({
    passed: false,
    unseen: expect.arrayContaining([expect.stringContaining('TRIGGER')]),
  });

  await shop.worker({ database });
  expect(
    await until('the letter', () => shop.value("SELECT reason FROM order_timeout_journal WHERE state = 'dead'")),
  ).toBe('given back twice');
  expect(await shop.value('SELECT qty FROM stock')).toBe(10);
});

test('doctor says what a file would change for a running shop', async (t) => {
  const hook = await startService(t, () => 500);
  const orders = { ...ORDERS, deadline: undefined, timeoutFrom: 'expires_at', timeout: '30m' };
  const shop = await startShop(t, {
    config: { orders, steps: [RELEASE_STOCK, { name: 'tell', http: { url: hook.url } }] },
  });
  await shop.addOrders(8, (index) => ({ dueIn: index === 0 ? -1_801_000 : -300_000 }));
  await shop.worker();
  await until('the call', () => hook.calls.length);
  await shop.scanned();
  const change = async (overrides: object) => {
    const { findings } = await doctor(await resolveConfig({ ...shop.config, ...overrides }));
    return findings.filter(({ check }) => check === 'change').map(({ level, message }) => `${level}: ${message}`);
  };

  expect(await change({})).toEqual(['ok: The running workers have this mapping.']);
  expect(await change({ orders: { ...orders, timeout: '30s' }, steps: [RELEASE_STOCK] })).toEqual([
    expect.stringMatching(/^warning: With this file, 7 more orders would be due at once/),
    expect.stringMatching(/^warning: This file has no step tell, and it has 1 order waiting/),
  ]);
});

test('a shop needs events only if it sets keys, and is told when nothing is given back', async (t) => {
  const redis = await ownRedis(t);
  const shop = await smallShop(t, ENUMS, { orders: QUOTED, redis: redis.url() });
  const client = shop.redis.duplicate({ port: redis.port });
  t.onTestFinished(() => client.disconnect());
  await client.config('SET', 'notify-keyspace-events', '');

  const told = await shop.told();
  expect(told).not.toContain('failed');
  expect(told).toMatch(/warning steps: .*nothing is given back/);
  await client.set(`${shop.prefix}1`, 1, 'EX', 600);
  expect(await shop.told()).toMatch(/failed events/);
});
