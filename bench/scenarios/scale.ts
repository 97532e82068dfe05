/**
 * Ten times the burst must cost ten times the time, and no more memory.
 *
 * Each order has its key. Keys are counted at the last commit.
 */
import { format, type Report, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { type Drained, drain, runTrial } from '../trial.ts';
import { peakMegabytes } from '../usage.ts';

const GIVE_UP_MS = 15 * 60_000;

type Figures = Drained & { orders: number; megabytes: number; keys: number };

export async function scale(rig: Rig): Promise<Report> {
  const small = await measure(rig, scaled(rig, 180_000));
  const large = await measure(rig, 10 * small.orders);
  return {
    tables: [
      {
        title: 'Large bursts',
        columns: [
          { label: 'Seconds', digits: 1 },
          { label: 'Orders a second' },
          { label: 'Worker MB' },
          { label: 'Keys left in Redis' },
        ],
        rows: [small, large].map(({ orders, seconds, perSecond, megabytes, keys }) => ({
          label: `${format(orders)} orders`,
          cells: [seconds, perSecond, megabytes, keys],
        })),
      },
    ],
    targets: [
      ...target("The worker's peak memory", Math.max(small.megabytes, large.megabytes), 'under', 300, ' MB'),
      ...target('Time for ten times the orders', large.seconds / small.seconds, 'at most', 12, '×'),
      ...target('Keys left in Redis', Math.max(small.keys, large.keys), 'under', 5000),
    ],
  };
}

function measure(rig: Rig, orders: number): Promise<Figures> {
  return runTrial(rig, { name: 'order-timeout', orders }, async (trial) => {
    trial.expected.cancelled = orders;
    const drained = await drain(trial, orders, GIVE_UP_MS);
    return { ...drained, orders, megabytes: peakMegabytes(trial.pid), keys: await rig.redis.dbsize() };
  });
}
