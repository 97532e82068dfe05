import { randomBytes } from 'node:crypto';
import { cp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { AS_CURRENT_USER, dataTemplate, type Flavor, findInstallation } from './mysql-flavors.ts';
import { freePort } from './ports.ts';
import { Scratch } from './scratch.ts';

export interface MysqlOptions {
  /** By default TEST_DATABASE, else MySQL if it can be had, else MariaDB. */
  flavor?: Flavor;
  /** Commit as a stock server does. Otherwise commits survive a killed server, but not a power cut. */
  durable?: boolean;
  /** Whether it offers TLS, as a stock server does. */
  tls?: boolean;
  args?: string[];
}

export interface MysqlServer {
  readonly flavor: Flavor;
  readonly version: string;
  readonly port: number;
  readonly pid: number;
  url(database?: string): string;
  stop(signal?: NodeJS.Signals): Promise<void>;
  /** Starts it again with the same port and data. */
  start(moreArgs?: string[]): Promise<void>;
  remove(): Promise<void>;
}

const DURABLE = ['--innodb-buffer-pool-size=1G'];
const FAST = [
  '--innodb-buffer-pool-size=256M',
  '--innodb-flush-log-at-trx-commit=2',
  '--innodb-doublewrite=0',
  '--skip-log-bin',
  '--performance-schema=OFF',
  // Each test makes a database of its own, and most of that time goes on files.
  '--innodb-flush-method=nosync',
  '--innodb-file-per-table=0',
  '--loose-debug-no-sync',
  '--innodb-stats-persistent=0',
  // These threads spin while they wait, on cores that the tests need.
  '--loose-innodb-log-writer-threads=0',
  '--innodb-spin-wait-delay=0',
  '--innodb-sync-spin-loops=0',
];

/** Starts a throwaway MySQL or MariaDB on a free loopback port, in UTC and without zone tables. */
export async function startMysql(options: MysqlOptions = {}): Promise<MysqlServer> {
  const { flavor, durable = false, tls = true, args = [] } = options;
  const installation = await findInstallation(flavor);
  const template = await dataTemplate(installation);
  const port = await freePort();
  const password = randomBytes(12).toString('hex');
  // /tmp is often held in memory, where a flush costs nothing.
  const scratch = new Scratch(installation.flavor, durable ? '/var/tmp' : undefined);
  const data = join(scratch.dir, 'data');
  const initFile = join(scratch.dir, 'init.sql');
  const redoSize = durable ? '1G' : '32M';

  const allArgs = [
    '--no-defaults',
    ...AS_CURRENT_USER,
    `--datadir=${data}`,
    `--tmpdir=${scratch.dir}`,
    `--init-file=${initFile}`,
    // Relative to the data folder, as a socket's path may have only about 100 characters.
    '--socket=mysql.sock',
    '--pid-file=mysql.pid',
    '--bind-address=127.0.0.1',
    `--port=${port}`,
    '--skip-name-resolve',
    '--default-time-zone=+00:00',
    '--character-set-server=utf8mb4',
    '--max-connections=1000',
    ...(installation.flavor !== 'mariadb'
      ? ['--mysqlx=OFF', `--loose-innodb-redo-log-capacity=${redoSize}`]
      : [`--innodb-log-file-size=${redoSize}`]),
    ...(durable ? DURABLE : FAST),
    ...(tls ? [] : [installation.flavor === 'mariadb' ? '--skip-ssl' : '--tls-version=']),
    ...args,
  ];
  // Nothing logs in here, so the first client meets MySQL's cold password cache, as it does in production.
  const start = (moreArgs: string[] = []): Promise<void> =>
    scratch.serve(installation, [...allArgs, ...moreArgs], /: ready for connections/);

  try {
    await cp(template, data, { recursive: true });
    await writeFile(
      initFile,
      `CREATE USER IF NOT EXISTS root@'127.0.0.1' IDENTIFIED BY '${password}';
       GRANT ALL ON *.* TO root@'127.0.0.1' WITH GRANT OPTION;\n`,
    );
    await start();
  } catch (error) {
    await scratch.remove();
    throw error;
  }
  return {
    flavor: installation.flavor,
    version: installation.version,
    port,
    get pid() {
      return scratch.pid;
    },
    url: (database = '') => `mysql://root:${password}@127.0.0.1:${port}/${database}`,
    stop: (signal) => scratch.stop(signal),
    start,
    remove: () => scratch.remove(),
  };
}
