/**
 * A burst must not make the orders late that fall due while it drains.
 *
 * The shop is idle, so groups are large, and a fresh order waits for those that are already running.
 */
import { CONTENDERS, chosen, type Name } from '../contenders.ts';
import { type Lateness, latenessOf } from '../quantiles.ts';
import { format, type Report, target, valueOf } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { inTurns, middle } from '../rounds.ts';
import { deadlineOf, idsFrom, type Schedule } from '../schedule.ts';
import { type BenchShop, PLAIN } from '../shop.ts';
import type { Timers } from '../timers.ts';
import { runTrial } from '../trial.ts';
import { peakMegabytes } from '../usage.ts';

const PER_SECOND = 100;
/** Longer than the burst takes. Only those that fall due before it has drained count. */
const FRESH = 30 * PER_SECOND;
const GIVE_UP_MS = 40_000;

type Figures = Lateness & { seconds: number; megabytes: number };

export async function backlog(rig: Rig): Promise<Report> {
  const orders = scaled(rig, 100_000);
  const runs = await inTurns(chosen(rig, ['order-timeout', 'baseline', 'polling']), (name) =>
    measure(rig, name, orders),
  );
  const figures = ['p50', 'p99', 'max', 'seconds', 'megabytes'] as const;
  const of = (name: Name, figure: (typeof figures)[number]): number =>
    middle(runs.get(name), (run) => valueOf(run[figure]));
  return {
    tables: [
      {
        title: `Lateness of ${PER_SECOND} fresh orders a second, while ${format(orders)} drain`,
        columns: [
          ...['p50 ms', 'p99 ms', 'Max ms'].map((label) => ({ label, better: 'lower' as const })),
          { label: 'Seconds to drain', digits: 1, better: 'lower' },
          { label: 'Worker MB', better: 'lower' },
        ],
        rows: [...runs.keys()].map((name) => ({
          label: CONTENDERS[name].label,
          cells: figures.map((figure) => of(name, figure)),
        })),
      },
    ],
    targets: [
      ...target('p99 lateness of fresh orders', of('order-timeout', 'p99'), 'at most', 1000, ' ms'),
      ...target("The worker's peak memory", of('order-timeout', 'megabytes'), 'at most', 160, ' MB'),
    ],
  };
}

function measure(rig: Rig, name: Name, orders: number): Promise<Figures> {
  const parts = ({ start, last }: Schedule): [burst: Schedule, fresh: Schedule] => [
    { first: 1, last: orders, start, perSecond: 0 },
    { first: orders + 1, last, start: start + 1000 / PER_SECOND, perSecond: PER_SECOND },
  ];
  const shop: BenchShop = {
    ...PLAIN,
    async addOrders(db, schedule) {
      for (const part of parts(schedule)) await PLAIN.addOrders(db, part);
    },
  };
  async function timers(): Promise<Timers> {
    const keys = await CONTENDERS[name].timers(rig);
    return {
      ...keys,
      async set(schedule) {
        for (const part of parts(schedule)) await keys.set(part);
      },
    };
  }
  return runTrial(rig, { name, orders: orders + FRESH, shop, timers }, async ({ schedule, commits, watch, pid }) => {
    const fresh = parts(schedule)[1];
    const burst = commits.seenAt.subarray(1, orders + 1);
    await watch(20, () => (commits.count >= orders && !burst.includes(0)) || Date.now() > schedule.start + GIVE_UP_MS);
    const drainedAt = Date.now();
    const ids = idsFrom(fresh.first, fresh.last).filter((id) => deadlineOf(fresh, id) < drainedAt);
    await watch(20, () => ids.every((id) => commits.seenAt[id]) || Date.now() > drainedAt + 3000);
    const lateness = latenessOf(commits, fresh, ids, Date.now());
    console.error(`    p99 ${format(lateness.p99)} ms`);
    return { ...lateness, seconds: (drainedAt - schedule.start) / 1000, megabytes: peakMegabytes(pid) };
  });
}
