/** The worker and the usual ways of doing its job, each in a process of its own. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../scripts/build-copy.ts';
import { WorkerProcess } from '../scripts/worker-process.ts';
import type { PeerSettings, Tuning } from './peers/peer.ts';
import { type Rig, rabbitmqOf } from './rig.ts';
import type { Schedule } from './schedule.ts';
import { type BenchShop, PLAIN } from './shop.ts';
import { delayedJobs, expiringMessages, noTimers, type Timers, timeoutKeys } from './timers.ts';

export type Contender = {
  label: string;
  timers: (rig: Rig) => Promise<Timers>;
  /** A burst tries every tuning and keeps the best. The other scenarios use the first. */
  peer?: { kind: PeerSettings['peer']; tunings: Tuning[] };
};

const MINUTE = 60_000;
const perOrder = (...concurrencies: number[]): Tuning[] =>
  concurrencies.map((concurrency) => ({ concurrency, group: 1 }));

export const CONTENDERS = {
  'order-timeout': { label: 'order-timeout', timers: timeoutKeys },
  baseline: { label: 'The baseline build', timers: timeoutKeys },
  listener: { label: 'Keyspace listener', timers: timeoutKeys, peer: { kind: 'listener', tunings: perOrder(32) } },
  bullmq: { label: 'BullMQ job per order', timers: delayedJobs, peer: { kind: 'bullmq', tunings: perOrder(16, 64) } },
  rabbitmq: { label: 'RabbitMQ TTL', timers: expiringMessages, peer: { kind: 'rabbitmq', tunings: perOrder(32) } },
  'rabbitmq-mixed': {
    label: 'RabbitMQ TTL, mixed timeouts',
    timers: (rig) => expiringMessages(rig, (id) => (id % 10 === 0 ? 5 : 15) * MINUTE),
    peer: { kind: 'rabbitmq', tunings: perOrder(32) },
  },
  polling: {
    label: 'Polling every 100 ms',
    timers: noTimers,
    peer: { kind: 'polling', tunings: [500, 2000].map((group) => ({ group, concurrency: 2 })) },
  },
  'bare-sql': {
    label: 'Bare SQL',
    timers: noTimers,
    peer: {
      kind: 'bare-sql',
      tunings: [
        { group: 500, concurrency: 3 },
        { group: 1000, concurrency: 2 },
        { group: 2000, concurrency: 3 },
      ],
    },
  },
} satisfies Record<string, Contender>;

export type Name = keyof typeof CONTENDERS;

/** Those of `names` that `--only` leaves. The baseline runs only if it is given. */
export function chosen({ options }: Rig, names: Name[]): Name[] {
  return names.filter((name) => (options.only?.includes(name) ?? true) && (name !== 'baseline' || options.baseline));
}

/** `settings` are the worker's, over its defaults. */
export type Entrant = { name: Name; tuning?: Tuning; shop?: BenchShop; settings?: Record<string, unknown> };

export function tuningsOf(name: Name): Tuning[] {
  const { peer }: Contender = CONTENDERS[name];
  return peer?.tunings ?? [];
}

export const configFileOf = (rig: Rig): string => join(rig.dir, 'order-timeout.yaml');
export const commandOf = (rig: Rig): string => join(rig.dir, 'dist/src/app/cli/main.js');

export async function startContender(rig: Rig, entrant: Entrant, schedule: Schedule): Promise<WorkerProcess> {
  const { peer }: Contender = CONTENDERS[entrant.name];
  const [database, redis] = [rig.contenderUrl, rig.servers.redis.url()];
  const { shop = PLAIN } = entrant;
  const own = entrant.name === 'baseline' ? String(rig.options.baseline) : commandOf(rig);
  const broker = peer?.kind === 'rabbitmq' ? (await rabbitmqOf(rig)).url : redis;
  const config = peer
    ? { peer: peer.kind, ...(entrant.tuning ?? peer.tunings[0]), database, broker, schedule, shop: shop.name }
    : { database, redis, ...shop.settings, console: { port: 0 }, ...entrant.settings };
  writeFileSync(configFileOf(rig), JSON.stringify(config));
  return new WorkerProcess(configFileOf(rig), {
    cwd: rig.dir,
    entry: peer ? join(rig.dir, 'dist/bench/peers/main.js') : own,
    nodeArgs: rig.options.profile && !peer ? ['--cpu-prof', `--cpu-prof-dir=${join(ROOT, 'bench/profiles')}`] : [],
  });
}
