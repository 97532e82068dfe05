import { expect, test, vi } from 'vitest';
import { rehearse } from '../../src/ops/rehearsal/rehearse.ts';
import { checksums, restrictedUser } from '../support/accounts.ts';
import { ORDERS, RELEASE_STOCK, STOCK, startShop } from '../support/shop.ts';
import { PAST, smallShop } from '../support/small-shop.ts';

const LATER = { dueIn: 600_000 };

test('it needs no Redis and no migration, shows each row and call, and leaves every table as it was', async (t) => {
  const shop = await startShop(t);
  await shop.query(`CREATE TABLE log (id INT PRIMARY KEY AUTO_INCREMENT, note TEXT);
    INSERT INTO log (note) VALUES ${Array(600).fill("('old')").join()}`);
  const [id] = await shop.addOrders(2, { ...LATER, lines: [[3, 2]] });
  const before = await checksums(shop);
  const steps = [
    RELEASE_STOCK,
    { name: 'log', sql: "INSERT INTO log (note) SELECT CONCAT('ended ', id) FROM orders WHERE id IN (:ids)" },
    { name: 'idle', sql: "UPDATE log SET note = 'old' WHERE id IN (:ids)" },
    { name: 'tell', http: { url: 'http://127.0.0.1:9/hook?token=a-secret-token' } },
  ];

  const { code, stdout } = await shop.cli(['rehearse', '--json'], { steps, redis: '${NO_SUCH_REDIS}' });

  expect(code).toBe(0);
  expect(await checksums(shop)).toEqual(before);
  const { runs, findings, unseen } = JSON.parse(stdout);
  expect(runs[0].rows).toEqual(
    expect.arrayContaining([
      { table: 'skus', key: '3', kind: 'updated', changes: [{ column: 'stock', before: STOCK - 4, after: STOCK }] },
      expect.objectContaining({
        table: 'orders',
        key: id,
        changes: expect.arrayContaining([{ column: 'status', before: 'UNPAID', after: 'CANCELLED' }]),
      }),
      expect.objectContaining({
        table: 'log',
        kind: 'inserted',
        changes: expect.arrayContaining([{ column: 'note', after: `ended ${id}` }]),
      }),
    ]),
  );
  expect(runs[0].rows).toHaveLength(5);
  expect(runs[0].calls).toContainEqual({ orderId: id, step: 'tell', call: 'POST to http://127.0.0.1:9' });
  expect(findings).toMatchObject([{ level: 'warning', step: 'idle', reason: 'changed no row' }]);
  expect(unseen.join()).toContain('Older rows of log');
});

test('it picks orders that differ and two that share a row, and names the row that breaks', async (t) => {
  const run = vi.fn();
  const shop = await startShop(t, { config: { payment: { channels: [{ when: "kind = 'card'", run }] } } });
  const bad = await shop.addOrder({
    ...LATER,
    lines: [
      [8, 1],
      [9, 1],
    ],
  });
  const card = await shop.addOrder({ ...LATER, kind: 'card', lines: [[7, 1]] });
  const plain = await shop.addOrders(20, LATER);
  await shop.query('UPDATE skus SET stock = 2147483647 WHERE id = 9');

  const { passed, runs, findings } = await rehearse(await shop.context());

  expect(runs.flatMap(({ orderIds }) => orderIds).toSorted()).toEqual([card, ...plain.slice(-2)].toSorted());
  expect(passed).toBe(false);
  expect(findings).toMatchObject([
    { step: 'release-stock', message: expect.stringMatching(`Order ${bad} would be a dead letter.*skus 9, amount 1`) },
  ]);
  expect(run).not.toHaveBeenCalled();
});

test('stock below zero is pointed out, since it may mean unlimited', async (t) => {
  const shop = await startShop(t);
  await shop.addOrder({
    lines: [
      [1, 2],
      [2, 2],
    ],
  });
  await shop.query('UPDATE skus SET stock = IF(id = 1, -1, 0)');

  const { code, stdout } = await shop.cli(['rehearse']);

  expect(code).toBe(0);
  expect(stdout).toMatch(
    /\n\nWARNING +stock of skus 1 would go from -1 to 1.*unlimited.*\n\n[^]*passed, with 1 warning/,
  );
  const restore = { ...RELEASE_STOCK.restore, set: /stock = IF.*\)/.exec(stdout)?.[0] };
  expect(await rehearse(await shop.context({ steps: [{ name: 'stock', restore }] }))).toMatchObject({
    findings: [],
    runs: [{ rows: [{ table: 'orders' }, { table: 'skus', key: '2' }] }],
  });
});

test('it fails when nothing could be tried, and waits for no row', async (t) => {
  const shop = await startShop(t);
  const context = await shop.context();
  expect(await rehearse(context)).toMatchObject({ passed: false, findings: [{ reason: 'no order' }] });

  const [paid, held] = await shop.addOrders(2);
  await shop.pay(paid);
  expect(await rehearse(context, [paid])).toMatchObject({ passed: false, findings: [{ reason: 'not unpaid' }] });
  await shop.hold('SELECT * FROM skus WHERE id = 1 FOR UPDATE');
  expect(await rehearse(context, [paid, held])).toMatchObject({
    passed: false,
    findings: [{ reason: 'not unpaid' }, { reason: 'locked' }],
  });
});

test('a cancel that changes no order fails it', async (t) => {
  const cancel = { sql: "UPDATE orders SET status = 'CANCELLED' WHERE id IN (:ids) AND kind = 'other'" };
  const shop = await startShop(t, { config: { orders: { ...ORDERS, cancel } } });
  await shop.addOrder();

  expect((await rehearse(await shop.context())).findings).toMatchObject([
    { level: 'failed', message: expect.stringContaining('Have orders.cancel change') },
  ]);
});

test('it refuses what might not roll back', async (t) => {
  const shop = await startShop(t);
  await shop.addOrder();
  await shop.query(
    "CREATE PROCEDURE finish(id BIGINT) BEGIN PREPARE s FROM 'COMMIT'; EXECUTE s; END; CREATE TABLE plain (id INT) ENGINE=MyISAM",
  );
  const steps = [{ name: 'finish', sql: 'CALL finish(:id)' }];
  const database = await restrictedUser(shop, { '*': 'SELECT, UPDATE, EXECUTE' });

  await expect(rehearse(await shop.context({ steps }))).rejects.toThrow('finish runs SQL that it builds');
  await expect(rehearse(await shop.context({ steps, database }))).rejects.toThrow('cannot read finish');
  await expect(rehearse(await shop.context({ database }))).rejects.toThrow('plain has no transactions');
  await shop.query(`GRANT ALL ON elsewhere.* TO ${shop.database}@'%'`);
  await expect(rehearse(await shop.context({ database }))).rejects.toThrow('plain has no transactions');
  await shop.query(
    'CREATE PROCEDURE seen() DO 0; CREATE PROCEDURE both_(id BIGINT) BEGIN CALL seen(); CALL elsewhere.unseen(); END',
  );
  await expect(rehearse(await shop.context({ steps: [{ name: 'both', sql: 'CALL both_(:id)' }] }))).rejects.toThrow(
    'cannot read unseen',
  );
  expect(await shop.count('UNPAID')).toBe(1);
});

test('a cancel that reaches other orders is flagged', async (t) => {
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id INT PRIMARY KEY, status INT, due DATETIME); INSERT INTO orders VALUES (1, 0, ${PAST}), (2, 1, ${PAST})`,
    { orders: { cancel: { sql: 'UPDATE orders SET status = 9 WHERE id IN (:ids) OR status = 1' } } },
  );

  expect((await rehearse(await shop.context())).findings).toMatchObject([{ reason: 'changed other orders' }]);
});
