/**
 * What an operator waits for when the journal is large, and what a metrics scrape costs the shop.
 *
 * Each request is made three times, far enough apart that the worker's cache has forgotten the answer. MySQL's
 * statement digests show whether a scrape touches the shop's tables, so the scan is off meanwhile.
 */
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Connection } from 'mysql2/promise';
import type { WorkerProcess } from '../../scripts/worker-process.ts';
import { type Metric, periodOf } from '../../src/db/journal/counts.ts';
import { LATENESS_BUCKETS } from '../../src/observe/lateness.ts';
import type { Status } from '../../src/ops/status.ts';
import { readConsole } from '../console.ts';
import { commandOf, configFileOf } from '../contenders.ts';
import { numberOf } from '../database.ts';
import { quantile } from '../quantiles.ts';
import { format, type Report, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { insertRows, seeding } from '../shop.ts';
import { drain, type Plan, runTrial } from '../trial.ts';

const LIVE_ORDERS = 100;
const DEAD_EVERY = 200;
const TRIES = 3;
const SCRAPES = 20;
const MINUTE = 60_000;

export async function status(rig: Rig): Promise<Report> {
  const rows = scaled(rig, 1_000_000, DEAD_EVERY);
  const letters = Math.floor(rows / DEAD_EVERY);
  const plan: Plan = {
    name: 'order-timeout',
    orders: LIVE_ORDERS,
    // The cron is as good as off, so that no scan is taken for a scrape's statement.
    settings: { scan: { cron: '0 0 0 1 1 *' } },
  };
  return runTrial(rig, plan, async (trial) => {
    const { worker, expected } = trial;
    expected.cancelled = LIVE_ORDERS;
    await rig.db.query('TRUNCATE performance_schema.events_statements_summary_by_digest');
    await drain(trial, LIVE_ORDERS, 10_000);
    await seeding(rig.db, (db) => seedJournal(db, rows));
    const fresh = (path: string): Promise<number[]> => timed(() => readConsole(worker, path), outlastCache);
    const command = await timed(() => runStatus(rig, letters));
    const [hour, week] = [await fresh('/'), await fresh('/?range=7d')];
    const runs = {
      '`status`, with the start of its process': command,
      'The page, charts of an hour': hour,
      'The page, charts of a week': week,
      '`/metrics`': await fresh('/metrics'),
    };
    const statements = await statementsOfScrapes(rig, worker);
    expected.pastEntries = rows;
    return {
      tables: [
        {
          title: `${format(rows)} journal rows from the last hour, ${format(letters)} of them dead letters`,
          columns: [{ label: 'Median ms' }, { label: `Slowest of ${TRIES} ms` }],
          rows: Object.entries(runs).map(([label, times]) => ({
            label,
            cells: [quantile(times, 0.5), Math.max(...times)],
          })),
        },
      ],
      targets: [
        ...target('`status`', Math.max(...command), 'under', 1000, ' ms'),
        ...target('The page', Math.max(...hour, ...week), 'under', 1000, ' ms'),
        ...target(`Statements on the shop's tables in ${SCRAPES} scrapes`, statements, 'at most', 0),
      ],
    };
  });
}

/** The worker keeps an answer for nine times as long as it took, from 2 to 15 s. A kept one must not be timed. */
function outlastCache(tookMs: number): Promise<void> {
  return sleep(Math.min(Math.max(9 * tookMs, 2000), 15_000) + 200);
}

async function timed(work: () => Promise<unknown>, rest?: (tookMs: number) => Promise<void>): Promise<number[]> {
  const times: number[] = [];
  while (times.length < TRIES) {
    const began = performance.now();
    await work();
    const took = performance.now() - began;
    times.push(took);
    await rest?.(took);
  }
  return times;
}

async function runStatus(rig: Rig, letters: number): Promise<void> {
  const args = [commandOf(rig), 'status', '--json', '--config', configFileOf(rig)];
  // Dead letters make it exit 1.
  const { stdout } = await promisify(execFile)(process.execPath, args).catch((error: { stdout: string }) => error);
  const { count } = (JSON.parse(stdout) as Status).deadLetters;
  if (count !== letters) throw new Error(`status shows ${count} dead letters, not ${letters}.`);
}

async function statementsOfScrapes({ db }: Rig, worker: WorkerProcess): Promise<number> {
  const sent = (): Promise<number> =>
    numberOf(
      db,
      `SELECT SUM(COUNT_STAR) FROM performance_schema.events_statements_summary_by_digest
       WHERE DIGEST_TEXT REGEXP '\`(orders|order_line|sku)\`'`,
    );
  const before = await sent();
  if (before === 0) throw new Error("MySQL's statistics missed the cancellations, so they would miss a scrape too.");
  for (let count = 0; count < SCRAPES; count++) await readConsole(worker, '/metrics');
  return (await sent()) - before;
}

/** Their orders are not in the shop's table, which nothing here reads. */
async function seedJournal(db: Connection, rows: number): Promise<void> {
  const now = Date.now();
  const at = `${now - 50 * MINUTE} + i * ${45 * MINUTE} DIV ${rows}`;
  const ifDead = (value: string, otherwise = 'NULL'): string => `IF(i % ${DEAD_EVERY} = 0, ${value}, ${otherwise})`;
  const reason = `CONCAT('HTTP ', 400 + i DIV ${DEAD_EVERY} % 20)`;
  const entry = `INSERT INTO order_timeout_journal (name, order_id, stamp, kind, found_by, state, lane,
      due_at, deadline_at, created_at, cancelled_at, step, class, reason, error)
    SELECT 'orders', 10000000 + i, '2000-01-01 00:00:00.000', 'cancellation', 'event',
      ${ifDead("'dead'", "'done'")}, ${ifDead("'tell-warehouse'", "''")}, ${at}, ${at}, ${at}, ${at},
      ${ifDead("'tell-warehouse'")}, ${ifDead("'permanent'")}, ${ifDead(reason)}, ${ifDead(reason)}`;
  await insertRows(db, entry, 1, rows);

  const series = [
    ['overdue', '', ''],
    ...['event', 'wheel', 'scan'].map((trigger) => ['cancelled', '', trigger]),
    ...LATENESS_BUCKETS.slice(0, 10).map((bucket) => ['lateness', '', bucket]),
    ...['cancel', 'tell-warehouse'].flatMap((step) => [1, 2, 3].map((attempt) => ['succeeded', step, attempt])),
  ];
  for (const [metric, step, label] of series) {
    const period = periodOf(metric as Metric);
    const count = `INSERT IGNORE INTO order_timeout_counts (name, metric, minute_at, step, label, count)
      SELECT 'orders', '${metric}', ${now - (now % period)} - i * ${period}, '${step}', '${label}', 1 + i % 100`;
    await insertRows(db, count, 1, (7 * 24 * 60 * MINUTE) / period);
  }
  await db.query('ANALYZE TABLE order_timeout_journal, order_timeout_counts');
}
