/** Three shops that cannot deadlock themselves, so every transaction of theirs that dies was killed by the contender. */
import { randomInt } from 'node:crypto';
import type { Pool, ResultSetHeader } from 'mysql2/promise';
import { type Checkout, eagerly, type Sales, steadily } from '../buyers.ts';
import { CONTENDERS, chosen, type Name } from '../contenders.ts';
import { inTransaction, isDeadlock, withPool } from '../database.ts';
import { format, type Report, target } from '../report/report.ts';
import type { Rig } from '../rig.ts';
import { inTurns } from '../rounds.ts';
import { deadlineOf, idsFrom } from '../schedule.ts';
import { type BenchShop, everyOrderHolds, insertRows, PLAIN, placeOrder, RESTOCK, SKUS } from '../shop.ts';
import { noTimers } from '../timers.ts';
import { drain, runTrial, sleepUntil } from '../trial.ts';

type Deaths = Pick<Sales, 'count' | 'deaths'>;

const SHAPES = {
  'Payment callbacks that find their order through (order_sn, status)': callbacks,
  "Checkouts that lock the buyer whom a step's foreign key names": foreignKey,
  'Carts that take four hot SKUs in no fixed order': carts,
};
const GIVE_UP_MS = 30_000;

export async function deadlocks(rig: Rig): Promise<Report> {
  const names = chosen(rig, ['order-timeout', 'baseline']);
  const sides = Object.entries(SHAPES).flatMap(([shape, measure]) => names.map((name) => ({ shape, measure, name })));
  const runs = await withPool(rig.servers.mysql.url('shop'), (pool) =>
    inTurns(sides, ({ measure, name }) => measure(rig, pool, name)),
  );
  const totals = [...runs].map(([side, own]) => {
    const total = (figure: keyof Deaths): number => own.reduce((sum, run) => sum + run[figure], 0);
    return { ...side, count: total('count'), deaths: total('deaths') };
  });
  return {
    tables: [
      {
        title: "The shop's transactions that died in a deadlock",
        columns: [{ label: 'Contender' }, { label: 'Killed' }],
        rows: totals.map(({ shape, name, count, deaths }) => ({
          label: shape,
          cells: [CONTENDERS[name].label, `${deaths} of ${format(count)}`],
        })),
      },
    ],
    targets: totals.flatMap(({ shape, name, deaths }) =>
      name === 'order-timeout' ? target(`${shape}, killed`, deaths, 'at most', 0) : [],
    ),
  };
}

/** 200 orders fall due at each whole second, and one buyer in ten pays within 30 ms of the deadline. */
function callbacks(rig: Rig, pool: Pool, name: Name): Promise<Deaths> {
  const [orders, perSecond] = [3000, 200];
  const shop: BenchShop = {
    ...PLAIN,
    async addOrders(db, schedule) {
      await PLAIN.addOrders(db, schedule);
      await db.query('ALTER TABLE orders ADD order_sn VARCHAR(20), ADD KEY (order_sn, status)');
      await db.query(`UPDATE orders SET order_sn = CONCAT('SO', order_id),
        expire_time = FROM_UNIXTIME(${schedule.start} / 1000 + (order_id - 1) DIV ${perSecond})`);
    },
  };
  return runTrial(rig, { name, orders, shop, timers: noTimers }, async ({ schedule, commits, watch, expected }) => {
    const payers = idsFrom(1, orders).filter((id) => id % 10 === 0);
    let deaths = 0;
    const payments = payers.map(async (id) => {
      await sleepUntil(schedule.start + 1000 * Math.floor((id - 1) / perSecond) + randomInt(-30, 30));
      const pay = `UPDATE orders SET status = 'PAID' WHERE order_sn = 'SO${id}' AND status = 'PENDING_PAYMENT'`;
      await inTransaction(pool, (db) => db.query<ResultSetHeader>(pay)).then(
        ([{ affectedRows }]) => (expected.paid += affectedRows),
        (error: unknown) => (isDeadlock(error) ? deaths++ : Promise.reject(error)),
      );
    });
    await Promise.all(payments);
    expected.cancelled = orders - expected.paid;
    await watch(100, () => commits.count >= expected.cancelled || Date.now() > schedule.start + GIVE_UP_MS);
    return { count: payers.length, deaths };
  });
}

/** The orders fall due at once. A checkout locks its buyer, and then its SKUs in key order. */
function foreignKey(rig: Rig, pool: Pool, name: Name): Promise<Deaths> {
  const [orders, buyers] = [20_000, 1000];
  const log = `INSERT INTO order_log (buyer_id) SELECT user_id % ${buyers} FROM orders WHERE order_id IN (:ids)`;
  const checkout: Checkout = async (db, id) => {
    await db.query(`SELECT 1 FROM buyer WHERE id = ${randomInt(buyers)} FOR UPDATE`);
    const skus = [1, 2, 3].map(() => randomInt(SKUS) + 1).toSorted((a, b) => a - b);
    await placeOrder(db, id, skus);
  };
  const shop: BenchShop = {
    ...PLAIN,
    settings: { ...PLAIN.settings, steps: [RESTOCK, { name: 'log', sql: log }] },
    async create(db) {
      await PLAIN.create(db);
      await db.query('CREATE TABLE buyer (id INT PRIMARY KEY)');
      await insertRows(db, 'INSERT INTO buyer SELECT i', 0, buyers - 1);
      await db.query('CREATE TABLE order_log (id SERIAL, buyer_id INT, FOREIGN KEY (buyer_id) REFERENCES buyer (id))');
    },
  };
  return runTrial(rig, { name, orders, shop }, (trial) => {
    Object.assign(trial.expected, { cancelled: orders, firstCheckout: orders + 1 });
    return steadily(pool, checkout, orders + 1, trial.schedule.start, drain(trial, orders, GIVE_UP_MS));
  });
}

/** Each SKU has two buyers of that one alone. One cart at a time takes all four, and so does every order that falls due. */
function carts(rig: Rig, pool: Pool, name: Name): Promise<Deaths> {
  const [orders, skus, thinkingMs] = [200, [1, 2, 3, 4], 3];
  const shuffled = (left = [...skus]): number[] => skus.flatMap(() => left.splice(randomInt(left.length), 1));
  const cart: Checkout = (db, id) => placeOrder(db, id, shuffled(), thinkingMs);
  const singles = [...skus, ...skus].map(
    (sku): Checkout =>
      (db, id) =>
        placeOrder(db, id, [sku], thinkingMs),
  );
  const shop = everyOrderHolds(skus.length);
  return runTrial(rig, { name, orders, perSecond: 20, shop }, async (trial) => {
    const { schedule, expected } = trial;
    Object.assign(expected, { cancelled: orders, firstCheckout: orders + 1 });
    const rush = sleepUntil(deadlineOf(schedule, orders));
    const [sales] = await Promise.all([
      eagerly(pool, [cart], orders + 1, schedule.start, rush),
      eagerly(pool, singles, 1_000_000, schedule.start, rush),
    ]);
    await drain(trial, orders, GIVE_UP_MS);
    return sales;
  });
}
