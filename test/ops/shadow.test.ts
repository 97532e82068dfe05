import { expect, test } from 'vitest';
import { startService } from '../support/service.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { PAST, smallShop } from '../support/small-shop.ts';
import { until } from '../support/until.ts';

test('beside an old job with three differences, the report finds exactly those, and a real start is a first one', async (t) => {
  const hook = await startService(t);
  const shop = await startShop(t, {
    config: {
      orders: { ...ORDERS, unpaid: "status = 'UNPAID' AND kind IS NULL" },
      steps: [RELEASE_STOCK, { name: 'tell', http: { url: hook.url } }],
      payment: { channels: [{ http: { url: hook.url } }] },
    },
  });
  const shadow = await shop.spawn({}, { args: ['--shadow'] });
  const [one, two, paidLate, forgotten] = await shop.addOrders(4, { dueIn: 1500, key: true });
  const [paidInTime, closedEarly] = await shop.addOrders(3, { dueIn: 600_000 });
  const notMapped = await shop.addOrder({ kind: 'transfer' });
  await shop.addOrder({ key: 600_000 });
  await shop.addOrder({ dueIn: -3_600_000 });
  const seen = (where: string) => shop.value(`SELECT COUNT(*) FROM order_timeout_shadow WHERE ${where}`);
  await until(
    'four would-be cancellations',
    async () => (await seen('would_at > 0')) === 4 && (await seen('TRUE')) === 9,
  );
  expect(await shop.count('UNPAID')).toBe(10);

  // The old job.
  await shop.query("UPDATE orders SET status = 'CANCELLED' WHERE id IN (?)", [[one, two, closedEarly, notMapped]]);
  await Promise.all([shop.pay(paidInTime), shop.pay(paidLate)]);
  await until('the shadow to see that', async () => (await seen('ended_at > 0')) === 6);
  expect(await shadow.stop()).toBe(0);
  const report = JSON.parse((await shop.cli(['shadow-report', '--json'])).stdout);

  expect(report).toMatchObject({
    agreed: { count: 2, sample: [one, two] },
    paidAfterwards: { count: 1, sample: [paidLate] },
    neverClosed: { count: 1, sample: [forgotten] },
    closedByShopOnly: { count: 2, sample: [closedEarly, notMapped] },
  });
  const lateBy = 'SELECT TIMESTAMPDIFF(MICROSECOND, expires_at, paid_at) / 1000 FROM orders WHERE id = ?';
  expect(report.paidAfterwards.graceMs).toBeGreaterThan(Number(await shop.value(lateBy, [paidLate])));
  expect(report.agreed.medianSoonerMs).toBeGreaterThan(0);
  expect((await shop.cli(['shadow-report'])).stdout).toMatch(/paid afterwards: 1 order\n.*\n.*orders.grace: \d+s/);
  expect(hook.calls).toEqual([]);
  expect(
    await shop.value(
      'SELECT (SELECT COUNT(*) FROM order_timeout_journal) + (SELECT COUNT(*) FROM order_timeout_mappings)',
    ),
  ).toBe(0);
  expect(await shop.cli(['shadow-report'], { orders: ORDERS })).toMatchObject({ code: 2 });
});

test('an order that passes another state on its way to being paid is not taken for closed, and is listed by its number', async (t) => {
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (id INT PRIMARY KEY, status INT, due DATETIME, sn CHAR(4) UNIQUE);
     INSERT INTO orders VALUES (1, 0, ${PAST}, 'SO-1'), (2, 0, ${PAST} + INTERVAL 1 HOUR, 'SO-2')`,
    { orders: { paid: 'status = 2', number: 'sn' } },
  );
  await shop.spawn({}, { args: ['--shadow'] });
  await shop.query('UPDATE orders SET status = 1');
  await until(
    'the shadow to see that',
    async () => (await shop.value('SELECT COUNT(ended_at) FROM order_timeout_shadow')) === 2,
  );
  await shop.query('UPDATE orders SET status = 2');

  expect(JSON.parse((await shop.cli(['shadow-report', '--json'])).stdout)).toMatchObject({
    agreed: { count: 0 },
    paidAfterwards: { sample: ['1'] },
    closedByShopOnly: { count: 0 },
    numbers: { 1: 'SO-1' },
  });
  expect((await shop.cli(['shadow-report'])).stdout).toContain('paid afterwards: 1 order\n  SO-1\n');
});
