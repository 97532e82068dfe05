/** What every scenario runs on: throwaway servers, and a build of the worker and the peers. */
import { connect } from 'amqplib';
import { Redis } from 'ioredis';
import type { Pool } from 'mysql2/promise';
import { buildCopy } from '../scripts/build-copy.ts';
import { type MysqlServer, startMysql } from '../scripts/servers/mysql.ts';
import { type RabbitmqServer, startRabbitmq } from '../scripts/servers/rabbitmq.ts';
import { type RedisServer, startRedis } from '../scripts/servers/redis.ts';
import { Scratch } from '../scripts/servers/scratch.ts';
import { openPool } from './database.ts';
import { createNumbers } from './shop.ts';

export type Options = { scale: number; only?: string[]; profile?: boolean; baseline?: string };

export type Rig = {
  options: Options;
  servers: { mysql: MysqlServer; redis: RedisServer; rabbitmq?: RabbitmqServer & { version: string } };
  /** The benchmark's own connections. The contenders have `contenderUrl`, so that their statements count apart. */
  db: Pool;
  redis: Redis;
  contenderUrl: string;
  /** Holds the build, in `dist`, and the configurations. */
  dir: string;
  /** The time that a contender is given to start. It grows on a slow machine. */
  startMs: number;
};

export async function withRig(options: Options, work: (rig: Rig) => Promise<void>): Promise<void> {
  const scratch = new Scratch('bench');
  await buildCopy(scratch.dir, 'bench/tsconfig.build.json');
  const [mysql, redis] = await Promise.all([startMysql({ flavor: 'mysql', durable: true }), startRedis()]);
  const rig: Rig = {
    options,
    servers: { mysql, redis },
    contenderUrl: await createDatabases(mysql),
    db: openPool(mysql.url('shop'), 8),
    redis: new Redis(redis.url()),
    dir: scratch.dir,
    startMs: 2500,
  };
  try {
    await work(rig);
  } finally {
    rig.redis.disconnect();
    await rig.db.end();
    await Promise.all([mysql.remove(), redis.remove(), rig.servers.rabbitmq?.remove(), scratch.remove()]);
  }
}

/** Started at its first use. */
export async function rabbitmqOf({ servers }: Rig): Promise<RabbitmqServer> {
  if (!servers.rabbitmq) {
    const server = await startRabbitmq();
    const client = await connect(server.url);
    servers.rabbitmq = { ...server, version: client.connection.serverProperties.version };
    await client.close();
  }
  return servers.rabbitmq;
}

/** A count at the chosen `--scale`. */
export function scaled({ options }: Rig, full: number, least = 1): number {
  return Math.max(least, Math.round(full * options.scale));
}

async function createDatabases(mysql: MysqlServer): Promise<string> {
  const url = new URL(mysql.url('shop'));
  url.username = 'contender';
  const db = openPool(mysql.url(), 1);
  await db.query('CREATE DATABASE shop');
  await db.query('CREATE DATABASE bench');
  await db.query("CREATE USER contender@'127.0.0.1' IDENTIFIED BY ?", [url.password]);
  await db.query("GRANT ALL ON shop.* TO contender@'127.0.0.1'");
  await createNumbers(db);
  await db.end();
  return url.href;
}
