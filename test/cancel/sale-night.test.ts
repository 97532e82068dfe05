/** A worker beside checkouts that want its rows. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, type TestContext, test } from 'vitest';
import { NO_SCAN, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

/** Each buyer writes its rows in turn, over and over. Resolves to how many checkouts there were, and rejects if one dies. */
async function sellUntil(t: TestContext, shop, buyers: ((n: number) => string[])[], over: Promise<unknown>) {
  const sale = { on: true, checkouts: 0 };
  await shop.query('ALTER TABLE skus ADD sold INT NOT NULL DEFAULT 0');
  const buying = buyers.map(async (rowsOf) => {
    const connection = await shop.pool.getConnection();
    t.onTestFinished(() => connection.destroy());
    while (sale.on) {
      await connection.query('START TRANSACTION');
      for (const row of rowsOf(sale.checkouts++)) {
        await connection.query(`UPDATE ${row.replace(' ', ' SET sold = sold + 1 WHERE id = ')}`);
        await sleep(2);
      }
      await connection.query('COMMIT');
    }
  });
  await Promise.race([shop.worker().then(() => over), ...buying]).finally(() => (sale.on = false));
  await Promise.all(buying);
  return sale.checkouts;
}

test.for([
  ['in', ['skus 1', 'skus 2']],
  ['against', ['skus 2', 'skus 1']],
] as const)(
  'orders that need two SKUs which are never free go, beside carts that lock %s key order',
  async ([, cart], t) => {
    const shop = await startShop(t, { config: { scan: NO_SCAN } });
    await shop.addOrders(300, {
      lines: [
        [1, 1],
        [2, 1],
      ],
    });
    const buyers = [1, 1, 1, 2, 2, 2].map((sku) => () => [`skus ${sku}`]);

    expect(await sellUntil(t, shop, [...buyers, () => [...cart]], shop.cancelledCount(300))).toBeGreaterThan(10);
    expect(await shop.faults()).toEqual([]);
  },
);

test('no checkout dies for a sql step that changes the members which checkouts lock', async (t) => {
  const sql = 'UPDATE members m JOIN orders o ON m.id = 1 + o.id % 5 SET points = points + 1 WHERE o.id IN (:ids)';
  const shop = await startShop(t, { config: { scan: NO_SCAN, steps: [RELEASE_STOCK, { name: 'points', sql }] } });
  await shop.addOrders(500, (index) => ({ lines: [[1 + (index % 20), 1]] }));
  await shop.query(`CREATE TABLE members (id INT PRIMARY KEY, points INT, sold INT);
    INSERT INTO members SELECT id, 0, 0 FROM skus WHERE id <= 5`);
  const buyer = (n: number) => [`members ${1 + (n % 5)}`, `skus ${1 + (n % 19)}`];

  expect(await sellUntil(t, shop, [buyer, buyer], shop.cancelledCount(500))).toBeGreaterThan(10);
  expect(await shop.value('SELECT GROUP_CONCAT(points) FROM members')).toBe('100,100,100,100,100');
  expect(await shop.faults()).toEqual([]);
});

test('no cart dies that takes four hot SKUs in no fixed order, and the orders go when the rush ends', async (t) => {
  const skus = [1, 2, 3, 4];
  const shop = await startShop(t, { config: { scan: NO_SCAN } });
  await shop.addOrders(400, (index) => ({ dueIn: index * 20, lines: skus.map((sku) => [sku, 1]) }));
  const singles = [...skus, ...skus, ...skus].map((sku) => () => [`skus ${sku}`]);
  let carts = 0;
  function cart() {
    const left = skus.map((sku) => `skus ${sku}`);
    carts++;
    // The 24 orders in which it can take them, one after the other.
    return [4, 3, 2, 1].flatMap((choices, at) => left.splice(Math.floor(carts / [1, 4, 12, 24][at]) % choices, 1));
  }

  await sellUntil(
    t,
    shop,
    [...singles, cart],
    until('120 carts', async () => carts >= 120),
  );

  await shop.cancelledCount(400);
  expect(await shop.faults()).toEqual([]);
});
