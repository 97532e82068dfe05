/** A flash sale ends: every order is due at one instant, and nothing else is going on. */
import { CONTENDERS, chosen, type Name, tuningsOf } from '../contenders.ts';
import type { Tuning } from '../peers/peer.ts';
import { format, type Report, type Table, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { SKUS } from '../shop.ts';
import { type Drained, drain, runTrial, sleepUntil, type Trial } from '../trial.ts';
import { cpuSeconds, peakMegabytes, statementsSent } from '../usage.ts';

const CUT_OFF_MS = 12_000;

type Figures = Drained & { tuning?: Tuning; queries: number; workerCpu: number; mysqlCpu: number; worker: number };

export async function burst(rig: Rig): Promise<Report> {
  const orders = scaled(rig, 40_000);
  const all: Name[] = ['order-timeout', 'listener', 'bullmq', 'rabbitmq', 'polling', 'bare-sql'];
  const spread = await bestOfEach(rig, all, orders, SKUS);
  const hot = await bestOfEach(rig, ['order-timeout', 'bare-sql'], orders, 1);
  const ratioTo = (name: Name): number =>
    Number(spread.get('order-timeout')?.perSecond) / Number(spread.get(name)?.perSecond);
  return {
    tables: [
      tableOf(
        `${format(orders)} orders due at once, ${format(SKUS)} SKUs`,
        spread,
        'Orders cancelled a second in a burst',
      ),
      tableOf(`${format(orders)} orders due at once, one hot SKU`, hot),
    ],
    targets: [
      ...target('Speed against a BullMQ job per order', ratioTo('bullmq'), 'at least', 12, '×'),
      ...target('Speed against bare SQL', 100 * ratioTo('bare-sql'), 'at least', 70, '%'),
    ],
  };
}

async function bestOfEach(rig: Rig, names: Name[], orders: number, skus: number): Promise<Map<Name, Figures>> {
  const best = new Map<Name, Figures>();
  for (const name of chosen(rig, names)) {
    for (const tuning of name === 'order-timeout' ? [undefined] : tuningsOf(name)) {
      const figures = await runTrial(rig, { name, tuning, orders, skus }, (trial) => measure(rig, trial, orders));
      console.error(`    ${format(figures.perSecond)} a second`);
      if (figures.perSecond >= (best.get(name)?.perSecond ?? 0)) best.set(name, { ...figures, tuning });
    }
  }
  return best;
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

function tableOf(title: string, figures: Map<Name, Figures>, chart?: string): Table {
  const floor = figures.get('bare-sql')?.perSecond;
  return {
    title,
    columns: [
      { label: 'Orders a second', better: 'higher', chart },
      { label: '% of bare SQL' },
      { label: 'Seconds', digits: 1 },
      { label: 'Queries per order', digits: 3, better: 'lower' },
      { label: 'Worker µs per order' },
      { label: 'MySQL µs per order' },
      { label: 'Worker MB', better: 'lower' },
      { label: 'At once × group' },
    ],
    rows: [...figures].map(([name, { perSecond, seconds, finished, tuning, ...cost }]) => ({
      label: CONTENDERS[name].label,
      floor: name === 'bare-sql',
      cells: [
        perSecond,
        floor ? (100 * perSecond) / floor : null,
        finished ? seconds : { over: seconds },
        cost.queries,
        cost.workerCpu,
        cost.mysqlCpu,
        cost.worker,
        tuning ? `${tuning.concurrency} × ${format(tuning.group)}` : 'defaults',
      ],
    })),
  };
}
