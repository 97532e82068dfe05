/**
 * What goes wrong. Each track's faults come one after another in a seeded order, and the tracks run side by side, so
 * faults of different tracks overlap. Each fault heals before it returns.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { MysqlServer } from '../servers/mysql.ts';
import type { Proxy } from '../servers/proxy.ts';
import type { RedisServer } from '../servers/redis.ts';
import type { Buyers } from './buyers.ts';
import type { Random } from './random.ts';
import { type Ailment, SERVICES, type Services } from './services.ts';
import type { Supervisor } from './supervisor.ts';
import { waitFor } from './wait.ts';

export const SCAN_WINDOW_MS = 5000;
export const REDIS_MEMORY = 32 * 2 ** 20;

export type World = {
  mysql: MysqlServer;
  redis: RedisServer;
  redisClient: Redis;
  proxies: Record<'mysql' | 'redis', Proxy>;
  workers: Supervisor[];
  services: Services;
  buyers: Buyers;
};
type Fault = (world: World, random: Random) => Promise<unknown> | void;

const TRACKS: Record<string, Fault>[] = [
  {
    'a worker is killed': (world, random) => restartWorker(victim(world, random), 'SIGKILL'),
    'a worker is stopped': (world, random) => restartWorker(victim(world, random), 'SIGTERM'),
    // Often for longer than its lease (10 s), and sometimes than its claims (15 s).
    'a worker is frozen': (world, random) => victim(world, random).freeze(random.between(7000, 17_000)),
    'all workers are away': allAway,
  },
  {
    'Redis is restarted, empty': ({ redis }, random) => restartServer(redis, 'SIGKILL', random),
    'Redis is flushed': ({ redisClient }) => redisClient.flushall(),
    'Redis is full': fillRedis,
  },
  {
    'MySQL is restarted': ({ mysql }, random) => restartServer(mysql, 'SIGTERM', random),
    'MySQL is killed': ({ mysql }, random) => restartServer(mysql, 'SIGKILL', random),
  },
  {
    'connections to MySQL go silent': ({ proxies }) => proxies.mysql.silence(),
    'connections to Redis go silent': ({ proxies }) => proxies.redis.silence(),
  },
  Object.fromEntries(
    SERVICES.flatMap((name) => (['fails', 'hangs'] as const).map((how) => [`the ${name} ${how}`, ail(name, how)])),
  ),
];

/** Goes on for `seconds`, and in any case until every fault has happened once. */
export async function injectFaults(
  world: World,
  seeded: Random,
  seconds: number,
  note: (fault: string) => void,
): Promise<void> {
  const endAt = Date.now() + seconds * 1000;
  async function runTrack(track: Record<string, Fault>, random: Random): Promise<void> {
    const faults = Object.entries(track);
    const longestCalm = (Math.min(seconds, 40) * 1000) / faults.length;
    for (let round = 0; ; round++) {
      for (const [name, fault] of random.shuffled(faults)) {
        const calm = random.between(500, longestCalm);
        if (round > 0 && Date.now() + calm + longestCalm > endAt) return sleep(Math.max(0, endAt - Date.now()));
        await sleep(calm);
        // On a slow machine, most faults would otherwise strike workers that are still loading.
        await waitFor(() => world.workers.some(({ ready }) => ready));
        note(name);
        await fault(world, random);
      }
    }
  }
  // Every track must have ended before a failure is passed on, or one could start a server that was just removed.
  const ends = await Promise.allSettled(TRACKS.map((track, index) => runTrack(track, seeded.fork(index))));
  for (const end of ends) if (end.status === 'rejected') throw end.reason;
}

/** Mostly the one that runs the triggers. */
function victim({ workers }: World, random: Random): Supervisor {
  const any = random.pick(workers);
  return random.chance(0.7) ? (workers.find(({ leading }) => leading) ?? any) : any;
}

async function restartWorker(worker: Supervisor, signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
  await worker.stop(signal);
  worker.start();
}

async function allAway({ workers, buyers }: World, random: Random): Promise<void> {
  await Promise.all(workers.map((worker) => worker.stop(random.pick(['SIGTERM', 'SIGKILL']))));
  await buyers.abandonOne();
  await sleep(SCAN_WINDOW_MS + 1000);
  for (const worker of workers) worker.start();
}

async function restartServer(server: MysqlServer | RedisServer, signal: NodeJS.Signals, random: Random): Promise<void> {
  await server.stop(signal);
  await sleep(random.between(0, 2000));
  await server.start();
}

async function fillRedis({ redisClient }: World, random: Random): Promise<void> {
  // Redis looks at its memory before a write, so this one succeeds and the next is refused.
  await redisClient.setrange('ballast', REDIS_MEMORY, 'x');
  const answer = await redisClient.set('probe', 1).catch(String);
  if (!answer.includes('OOM')) throw new Error(`Redis should be full, but it answered a write with ${answer}.`);
  await sleep(random.between(2000, 6000));
  await redisClient.del('ballast');
}

function ail(service: string, ailment: Ailment): Fault {
  return async ({ services }, random) => {
    services.ailments.set(service, ailment);
    await sleep(random.between(1000, 5000));
    services.ailments.delete(service);
  };
}
