/** What the tests of outages and fail-overs share. They run side by side, since they mostly wait. */
import type { TestContext } from 'vitest';
import type { WorkerProcess } from '../../scripts/worker-process.ts';
import type { startShop } from './shop.ts';
import { until } from './until.ts';

type Shop = Awaited<ReturnType<typeof startShop>>;

export const queuePrefix = (shop: { database: string }) => `{order-timeout:${shop.database}:orders}`;

export const linesOf = (worker: WorkerProcess, text: string) => worker.log.filter(({ msg }) => msg.includes(text));

export function logged(worker: WorkerProcess, text: string, times = 1, timeout = 30_000) {
  return until(`"${text}" in the log, ${times} times`, () => linesOf(worker, text).length >= times, timeout);
}

/** What an operator can expect of any log: only pino's lines, no password, and a few lines for each trouble. */
export function expectCleanLog(t: TestContext, worker: WorkerProcess, shop: Shop, troubles = 8) {
  t.expect(worker.output.split('\n').filter((line) => line && !line.startsWith('{"level":'))).toEqual([]);
  t.expect(worker.output).not.toContain(new URL(shop.url).password);
  const loud = worker.log.filter(({ level }) => level >= 40).map(({ msg }) => msg);
  t.expect(loud.length, loud.join('\n')).toBeLessThanOrEqual(troubles);
}

/** Places orders until one is found by its event and cancelled by a job, which shows the listener and the queue at work. */
export async function eventAndJobWork(shop: Shop, redis = shop.redis, timeout = 40_000) {
  const key = (name: string) => `${queuePrefix(shop)}:cancel:${name}`;
  async function throughBoth() {
    const id = await shop.addOrder();
    await redis.set(shop.prefix + id, 1, 'PX', 1);
    await until('the key to expire', async () => (await redis.exists(shop.prefix + id)) === 0);
    const ranAsJob = async () => {
      for (const job of await redis.zrevrange(key('completed'), 0, 5)) {
        const [data, result] = await redis.hmget(key(job), 'data', 'returnvalue');
        if (data?.includes(`"id":"${id}","trigger":"event"`) && result?.includes('cancelled')) return true;
      }
      return false;
    };
    return until('its job', ranAsJob, 3000);
  }
  await until('an order to go by its event and a job', () => throughBoth().catch(() => false), timeout);
}

/** Waits until no order is unpaid, then audits the shop. */
export async function expectAllCancelledOnce(t: TestContext, shop: Shop, timeout = 40_000) {
  await until('every order to be cancelled', async () => (await shop.count('UNPAID')) === 0, timeout);
  t.expect(await shop.faults()).toEqual([]);
}

/** Freezes a process with its sockets open. Returns the function that thaws it. */
export function freeze(pid: number | undefined) {
  if (!pid) throw new Error('There is no process to freeze.');
  process.kill(pid, 'SIGSTOP');
  return () => process.kill(pid, 'SIGCONT');
}
