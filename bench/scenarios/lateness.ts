/**
 * A steady shop: 300 orders fall due each second and 300 arrive, with 15 minutes' worth waiting.
 *
 * New orders arrive 30 at a time, without locking SKUs. After 3 s of warm-up, the deadlines of 30 s are measured, which
 * include one of the worker's scans. The run ends 2 s after the last of them.
 */
import { CONTENDERS, chosen, type Name } from '../contenders.ts';
import { type Lateness, latenessOf } from '../quantiles.ts';
import { format, type Report, type Row, target, valueOf } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { inTurns, middle } from '../rounds.ts';
import { deadlineOf, idsFrom } from '../schedule.ts';
import { insertLines, insertOrders } from '../shop.ts';
import { runTrial, sleepUntil, type Trial } from '../trial.ts';
import { peakMegabytes, redisMegabytes, statementsSent } from '../usage.ts';

const PER_SECOND = 300;
const ARRIVING_TOGETHER = 30;
const WARM_UP_SECONDS = 3;
const AFTERWARDS_MS = 2000;

type Figures = Lateness & { queries: number | null; redis: number; worker: number };

export async function lateness(rig: Rig): Promise<Report> {
  // 30 seconds hold one of the worker's scans.
  const seconds = scaled(rig, 30, 3);
  const orders = scaled(rig, 270_000, PER_SECOND * (seconds + WARM_UP_SECONDS + 4));
  const run = (name: Name): Promise<Figures> =>
    runTrial(rig, { name, orders, perSecond: PER_SECOND }, (trial) => measure(rig, trial, seconds));
  // Each side's row is its run with the median p99. The peers run once.
  const runs = await inTurns(chosen(rig, ['order-timeout', 'baseline']), run);
  for (const name of chosen(rig, ['rabbitmq', 'bullmq', 'polling', 'rabbitmq-mixed', 'listener']))
    runs.set(name, [await run(name)]);
  const p99Of = (name: Name): number => middle(runs.get(name), ({ p99 }) => valueOf(p99));
  const figures = new Map([...runs].map(([name, own]) => [name, own.find(({ p99 }) => valueOf(p99) === p99Of(name))!]));
  const rows = [...figures].map(
    ([name, { p50, p99, max, unfinished, queries, redis, worker }]): Row => ({
      label: CONTENDERS[name].label,
      cells: [p50, p99, max, unfinished, queries, name.startsWith('rabbitmq') ? null : redis, worker],
    }),
  );
  return {
    tables: [
      {
        title: `Lateness of ${format(seconds * PER_SECOND)} orders, ${PER_SECOND} a second, among ${format(orders)} waiting`,
        columns: [
          { label: 'p50 ms', better: 'lower' },
          { label: 'p99 ms', better: 'lower', chart: 'p99 lateness at 300 deadlines a second, in ms' },
          { label: 'Max ms', better: 'lower' },
          { label: 'Not cancelled' },
          { label: 'Queries per order', digits: 2, better: 'lower' },
          { label: 'Redis MB', better: 'lower' },
          { label: 'Worker MB', better: 'lower' },
        ],
        rows,
      },
    ],
    targets: [
      ...target('p99 lateness', figures.get('order-timeout')?.p99, 'at most', 100, ' ms'),
      ...target(
        'p99 lateness, against the baseline build',
        p99Of('order-timeout') / p99Of('baseline'),
        'at most',
        1,
        '×',
      ),
    ],
  };
}

async function measure(rig: Rig, trial: Trial, seconds: number): Promise<Figures> {
  const { schedule, commits, watch } = trial;
  const first = schedule.first + WARM_UP_SECONDS * PER_SECOND;
  const ids = idsFrom(first, first + seconds * PER_SECOND - 1);
  const from = deadlineOf(schedule, first);
  const endsAt = from + seconds * 1000 + AFTERWARDS_MS;
  const totals = async (): Promise<[number, number]> => [await statementsSent(rig), commits.count];
  const [[sentBefore, cancelledBefore]] = await Promise.all([
    sleepUntil(from).then(totals),
    watch(5, () => Date.now() >= endsAt),
    keepOrdering(rig, trial, endsAt),
  ]);
  const [sent, cancelled] = await totals();
  return {
    ...latenessOf(commits, schedule, ids, endsAt),
    queries: cancelled > cancelledBefore ? (sent - sentBefore) / (cancelled - cancelledBefore) : null,
    redis: await redisMegabytes(rig),
    worker: peakMegabytes(trial.pid),
  };
}

/** Each order that falls due is replaced by one at the far end. */
async function keepOrdering({ db }: Rig, { schedule, timers }: Trial, endsAt: number): Promise<void> {
  for (let placed = 0; Date.now() < endsAt; placed += ARRIVING_TOGETHER) {
    await sleepUntil(deadlineOf(schedule, schedule.first + placed));
    const first = schedule.last + placed + 1;
    const arriving = { ...schedule, first, last: first + ARRIVING_TOGETHER - 1, start: deadlineOf(schedule, first) };
    await insertLines(db, first, arriving.last);
    await insertOrders(db, arriving);
    await timers.set(arriving);
  }
}
