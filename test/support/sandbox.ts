import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { createConnection, createPool } from 'mysql2/promise';
import { inject, type TestContext } from 'vitest';
import { stringify } from 'yaml';
import { type ProcessOptions, WorkerProcess } from '../../scripts/worker-process.ts';
import { openShop } from '../../src/cancel/shop.ts';
import { connectDatabase } from '../../src/db/connect.ts';
import { startWorker } from '../../src/index.ts';
import { connectRedis, firstAttempt } from '../../src/lib/redis/connect.ts';
import { resolveConfig } from './config.ts';
import { copyOwnTables } from './own-tables.ts';
import { mysqlUrl, redisUrl } from './servers.ts';

// Workers in this process log to its standard output. Set LOG_LEVEL to see them.
process.env.LOG_LEVEL ??= 'silent';

export const COMMAND = inject('command');

export type Loose = ReturnType<typeof JSON.parse>;
/** `mysql` is a server's URL without a database. `config` is what every worker and command here starts from. */
export type SandboxOptions = { mysql?: string; redis?: string; config?: Loose };

/** An empty database, a key prefix and a folder of this test's own, and ways to run the product on them. */
export async function startSandbox(t: TestContext, options: SandboxOptions = {}) {
  const database = `shop_${randomBytes(6).toString('hex')}`;
  const server = options.mysql ?? mysqlUrl();
  const login = { allowPublicKeyRetrieval: true, supportBigNumbers: true, dateStrings: true, multipleStatements: true };
  const admin = await createConnection({ uri: server, ...login });
  await admin.query(`CREATE DATABASE ${database}`).finally(() => admin.end());

  const url = server + database;
  const pool = createPool({ uri: url, connectionLimit: 20, ...login });
  const redis = new Redis(options.redis ?? redisUrl()).on('error', () => {});
  const dir = await mkdtemp(join(tmpdir(), 'order-timeout-test-'));
  const prefix = `${database}:timeout:`;
  t.onTestFinished(async () => {
    redis.disconnect();
    await Promise.allSettled([pool.end(), rm(dir, { recursive: true })]);
  });

  let files = 0;
  let copied: Promise<void> | undefined;
  const sandbox = {
    database,
    url,
    pool,
    redis,
    prefix,
    dir,
    /** Tests assign to its keys to change the configuration from then on. */
    config: {
      database: url,
      redis: options.redis ?? redisUrl(),
      timeoutKeyPrefix: prefix,
      scan: { cron: '* * * * * *' },
      console: false,
      ...options.config,
    },

    query: async (sql: string, values?: Loose[]): Promise<Loose[]> => {
      return (await pool.query<Loose>(sql, values))[0];
    },
    /** The first column of the first row. */
    value: async (sql: string, values?: Loose[]): Promise<Loose> => {
      return Object.values((await sandbox.query(sql, values))[0] ?? {})[0];
    },
    /** Runs `sql` in a transaction that stays open, with its locks, until the returned function is called. */
    async hold(sql: string, values?: Loose[]) {
      const connection = await pool.getConnection();
      t.onTestFinished(() => connection.destroy());
      await connection.query('START TRANSACTION');
      await connection.query(sql, values);
      return () => connection.query('COMMIT');
    },

    /** Gives the database the worker's own tables. */
    migrated: () => (copied ??= copyOwnTables(pool)),
    /** A worker in this process. */
    async worker(overrides: Loose = {}) {
      await sandbox.migrated();
      return sandbox.firstWorker(overrides);
    },
    /** The same, but it has to make its own tables. */
    async firstWorker(overrides: Loose = {}) {
      const worker = await startWorker({ ...sandbox.config, ...overrides });
      t.onTestFinished(() => worker.stop(), 30_000);
      return worker;
    },
    async writeConfig(overrides: Loose = {}) {
      const file = join(dir, `order-timeout-${files++}.yaml`);
      await writeFile(file, stringify({ ...sandbox.config, ...overrides }, { lineWidth: 0 }));
      return file;
    },
    /** A worker in a process of its own, for signals and logs. Resolves once it is ready. */
    async spawn(overrides: Loose = {}, processOptions: ProcessOptions = {}) {
      const worker = new WorkerProcess(await sandbox.writeConfig(overrides), {
        cwd: dir,
        entry: COMMAND,
        ...processOptions,
      });
      t.onTestFinished(async () => {
        await worker.stop('SIGKILL');
      });
      await worker.ready;
      return worker;
    },
    /** Runs the command as a user would. */
    async cli(args: string[], overrides: Loose = {}) {
      return runCommand([...args, '--config', await sandbox.writeConfig(overrides)], dir);
    },
    /** What `src/ops` work on. Quicker than a command. */
    async context(overrides: Loose = {}) {
      const config = await resolveConfig({ ...sandbox.config, ...overrides });
      const db = await connectDatabase(config.database, { connections: 2, timezone: config.orders.timezone });
      const client = connectRedis(config.redis);
      t.onTestFinished(async () => {
        client.disconnect();
        await db.destroy();
      });
      await firstAttempt(client);
      return { config, journal: { db, name: config.name }, redis: client, ...(await openShop(db, config)) };
    },
  };
  return sandbox;
}

export function runCommand(args: string[], cwd: string, env: NodeJS.ProcessEnv = {}) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
    const options = { cwd, env: { ...process.env, LOG_LEVEL: 'info', ...env }, timeout: 50_000, maxBuffer: 2 ** 26 };
    execFile(process.execPath, [COMMAND, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code ?? -1) : 0, stdout, stderr }),
    );
  });
}
