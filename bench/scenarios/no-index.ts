/**
 * A large table with no index on its time column, and no timeout keys: only the scan can find the orders.
 *
 * The orders exist before the worker starts. `scan.cron` is every second, so the scans' limit of 5% sets the pace.
 * Their share is the growth of `order_timeout_scan_seconds_total` from the end of one scan to the end of the last,
 * divided by that time.
 */
import { readConsole } from '../console.ts';
import { latenessOf } from '../quantiles.ts';
import { format, type Report, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { deadlineOf, idsFrom } from '../schedule.ts';
import { noTimers } from '../timers.ts';
import { type Plan, runTrial, sleepUntil, type Trial } from '../trial.ts';

const PER_SECOND = 50;

type Scans = { count: number; secondsEach: number; percent: number };

export async function noIndex(rig: Rig): Promise<Report> {
  const orders = PER_SECOND * scaled(rig, 45, 6);
  const rows = scaled(rig, 1_000_000, orders);
  const plan: Plan = {
    name: 'order-timeout',
    orders,
    perSecond: PER_SECOND,
    history: rows - orders,
    async seed(db) {
      await db.query('ALTER TABLE orders DROP INDEX status');
    },
    timers: noTimers,
    // Every second, so that the 5% limit sets the pace and not the cron.
    settings: { scan: { cron: '* * * * * *' } },
    // Its first scans are slow.
    prepareMs: rows * 0.003,
  };
  return runTrial(rig, plan, async (trial) => {
    const { schedule, commits, worker } = trial;
    const endsAt = deadlineOf(schedule, schedule.last) + 2000;
    const [scans] = await Promise.all([followScans(trial, endsAt), trial.watch(5, () => Date.now() >= endsAt)]);
    const { p50, p99, max, unfinished } = latenessOf(commits, schedule, idsFrom(schedule.first, schedule.last), endsAt);
    const advice = /ALTER TABLE .* ADD INDEX .*expire_time.*?\)/.exec(worker.log.map(({ msg }) => msg).join('\n'))?.[0];
    return {
      tables: [
        {
          title: `${format(rows)} orders with no index, ${PER_SECOND} falling due a second`,
          columns: [
            ...['p50 ms', 'p99 ms', 'Max ms', 'Not cancelled', 'Scans'].map((label) => ({ label })),
            { label: 'Seconds a scan', digits: 2 },
            { label: '% of wall time', digits: 1 },
          ],
          rows: [
            {
              label: 'order-timeout',
              cells: [p50, p99, max, unfinished, scans?.count ?? 0, scans?.secondsEach ?? null, scans?.percent ?? null],
            },
          ],
        },
      ],
      targets: [
        ...target('p99 lateness', p99, 'at most', 250, ' ms'),
        ...target("The scans' share of wall time, near 5%", scans?.percent ?? null, 'at most', 6, '%'),
        { target: 'The log names the index', measured: advice ? 'yes' : 'no', held: advice !== undefined },
      ],
    };
  });
}

/** From the end of one scan to the end of the last, so that only whole rounds of rest and scan count. */
async function followScans({ worker }: Trial, endsAt: number): Promise<Scans | undefined> {
  const changes: { at: number; seconds: number }[] = [];
  while (Date.now() < endsAt) {
    const metrics = await readConsole(worker, '/metrics');
    const seconds = Number(/^order_timeout_scan_seconds_total\S* (\S+)/m.exec(metrics)?.[1]);
    if (seconds !== changes.at(-1)?.seconds) changes.push({ at: Date.now(), seconds });
    await sleepUntil(Date.now() + 250);
  }
  const [, first, ...later] = changes;
  const last = later.at(-1);
  if (!first || !last) return undefined;
  const spent = last.seconds - first.seconds;
  return {
    count: later.length,
    secondsEach: spent / later.length,
    percent: (100 * spent * 1000) / (last.at - first.at),
  };
}
