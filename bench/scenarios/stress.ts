/**
 * A large burst with deadlocks, time-outs and orders that were paid meanwhile. No fault is in the worker's code.
 *
 * A trigger raises the deadlock's error at the journal insert, since real lock cycles cannot be arranged at that rate.
 * The stock service gives the stock back before it answers too late, and takes each idempotency key once, so a retry
 * under another key would fail the audit. Bare SQL meets the same deadlocks and paid orders. Each row is one run.
 */
import { availableParallelism } from 'node:os';
import type { Connection, ResultSetHeader } from 'mysql2/promise';
import type { Entrant } from '../contenders.ts';
import { numberOf } from '../database.ts';
import { quantile } from '../quantiles.ts';
import { format, type Report, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { type Service, settle, withService } from '../service.ts';
import type { StockBooks } from '../stock-service.ts';
import { drain, type Plan, runTrial } from '../trial.ts';
import { cpuSeconds, peakMegabytes } from '../usage.ts';

const DEADLOCK_SHARE = 0.2;
const SLOW_SHARE = 0.1;
const PAID_EVERY = 20;
/** Slow calls alone take 20 ms an order, which would hold the default of 32 to 1,600 orders a second. */
const CALLS = 640;
const GIVE_UP_MS = 15 * 60_000;

type Figures = {
  seconds: number;
  p99: number;
  deadlocks: number;
  letters: number;
  worker: number;
  /** Seconds of CPU: the worker's, MySQL's and, if there is one, the service's. */
  cpu: number[];
  books?: StockBooks;
};

export async function stress(rig: Rig): Promise<Report> {
  const orders = scaled(rig, 500_000);
  const runs = {
    'SQL steps': await measure(rig, orders, { name: 'order-timeout' }),
    'HTTP stock service': await measureWithService(rig, orders),
    'Bare SQL, as the floor': await measure(rig, orders, { name: 'bare-sql', tuning: { group: 2000, concurrency: 3 } }),
  };
  return {
    tables: [
      {
        title: `${format(orders)} orders due at once, with faults`,
        columns: [
          { label: 'Settled in s', digits: 1 },
          { label: 'p99 s', digits: 1 },
          { label: '% of transactions failed', digits: 1 },
          { label: '% of first calls too slow', digits: 1 },
          { label: 'Calls repeated' },
          { label: 'Dead letters' },
          { label: 'Worker MB' },
        ],
        rows: Object.entries(runs).map(([label, { seconds, p99, deadlocks, letters, worker, books }]) => {
          const slow = books ? (100 * books.slowCalls) / books.firstCalls : null;
          return { label, cells: [seconds, p99, 100 * deadlocks, slow, books?.repeats ?? null, letters, worker] };
        }),
      },
      {
        title: 'Seconds of CPU that those runs took',
        columns: ['Worker', 'MySQL', 'Service', '% of the machine'].map((label) => ({ label })),
        rows: Object.entries(runs).map(([label, { seconds, cpu }]) => {
          const [worker = 0, mysql = 0, service = null] = cpu;
          const share = (worker + mysql + (service ?? 0)) / (seconds * availableParallelism());
          return { label, cells: [worker, mysql, service, 100 * share] };
        }),
      },
    ],
    targets: [
      ...target('Settled with SQL steps', runs['SQL steps'].seconds, 'at most', 60, ' s'),
      ...target('Settled with an HTTP stock service', runs['HTTP stock service'].seconds, 'at most', 240, ' s'),
    ],
  };
}

function measureWithService(rig: Rig, orders: number): Promise<Figures> {
  return withService(rig, SLOW_SHARE, (service) => {
    const steps = [{ name: 'release-stock', http: { ...service.endpoint, timeout: '200ms' } }];
    return measure(rig, orders, { name: 'order-timeout', settings: { steps, limits: { calls: CALLS } } }, service);
  });
}

function measure(rig: Rig, orders: number, entrant: Entrant, service?: Service): Promise<Figures> {
  const { db } = rig;
  const plan: Plan = {
    ...entrant,
    orders,
    async seed(seeding) {
      await service?.forget();
      await injectDeadlocks(seeding);
    },
    // Their keys stay, and the worker is already running.
    prepare: () => db.query(`UPDATE orders SET status = 'PAID' WHERE order_id % ${PAID_EVERY} = 0`),
    prepareMs: orders * 0.004,
  };
  return runTrial(rig, plan, async (trial) => {
    const { schedule, commits, expected } = trial;
    expected.paid = Math.floor(orders / PAID_EVERY);
    expected.cancelled = orders - expected.paid;
    const pids = [trial.pid, rig.servers.mysql.pid, ...(service ? [service.pid] : [])];
    const cpuBefore = pids.map(cpuSeconds);
    await drain(trial, expected.cancelled, GIVE_UP_MS);
    await settle(rig, schedule.start + GIVE_UP_MS);
    const seconds = (Date.now() - schedule.start) / 1000;
    const cpu = pids.map((pid, index) => cpuSeconds(pid) - (cpuBefore[index] ?? 0));

    const books = await service?.books();
    expected.stock = books?.stock;
    const settledAt = books?.lastCalledAt ?? [...commits.seenAt].filter(Boolean);
    return {
      seconds,
      p99: (quantile(settledAt, 0.99) - schedule.start) / 1000,
      deadlocks: (await insertsInto(db, 'failed_draws')) / (await insertsInto(db, 'draws')),
      letters: await numberOf(
        db,
        "SELECT COUNT(*) FROM order_timeout_journal WHERE name = 'orders' AND state = 'dead'",
      ),
      worker: peakMegabytes(trial.pid),
      cpu,
      books,
    };
  });
}

/** Draws once for each statement that journals cancellations. */
async function injectDeadlocks(db: Connection): Promise<void> {
  await db.query('CREATE TABLE draws (id SERIAL)');
  await db.query('CREATE TABLE failed_draws (id SERIAL)');
  await db.query(`CREATE TRIGGER deadlocks BEFORE INSERT ON order_timeout_journal FOR EACH ROW
    IF NEW.cancelled_at IS NOT NULL AND NOT @drawn_at <=> NOW(6) THEN
      SET @drawn_at = NOW(6);
      INSERT INTO draws VALUES ();
      IF RAND() < ${DEADLOCK_SHARE} THEN
        INSERT INTO failed_draws VALUES ();
        SIGNAL SQLSTATE '40001'
          SET MYSQL_ERRNO = 1213, MESSAGE_TEXT = 'Deadlock found when trying to get lock; try restarting transaction';
      END IF;
    END IF`);
}

/** Counts the ids given out, which a rollback does not take back. A table without transactions would set the brake. */
async function insertsInto(db: Connection, table: string): Promise<number> {
  const [{ insertId }] = await db.query<ResultSetHeader>(`INSERT INTO ${table} VALUES ()`);
  return insertId - 1;
}
