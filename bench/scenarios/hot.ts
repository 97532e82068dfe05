/**
 * A flash sale: a few SKUs are never free, and every order that falls due needs all of them.
 *
 * Each SKU has three buyers who check out without a pause, and two more fill carts of two. Each takes 3 ms between its
 * statements.
 */
import { randomInt } from 'node:crypto';
import type { Pool } from 'mysql2/promise';
import { type Checkout, eagerly, type Sales } from '../buyers.ts';
import { CONTENDERS, chosen, type Name } from '../contenders.ts';
import { withPool } from '../database.ts';
import { type Lateness, latenessOf } from '../quantiles.ts';
import { format, type Report, type Row, target, valueOf } from '../report/report.ts';
import { type Rig, scaled } from '../rig.ts';
import { inTurns, middle } from '../rounds.ts';
import { deadlineOf, idsFrom } from '../schedule.ts';
import { everyOrderHolds, placeOrder } from '../shop.ts';
import { runTrial } from '../trial.ts';

const PER_SECOND = 100;
const BUYERS_A_SKU = 3;
const CARTS = 2;
/** What the shop's own code takes between two statements, with its rows locked. */
const THINKING_MS = 3;
const AFTERWARDS_MS = 3000;

type Side = { name: Name; skus: number; against: boolean };
type Figures = Lateness & { sales: Sales; seconds: number };

export async function hot(rig: Rig): Promise<Report> {
  const orders = scaled(rig, 8 * PER_SECOND, 2 * PER_SECOND);
  const sides = [2, 5].flatMap((skus) =>
    [false, true].flatMap((against) =>
      chosen(rig, against ? ['order-timeout', 'baseline', 'polling'] : ['order-timeout']).map((name) => ({
        name,
        skus,
        against,
      })),
    ),
  );
  const runs = await withPool(rig.servers.mysql.url('shop'), (pool) =>
    inTurns(sides, (side) => measure(rig, pool, side, orders)),
  );
  const deathsIn = (figures: Figures[]): number => figures.reduce((sum, { sales }) => sum + sales.deaths, 0);
  const rows = [...runs].map(
    ([{ name, skus, against }, own]): Row => ({
      label: `${CONTENDERS[name].label}, ${skus} SKUs, carts ${against ? 'against' : 'in'} key order`,
      cells: [
        ...(['p50', 'p99', 'max', 'unfinished'] as const).map((figure) => middle(own, (run) => valueOf(run[figure]))),
        middle(own, ({ sales, seconds }) => sales.count / seconds),
        middle(own, ({ sales }) => sales.p99),
        `${deathsIn(own)} of ${format(own.reduce((sum, { sales }) => sum + sales.count, 0))}`,
      ],
    }),
  );
  const own = [...runs].filter(([{ name }]) => name === 'order-timeout').map(([, figures]) => figures);
  const latest = own.map((figures) =>
    middle(figures, ({ max }) => (typeof max === 'number' ? max : Number.POSITIVE_INFINITY)),
  );
  const labels = [
    'p50 ms',
    'p99 ms',
    'Max ms',
    'Not cancelled',
    'Checkouts a second',
    'Checkout p99 ms',
    'Checkouts killed',
  ];
  return {
    tables: [
      {
        title: `Lateness of ${format(orders)} orders, ${PER_SECOND} a second, during a sale`,
        columns: labels.map((label) => ({ label })),
        rows,
      },
    ],
    targets: [
      ...target('The latest order of any shape', Math.max(...latest), 'at most', 3000, ' ms'),
      ...target('Checkouts killed', deathsIn(own.flat()), 'at most', 0),
    ],
  };
}

function measure(rig: Rig, pool: Pool, { name, skus, against }: Side, orders: number): Promise<Figures> {
  const shop = everyOrderHolds(skus);
  const cart: Checkout = (db, id) => {
    const low = 1 + randomInt(skus - 1);
    const two = [low, low + 1 + randomInt(skus - low)];
    return placeOrder(db, id, against ? two.toReversed() : two, THINKING_MS);
  };
  const buyers = [
    ...idsFrom(0, skus * BUYERS_A_SKU - 1).map(
      (n): Checkout =>
        (db, id) =>
          placeOrder(db, id, [1 + (n % skus)], THINKING_MS),
    ),
    ...Array<Checkout>(CARTS).fill(cart),
  ];
  return runTrial(
    rig,
    { name, orders, shop, perSecond: PER_SECOND },
    async ({ schedule, commits, watch, expected }) => {
      expected.firstCheckout = orders + 1;
      const giveUpAt = deadlineOf(schedule, orders) + AFTERWARDS_MS;
      const watching = watch(10, () => commits.count >= orders || Date.now() > giveUpAt).then(() => Date.now());
      const sales = await eagerly(pool, buyers, orders + 1, schedule.start, watching);
      const endedAt = await watching;
      const lateness = latenessOf(commits, schedule, idsFrom(1, orders), endedAt);
      console.error(
        `    ${skus} SKUs: p99 ${format(lateness.p99)} ms, ${sales.deaths} of ${sales.count} checkouts killed`,
      );
      return { ...lateness, sales, seconds: (endedAt - schedule.start) / 1000 };
    },
  );
}
