/** What a burst does to the shop's own customers. */
import { randomInt } from 'node:crypto';
import type { Pool } from 'mysql2/promise';
import { audit } from '../audit.ts';
import { CONTENDERS, chosen, type Entrant, type Name } from '../contenders.ts';
import { inTransaction, isDeadlock, openPool } from '../database.ts';
import { quantile } from '../quantiles.ts';
import { format, type Report, type Row, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { createShop, SKUS, seeding } from '../shop.ts';
import { drain, runTrial, sleepUntil } from '../trial.ts';

const PER_SECOND = 100;
const CONNECTIONS = 32;
const LIMIT = 300;

type Figures = { count: number; p50: number; p99: number; deaths: number; cancelRate: number | null };

export async function checkouts(rig: Rig): Promise<Report> {
  const orders = scaled(rig, 100_000);
  const limitMs = scaled(rig, 12_000, 3000);
  const pool = openPool(rig.servers.mysql.url('shop'), CONNECTIONS);
  try {
    await Promise.all(Array.from({ length: CONNECTIONS }, () => pool.query('SELECT 1')));
    const quiet = await withoutBurst(rig, pool, limitMs);
    const figures = new Map<string, Figures>();
    const entrants = chosen(rig, ['order-timeout', 'listener', 'bullmq', 'rabbitmq', 'polling']).flatMap(entrantsOf);
    for (const { label, ...entrant } of entrants) {
      const during = await runTrial(rig, { ...entrant, orders }, (trial) => {
        trial.expected.firstCheckout = orders + 1;
        const cancelRate = drain(trial, orders, limitMs).then(({ perSecond }) => perSecond);
        return checkOut(pool, orders + 1, trial.schedule.start, cancelRate);
      });
      figures.set(label, during);
    }
    return reportOf(orders, quiet, figures);
  } finally {
    await pool.end();
  }
}

function entrantsOf(name: Name): (Entrant & { label: string })[] {
  const { label } = CONTENDERS[name];
  const limited = {
    name,
    label: `${label}, limited to ${LIMIT} a second`,
    settings: { limits: { ordersPerSecond: LIMIT } },
  };
  return name === 'order-timeout' ? [{ name, label }, limited] : [{ name, label }];
}

async function withoutBurst(rig: Rig, pool: Pool, durationMs: number): Promise<Figures> {
  console.error('  No burst');
  await seeding(rig.db, (db) => createShop(db, true));
  const from = Date.now() + 2000;
  const figures = await checkOut(
    pool,
    1,
    from,
    sleepUntil(from + durationMs).then(() => null),
  );
  await audit(rig.db, { cancelled: 0, paid: 0, firstCheckout: 1 });
  return figures;
}

/** An open loop: each checkout is timed from when it should have begun. Those before `from` only warm up. */
async function checkOut(pool: Pool, firstId: number, from: number, burst: Promise<number | null>): Promise<Figures> {
  const over = new AbortController();
  const end = (): void => over.abort();
  burst.then(end, end);
  const outcomes: Promise<{ at: number; ms: number; died: boolean }>[] = [];
  const began = Date.now();
  while (!over.signal.aborted) {
    const at = began + (outcomes.length * 1000) / PER_SECOND;
    await sleepUntil(at);
    // The wall clock has only whole milliseconds.
    const shouldBegin = performance.now() - (Date.now() - at);
    const ended = placeOrder(pool, firstId + outcomes.length);
    outcomes.push(ended.then((placed) => ({ at, ms: performance.now() - shouldBegin, died: !placed })));
  }
  const measured = (await Promise.all(outcomes)).filter(({ at }) => at >= from);
  const times = measured.map(({ ms }) => ms);
  return {
    count: measured.length,
    p50: quantile(times, 0.5),
    p99: quantile(times, 0.99),
    deaths: measured.filter(({ died }) => died).length,
    cancelRate: await burst,
  };
}

/** Locks its two SKUs in the cart's order, and does not retry: false if it died in a deadlock. */
async function placeOrder(pool: Pool, id: number): Promise<boolean> {
  const skus = [randomInt(SKUS) + 1, randomInt(SKUS) + 1];
  try {
    await inTransaction(pool, async (db) => {
      for (const sku of skus) await db.query(`UPDATE sku SET stock = stock - 1 WHERE id = ${sku}`);
      await db.query(`INSERT INTO orders VALUES (${id}, 1, 'PENDING_PAYMENT', NOW(3) + INTERVAL 15 MINUTE, NULL)`);
      await db.query(`INSERT INTO order_line VALUES ${skus.map((sku, line) => `(${id}, ${line}, ${sku}, 1)`).join()}`);
    });
    return true;
  } catch (error) {
    if (isDeadlock(error)) return false;
    throw error;
  }
}

function reportOf(orders: number, quiet: Figures, figures: Map<string, Figures>): Report {
  const rowOf = (label: string, { count, p50, p99, deaths, cancelRate }: Figures): Row => ({
    label,
    cells: [count, p50, p99, deaths, cancelRate],
  });
  const own = figures.get('order-timeout');
  return {
    tables: [
      {
        title: `${PER_SECOND} checkouts a second while ${format(orders)} orders are cancelled`,
        columns: [
          { label: 'Checkouts' },
          { label: 'p50 ms', digits: 1, better: 'lower' },
          { label: 'p99 ms', digits: 1, better: 'lower', chart: "p99 of the shop's checkout during a burst, in ms" },
          { label: 'Died in a deadlock', better: 'lower' },
          { label: 'Cancelled a second', better: 'higher' },
        ],
        rows: [
          ...[...figures].map(([label, during]) => rowOf(label, during)),
          { ...rowOf('No burst', quiet), floor: true },
        ],
      },
    ],
    targets: [
      ...target('Checkouts that die in a deadlock', own?.deaths, 'at most', 0),
      ...target('Checkout p99 against no burst', own && own.p99 / quiet.p99, 'at most', 2, '×'),
    ],
  };
}
