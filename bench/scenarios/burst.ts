/**
 * A flash sale ends: every order is due at one instant, and nothing else is going on.
 *
 * The rate is the orders divided by the time from their deadline to the last commit. A contender that needs over 8 s is
 * stopped, and rated on what it did. Polling and BullMQ run once for each tuning. Bare SQL is a floor and no design: it
 * is told the ids beforehand.
 */
import { CONTENDERS, chosen, type Name, tuningsOf } from '../contenders.ts';
import type { Tuning } from '../peers/peer.ts';
import { format, type Report, type Row, type Table, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { inTurns, middle, spread } from '../rounds.ts';
import { type BenchShop, insertLines, PLAIN, SKUS } from '../shop.ts';
import { type Drained, drain, runTrial, sleepUntil, type Trial } from '../trial.ts';
import { cpuSeconds, peakMegabytes, statementsSent } from '../usage.ts';

const CUT_OFF_MS = 8000;
const IN_TURNS: Name[] = ['order-timeout', 'baseline', 'bare-sql'];

type Figures = Drained & { tuning?: Tuning; queries: number; workerCpu: number; mysqlCpu: number; worker: number };

export async function burst(rig: Rig): Promise<Report> {
  const orders = scaled(rig, 40_000);
  const many = await race(rig, ['order-timeout', 'baseline', 'bullmq', 'polling', 'bare-sql'], orders, SKUS);
  const hot = await race(rig, IN_TURNS, orders, 1);
  const rateOf = (name: Name): number => middle(many.get(name), ({ perSecond }) => perSecond);
  const ratioTo = (name: Name): number => rateOf('order-timeout') / rateOf(name);
  return {
    tables: [
      tableOf(`${format(orders)} orders due at once, ${format(SKUS)} SKUs`, many),
      tableOf(`${format(orders)} orders due at once, one hot SKU`, hot),
    ],
    targets: [...target('Speed against bare SQL', 100 * ratioTo('bare-sql'), 'at least', 70, '%')],
  };
}

/** Each peer gets its best tuning. Then the worker and bare SQL run afresh, in turns. */
async function race(rig: Rig, names: Name[], orders: number, skus: number): Promise<Map<Name, Figures[]>> {
  const shop: BenchShop = { ...PLAIN, addLines: (db, first, last) => insertLines(db, first, last, skus) };
  async function run(name: Name, tuning?: Tuning): Promise<Figures> {
    const figures = await runTrial(rig, { name, tuning, orders, shop }, (trial) => measure(rig, trial, orders));
    console.error(`    ${format(figures.perSecond)} a second`);
    return { ...figures, tuning };
  }
  const best = new Map<Name, Figures[]>();
  for (const name of chosen(rig, names)) {
    for (const tuning of tuningsOf(name)) {
      const figures = await run(name, tuning);
      if (figures.perSecond >= (best.get(name)?.[0]?.perSecond ?? 0)) best.set(name, [figures]);
    }
  }
  const again = (name: Name): Promise<Figures> => run(name, best.get(name)?.[0]?.tuning);
  const rounds = await inTurns(chosen(rig, IN_TURNS), again);
  return new Map([...best, ...rounds].toSorted(([a], [b]) => names.indexOf(a) - names.indexOf(b)));
}

async function measure(rig: Rig, trial: Trial, orders: number): Promise<Figures> {
  const totals = async (): Promise<[number, number, number]> => [
    cpuSeconds(trial.pid),
    cpuSeconds(rig.servers.mysql.pid),
    await statementsSent(rig),
  ];
  await sleepUntil(trial.schedule.start - 200);
  const before = await totals();
  const drained = await drain(trial, orders, CUT_OFF_MS);
  const after = await totals();
  const perOrder = (index: 0 | 1 | 2): number => (after[index] - before[index]) / trial.commits.count;
  const worker = peakMegabytes(trial.pid);
  return { ...drained, workerCpu: 1e6 * perOrder(0), mysqlCpu: 1e6 * perOrder(1), queries: perOrder(2), worker };
}

function tableOf(title: string, figures: Map<Name, Figures[]>): Table {
  const floor = middle(figures.get('bare-sql'), ({ perSecond }) => perSecond);
  return {
    title,
    columns: [
      { label: 'Orders a second', better: 'higher' },
      { label: 'Over all runs' },
      { label: '% of bare SQL' },
      { label: 'Seconds', digits: 1 },
      { label: 'Queries per order', digits: 3, better: 'lower' },
      { label: 'Worker µs per order' },
      { label: 'MySQL µs per order' },
      { label: 'Worker MB', better: 'lower' },
      { label: 'At once × group' },
    ],
    rows: [...figures].map(([name, rounds]) => rowOf(name, rounds, floor)),
  };
}

function rowOf(name: Name, runs: Figures[], floor: number | undefined): Row {
  const rate = middle(runs, (run) => run.perSecond);
  const { perSecond, seconds, finished, tuning, ...cost } = runs.find((run) => run.perSecond === rate)!;
  return {
    label: CONTENDERS[name].label,
    floor: name === 'bare-sql',
    cells: [
      perSecond,
      spread(runs.map((run) => run.perSecond)),
      floor ? (100 * perSecond) / floor : null,
      finished ? seconds : { over: seconds },
      cost.queries,
      cost.workerCpu,
      cost.mysqlCpu,
      cost.worker,
      tuning ? `${tuning.concurrency} × ${format(tuning.group)}` : 'defaults',
    ],
  };
}
