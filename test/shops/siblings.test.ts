/** Points come back when the last of two sibling orders lapses, so one order's step reads the other's status. */
import { expect, test } from 'vitest';
import { openCore } from '../support/core.ts';
import { PAST, smallShop } from '../support/small-shop.ts';

const siblings = (pairs: number, index = 'parent') => `
  CREATE TABLE orders (id INT PRIMARY KEY, parent INT, status INT, due DATETIME, KEY (${index}));
  CREATE TABLE member (id INT PRIMARY KEY, points INT); CREATE TABLE rate (id INT PRIMARY KEY, points INT);
  CREATE TABLE refund (parent INT);
  INSERT INTO member WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${pairs}) SELECT i, 0 FROM n;
  INSERT INTO orders SELECT 2 * id - half, id, 0, ${PAST} FROM member, (SELECT 0 AS half UNION SELECT 1) halves;
  INSERT INTO rate VALUES (1, 5); ANALYZE TABLE orders`;

const SIBLING = 's.parent = o.parent AND s.id <> o.id';
const NONE_UNPAID = `WHERE o.id IN (:ids) AND NOT EXISTS (SELECT 1 FROM orders s WHERE ${SIBLING} AND s.status = 0)`;
const ONE_CANCELLED = `JOIN orders s ON ${SIBLING} WHERE o.id IN (:ids) AND s.status = 9`;
function givingPoints(rest: string) {
  const from = `SELECT o.id AS order_id, o.parent AS target, points AS amount FROM rate JOIN orders o ${rest}`;
  return { name: 'points', restore: { from, table: 'member', key: 'id', set: 'points = points + :amount' } };
}

test.for([
  ['parent', NONE_UNPAID],
  ['parent, status', ONE_CANCELLED],
])('every pair gets its points once, though its orders go at the same moment: KEY (%s)', async ([index, rest], t) => {
  const pairs = 30;
  const shop = await smallShop(t, siblings(pairs, index), { steps: [givingPoints(rest)] });
  const [one, other] = [await openCore(shop), await openCore(shop)];
  async function cancel(core: typeof one, id: number) {
    while ((await core.cancel([id]))[0] === 'busy');
  }

  for (let pair = 1; pair <= pairs; pair++) await Promise.all([cancel(one, 2 * pair), cancel(other, 2 * pair - 1)]);

  expect(await shop.value('SELECT COUNT(*) FROM member WHERE points = 5')).toBe(pairs);
});

test.for([
  ['a subquery', givingPoints(NONE_UNPAID)],
  ['a join', givingPoints(ONE_CANCELLED)],
  ['a UNION', givingPoints(`${ONE_CANCELLED} UNION ALL SELECT 0, 0, 0 FROM rate WHERE id = 0 ORDER BY 1`)],
  ['an INSERT', { name: 'refund', sql: `INSERT INTO refund SELECT o.parent FROM rate JOIN orders o ${ONE_CANCELLED}` }],
  [
    'an UPDATE',
    {
      name: 'points',
      sql: `UPDATE member SET points = (SELECT COUNT(*) FROM rate JOIN orders o ${ONE_CANCELLED})
        WHERE id = (SELECT parent FROM orders WHERE id IN (:ids)) AND EXISTS (SELECT 1 FROM rate)`,
    },
  ],
] as const)('%s waits for a sibling that the shop is changing, and for no setting', async ([, step], t) => {
  const shop = await smallShop(t, siblings(30), { steps: [step] });
  const core = await openCore(shop);
  await shop.hold('UPDATE rate SET points = 6');
  const commit = await shop.hold('UPDATE orders SET status = 9 WHERE id = 2');

  expect(await core.cancel([1, 3])).toEqual(['busy', 'cancelled']);
  await commit();
  expect(await core.cancel([1])).toEqual(['cancelled']);
  expect(await shop.query('SELECT id FROM member WHERE points > 0 UNION ALL SELECT parent FROM refund')).toEqual([
    { id: 1 },
  ]);
});

test("the last check locks the order's own time in another table, and not a setting", async (t) => {
  const time = '(SELECT at FROM meta WHERE order_id = orders.id) + INTERVAL (SELECT points FROM rate) SECOND';
  const shop = await smallShop(
    t,
    `${siblings(1)}; CREATE TABLE meta (order_id INT PRIMARY KEY, at DATETIME); INSERT INTO meta SELECT id, due FROM orders`,
    { orders: { deadline: { sql: time } } },
  );
  const core = await openCore(shop);
  await shop.hold('UPDATE rate SET points = 6');
  const commit = await shop.hold('UPDATE meta SET at = at + INTERVAL 1 HOUR WHERE order_id = 1');

  expect(await core.cancel([1, 2])).toEqual(['busy', 'cancelled']);
  await commit();
  expect(await core.cancel([1])).toEqual(['notDue']);
});

test.for([
  [
    'unpaid',
    { unpaid: 'status = 0 AND NOT EXISTS (SELECT 1 FROM orders s WHERE s.parent = orders.parent AND s.status = 9)' },
  ],
  [
    'the deadline',
    { deadline: { sql: 'due + INTERVAL (SELECT SUM(s.status) FROM orders s WHERE s.parent = orders.parent) HOUR' } },
  ],
] as const)(
  "where %s reads a sibling, one order's cancellation spares the other in its group",
  async ([, orders], t) => {
    const shop = await smallShop(t, siblings(2), { orders });

    await (await openCore(shop)).cancel([1, 2, 3, 4]);

    expect(await shop.value('SELECT GROUP_CONCAT(status ORDER BY id) FROM orders')).toBe('9,0,9,0');
  },
);

test('orders whose unpaid reads only their own history, or a setting, still go in groups', async (t) => {
  const orders = {
    unpaid: 'NOT EXISTS (SELECT 1 FROM history h WHERE h.order_id = orders.id) AND EXISTS (SELECT 1 FROM rate)',
    cancel: { sql: 'INSERT INTO history SELECT id FROM orders WHERE id IN (:ids)' },
  };
  const shop = await smallShop(t, `${siblings(1)}; CREATE TABLE history (order_id INT PRIMARY KEY)`, { orders });

  expect((await shop.context()).oneAtATime).toBe(false);
});
