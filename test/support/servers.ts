import { inject, type TestContext, test } from 'vitest';
import { type MysqlOptions, type MysqlServer, startMysql } from '../../scripts/servers/mysql.ts';
import { type RedisOptions, type RedisServer, startRedis } from '../../scripts/servers/redis.ts';

// When Vitest alone is signalled, this process would run on as an orphan and keep its servers alive.
process.once('disconnect', () => process.kill(process.pid, 'SIGKILL'));

export const flavor = inject('flavor');

/** `test`, for a case that needs MySQL itself. A run on MariaDB skips it and names it at the end. */
export const mysqlOnly = test.skipIf(flavor === 'mariadb');

/** The shared server, with no database chosen. The URL ends in a slash. */
export function mysqlUrl(): string {
  return inject('mysqlUrl');
}

export function redisUrl(db = 0): string {
  return `redis://127.0.0.1:${inject('redisPort')}/${db}`;
}

/** A server for this test alone, to stop or to configure. */
export async function ownMysql(t: TestContext, options: MysqlOptions = {}): Promise<MysqlServer> {
  const server = await startMysql({ flavor, ...options });
  t.onTestFinished(() => server.remove());
  return server;
}

export async function ownRedis(t: TestContext, options: RedisOptions = {}): Promise<RedisServer> {
  const server = await startRedis(options);
  t.onTestFinished(() => server.remove());
  return server;
}
