/** One contender on a fresh shop: seed, start, measure, stop, audit. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from 'mysql2/promise';
import type { WorkerProcess } from '../scripts/worker-process.ts';
import type { Expected } from './audit.ts';
import { Commits } from './commits.ts';
import { CONTENDERS, type Entrant, startContender } from './contenders.ts';
import { numberOf, rowsOf } from './database.ts';
import type { Rig } from './rig.ts';
import type { Schedule } from './schedule.ts';
import { clearDatabase, insertOrders, PLAIN, seeding } from './shop.ts';
import type { Timers } from './timers.ts';

export type Plan = Entrant & {
  orders: number;
  /** Without it, all are due at one instant. */
  perSecond?: number;
  /** How many processes share the work. */
  workers?: number;
  /** Paid orders from the past, with lower ids. */
  history?: number;
  timers?: (rig: Rig) => Promise<Timers>;
  /** Adds to the shop before its orders are seeded. */
  seed?: (db: Connection) => Promise<unknown>;
  /** Runs once the contender is ready, and takes about `prepareMs`. */
  prepare?: () => Promise<unknown>;
  prepareMs?: number;
};

export type Trial = {
  schedule: Schedule;
  timers: Timers;
  commits: Commits;
  worker: WorkerProcess;
  /** Stops it, and any others. */
  stop: (signal?: NodeJS.Signals) => Promise<unknown>;
  pid: number;
  /** What the audit will demand. Every order that `commits` has seen is demanded anyway. */
  expected: Expected;
  /** Watches commits until `done`. Rejects if the contender exits, or its brake stops it. */
  watch: (everyMs: number, done: () => boolean) => Promise<void>;
};

const YEAR = 365 * 86_400_000;
/** Lets the contender finish starting, which for the worker includes a first scan. */
const restBefore = ({ orders }: Plan): number => 1200 + Math.min(orders, 200_000) * 0.01;

/** `measure` is called a second before the first deadline. */
export async function runTrial<Result>(
  rig: Rig,
  plan: Plan,
  measure: (trial: Trial) => Promise<Result>,
): Promise<Result> {
  const tuning = plan.tuning ? ` (${plan.tuning.concurrency} × ${plan.tuning.group})` : '';
  console.error(`  ${CONTENDERS[plan.name].label}${tuning}, ${plan.orders.toLocaleString('en')} orders`);
  // The deadlines are fixed before the seeding, whose length can only be guessed.
  for (let extraMs = 0; ; ) {
    await rig.redis.flushall();
    const timers = await (plan.timers ?? CONTENDERS[plan.name].timers)(rig);
    try {
      const trial = await setUp(rig, plan, timers, extraMs);
      const overrun = Date.now() + restBefore(plan) - trial.schedule.start;
      if (overrun <= 0) return await conduct(rig, plan, trial, measure);
      await trial.stop('SIGKILL');
      extraMs += 2 * overrun + 1000;
      console.error(`    setting up took ${overrun} ms too long; again with later deadlines`);
    } finally {
      await timers.close?.();
    }
  }
}

async function setUp(rig: Rig, plan: Plan, timers: Timers, extraMs: number): Promise<Trial> {
  const { orders, history = 0, perSecond = 0, shop = PLAIN } = plan;
  const [first, last] = [history + 1, history + orders];
  const schedule = await seeding(rig.db, async (db): Promise<Schedule> => {
    await clearDatabase(db);
    await shop.create(db);
    await plan.seed?.(db);
    await insertOrders(db, { first: 1, last: history, start: Date.now() - YEAR, perSecond: 1 }, 'PAID');
    const began = Date.now();
    await shop.addLines(db, first, last);
    // The orders, with their index and the flush, take about twice as long as their lines did.
    const needed =
      2.5 * (Date.now() - began) + orders * timers.msEach + rig.startMs * (plan.workers ?? 1) + (plan.prepareMs ?? 0);
    const due = { first, last, perSecond, start: Math.round(Date.now() + needed + extraMs + restBefore(plan)) };
    await shop.addOrders(db, due);
    await db.query(`ANALYZE TABLE ${(await rowsOf<[string]>(db, 'SHOW TABLES')).join()}`);
    return due;
  });
  await timers.set(schedule);

  const spawnedAt = Date.now();
  const worker = await startContender(rig, plan, schedule);
  await worker.ready;
  rig.startMs = Math.max(rig.startMs, Date.now() - spawnedAt + 1000);
  const all = [worker];
  while (all.length < (plan.workers ?? 1)) {
    all.push(await startContender(rig, plan, schedule));
    await all.at(-1)?.ready;
  }
  const stop: Trial['stop'] = (signal) => Promise.all(all.map((one) => one.stop(signal)));
  await plan.prepare?.();
  const commits = new Commits(rig.db, schedule);
  const exited = (): boolean => (worker.child.exitCode ?? worker.child.signalCode) !== null;
  // Its output is searched only in a lull, so as not to take CPU from the run.
  const braked = (): boolean => Date.now() - commits.lastAt > 5000 && worker.output.includes('paused:cancel:brake');
  async function watch(everyMs: number, done: () => boolean): Promise<void> {
    await commits.watch(everyMs, () => exited() || braked() || done());
    if (exited() || braked()) throw new Error(`${plan.name} stopped:\n${worker.output.slice(-2000)}`);
  }
  const expected = { cancelled: 0, paid: history };
  return { schedule, timers, commits, worker, stop, pid: Number(worker.child.pid), expected, watch };
}

async function conduct<Result>(
  rig: Rig,
  { shop = PLAIN }: Plan,
  trial: Trial,
  measure: (trial: Trial) => Promise<Result>,
): Promise<Result> {
  const { schedule, worker, commits, expected } = trial;
  await sleepUntil(schedule.start - 1000);
  const result = await measure(trial).finally(() => trial.stop());
  // A peer that was cut off may have left commits on their way.
  const open = "SELECT 1 FROM performance_schema.processlist WHERE USER = 'contender'";
  while (await numberOf(rig.db, open)) await sleep(50);
  await shop.audit(rig.db, { ...expected, cancelled: Math.max(expected.cancelled, commits.count) });
  for (const { msg } of worker.log.filter(({ level }) => level >= 50).slice(0, 3)) console.error(`    logged: ${msg}`);
  return result;
}

/** Returns at once if the time has passed, so that a loop which has fallen behind catches up. */
export async function sleepUntil(time: number): Promise<void> {
  while (Date.now() < time) await sleep(time - Date.now());
}

export type Drained = { seconds: number; perSecond: number; finished: boolean };

/** Waits for a burst of `orders` to be cancelled. One that outlasts `limitMs` is rated on what it did by then. */
export async function drain({ schedule, commits, watch }: Trial, orders: number, limitMs: number): Promise<Drained> {
  await sleepUntil(schedule.start);
  await watch(orders > 100_000 ? 100 : 20, () => commits.count >= orders || Date.now() > schedule.start + limitMs);
  const finished = commits.count >= orders;
  const seconds = ((finished ? commits.lastAt : Date.now()) - schedule.start) / 1000;
  return { seconds, perSecond: commits.count / seconds, finished };
}
