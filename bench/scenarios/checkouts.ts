/** What a burst does to the shop's own customers. */
import { randomInt } from 'node:crypto';
import type { Pool } from 'mysql2/promise';
import { audit } from '../audit.ts';
import { CONTENDERS, chosen, type Entrant, type Name } from '../contenders.ts';
import { inTransaction, isDeadlock, openPool } from '../database.ts';
import { quantile } from '../quantiles.ts';
import { format, PRODUCT, type Report, type Row, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { inTurns, once, type Rounds, spread } from '../rounds.ts';
import { createShop, SKUS, seeding } from '../shop.ts';
import { drain, runTrial, sleepUntil } from '../trial.ts';

const PER_SECOND = 100;
const CONNECTIONS = 32;
const LIMIT = 300;
const NO_BURST = 'No burst';

type Side = (Entrant & { label: string }) | typeof NO_BURST;
type Figures = { count: number; p50: number; p99: number; deaths: number; cancelRate: number | null };

export async function checkouts(rig: Rig): Promise<Report> {
  const orders = scaled(rig, 100_000);
  const limitMs = scaled(rig, 12_000, 3000);
  const pool = openPool(rig.servers.mysql.url('shop'), CONNECTIONS);
  try {
    await Promise.all(Array.from({ length: CONNECTIONS }, () => pool.query('SELECT 1')));
    async function run(side: Side): Promise<Figures> {
      if (side === NO_BURST) return withoutBurst(rig, pool, limitMs);
      return runTrial(rig, { ...side, orders }, (trial) => {
        trial.expected.firstCheckout = orders + 1;
        const cancelRate = drain(trial, orders, limitMs).then(({ perSecond }) => perSecond);
        return checkOut(pool, orders + 1, trial.schedule.start, cancelRate);
      });
    }
    const entrants = chosen(rig, ['order-timeout', 'listener', 'bullmq', 'rabbitmq', 'polling']).flatMap(entrantsOf);
    const own = entrants.filter(({ label }) => label === PRODUCT);
    const rounds = await inTurns<Side, Figures>([NO_BURST, ...own], run, ({ p99 }) => p99);
    const figures = new Map<string, Rounds<Figures>>();
    for (const side of [...entrants, NO_BURST] as const) {
      figures.set(side === NO_BURST ? side : side.label, rounds.get(side) ?? once(await run(side)));
    }
    return reportOf(orders, figures);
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
  console.error(`  ${NO_BURST}`);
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

function reportOf(orders: number, figures: Map<string, Rounds<Figures>>): Report {
  const p99Of = (label: string): number => Number(figures.get(label)?.median.p99);
  const own = figures.get(PRODUCT);
  return {
    tables: [
      {
        title: `${PER_SECOND} checkouts a second while ${format(orders)} orders are cancelled`,
        columns: [
          { label: 'Checkouts' },
          { label: 'p50 ms', digits: 1, better: 'lower' },
          { label: 'p99 ms', digits: 1, better: 'lower', chart: "p99 of the shop's checkout during a burst, in ms" },
          { label: 'p99 over all runs' },
          { label: 'Died in a deadlock', better: 'lower' },
          { label: 'Cancelled a second', better: 'higher' },
        ],
        rows: [...figures].map(([label, rounds]) => rowOf(label, rounds)),
      },
    ],
    targets: [
      ...target('Checkouts that die in a deadlock', own && deathsIn(own.runs), 'at most', 0),
      ...target('Checkout p99 against no burst', p99Of(PRODUCT) / p99Of(NO_BURST), 'at most', 2, '×'),
    ],
  };
}

function rowOf(label: string, { median, runs }: Rounds<Figures>): Row {
  const { count, p50, p99, cancelRate } = median;
  const p99s = runs.map((run) => run.p99);
  return { label, floor: label === NO_BURST, cells: [count, p50, p99, spread(p99s, 1), deathsIn(runs), cancelRate] };
}

function deathsIn(runs: Figures[]): number {
  return runs.reduce((sum, { deaths }) => sum + deaths, 0);
}
