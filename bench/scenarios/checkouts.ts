/**
 * Sale night: a burst falls due while the shop is busy.
 *
 * A checkout is not retried, and is timed from when it should have begun. Checkouts count until the burst has been
 * cancelled, for 12 s at most. `mall` runs the recipe as it is shipped: each checkout locks two SKUs and one of 5,000
 * members, and one in four locks a coupon. Its polling peer is written for that schema, and leaves the cache out.
 */
import type { Pool } from 'mysql2/promise';
import { CHECKOUTS_A_SECOND, type Sales, steadily } from '../buyers.ts';
import { CONTENDERS, chosen } from '../contenders.ts';
import { withPool } from '../database.ts';
import { MALL } from '../mall.ts';
import { format, PRODUCT, type Report, type Row, type Table, target } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { inTurns, middle, spread } from '../rounds.ts';
import { PLAIN } from '../shop.ts';
import { drain, type Plan, runTrial } from '../trial.ts';
import { peakMegabytes } from '../usage.ts';

const CUT_OFF_MS = 12_000;
const THREE = `${PRODUCT}, three workers`;
const BASELINE = CONTENDERS.baseline.label;
const POLLING = CONTENDERS.polling.label;

type Side = Plan & { label: string };
type Figures = Sales & { rate: number; megabytes: number };
type Runs = Map<string, Figures[]>;

export async function checkouts(rig: Rig): Promise<Report> {
  const orders = scaled(rig, 60_000);
  const runs = await race(rig, [
    { label: PRODUCT, name: 'order-timeout', orders },
    { label: POLLING, name: 'polling', orders },
    { label: THREE, name: 'order-timeout', orders, workers: 3 },
    { label: BASELINE, name: 'baseline', orders },
  ]);
  const of = (label: string, figure: 'p99' | 'megabytes'): number => middle(runs.get(label), (run) => run[figure]);
  return {
    tables: [tableOf(`${format(orders)} orders due at once`, runs, true)],
    targets: [
      ...target('Speed, against polling', percent(runs, PRODUCT, POLLING), 'at least', 50, '%'),
      ...target('Speed of three workers, against one', percent(runs, THREE, PRODUCT), 'at least', 90, '%'),
      ...target('Checkouts killed, with one worker or three', deathsIn(runs, PRODUCT, THREE), 'at most', 0),
      ...target(
        'Checkout p99, against that beside polling',
        of(PRODUCT, 'p99') / of(POLLING, 'p99'),
        'at most',
        1.25,
        '×',
      ),
      ...target("The worker's peak memory", of(PRODUCT, 'megabytes'), 'at most', 160, ' MB'),
    ],
  };
}

export async function mall(rig: Rig): Promise<Report> {
  const plan = { orders: scaled(rig, 15_000), shop: MALL };
  const runs = await race(rig, [
    { ...plan, label: PRODUCT, name: 'order-timeout' },
    { ...plan, label: POLLING, name: 'polling' },
    { ...plan, label: BASELINE, name: 'baseline' },
  ]);
  return {
    tables: [tableOf(`${format(plan.orders)} of mall's orders due at once`, runs, false)],
    targets: [
      ...target('Speed, against polling', percent(runs, PRODUCT, POLLING), 'at least', 25, '%'),
      ...target('Checkouts killed', deathsIn(runs, PRODUCT), 'at most', 0),
    ],
  };
}

function race(rig: Rig, sides: Side[]): Promise<Runs> {
  return withPool(rig.servers.mysql.url('shop'), async (pool) => {
    const entered = sides.filter(({ name }) => chosen(rig, [name]).length > 0);
    const runs = await inTurns(entered, (side) => measure(rig, pool, side));
    return new Map([...runs].map(([{ label }, figures]) => [label, figures]));
  });
}

function measure(rig: Rig, pool: Pool, side: Side): Promise<Figures> {
  const { orders, shop = PLAIN } = side;
  return runTrial(rig, side, async (trial) => {
    trial.expected.firstCheckout = orders + 1;
    const burst = drain(trial, orders, CUT_OFF_MS);
    const sales = await steadily(pool, shop.checkout, orders + 1, trial.schedule.start, burst);
    const figures = { ...sales, rate: (await burst).perSecond, megabytes: peakMegabytes(trial.pid) };
    console.error(
      `    ${JSON.stringify(figures, (_, value) => (typeof value === 'number' ? Math.round(value) : value))}`,
    );
    return figures;
  });
}

function tableOf(title: string, runs: Runs, charted: boolean): Table {
  const rows = [...runs].map(([label, own]): Row => {
    const of = (figure: keyof Figures): number => middle(own, (run) => run[figure]);
    const sold = own.reduce((sum, { count }) => sum + count, 0);
    const deaths = `${deathsIn(runs, label)} of ${format(sold)}`;
    return {
      label,
      cells: [of('rate'), spread(own.map(({ rate }) => rate)), of('p50'), of('p99'), deaths, of('megabytes')],
    };
  });
  const chart = (text: string): string | undefined => (charted ? text : undefined);
  return {
    title: `${title}, beside ${CHECKOUTS_A_SECOND} checkouts a second`,
    columns: [
      { label: 'Cancelled a second', better: 'higher', chart: chart('Orders cancelled a second beside checkouts') },
      { label: 'Over all runs' },
      { label: 'Checkout p50 ms', digits: 1, better: 'lower' },
      { label: 'Checkout p99 ms', digits: 1, better: 'lower', chart: chart('p99 of those checkouts, in ms') },
      { label: 'Checkouts killed' },
      { label: 'Worker MB', better: 'lower' },
    ],
    rows,
  };
}

function percent(runs: Runs, label: string, against: string): number {
  const rateOf = (side: string): number => middle(runs.get(side), ({ rate }) => rate);
  return (100 * rateOf(label)) / rateOf(against);
}

/** Over all runs. */
function deathsIn(runs: Runs, ...labels: string[]): number | undefined {
  const all = labels.flatMap((label) => runs.get(label) ?? []);
  return all.length > 0 ? all.reduce((sum, { deaths }) => sum + deaths, 0) : undefined;
}
