/** The pool. Every connection gets short limits, so that a worker which hangs cannot hold the shop's rows. */
import { connect, type Socket } from 'node:net';
import { type Semaphore, withTimeout } from 'async-mutex';
import knex, { type Knex } from 'knex';
import {
  type Connection,
  type ConnectionOptions,
  createConnection as createRawConnection,
  type RowDataPacket,
} from 'mysql2';
import { createConnection, escapeId, type Connection as PromisedConnection } from 'mysql2/promise';
import type { DatabaseAddress } from '../config/config.ts';
import { ConfigError } from '../config/error.ts';
import { messageOf, propertyOf } from '../lib/errors.ts';
import { Failure, isDemoted } from '../lib/failure.ts';
import { SECOND } from '../lib/time/units.ts';
import { formatOffset, zoneNamed } from '../lib/time/zones.ts';

/** Session variables, each with its value as SQL. */
type Settings = Record<string, string | number>;
export type PooledConnection = Connection & {
  stream: Socket;
  settings: Settings;
  database: string;
  demotions: number;
  /** The longest statement that the server takes, in bytes. */
  maxStatement: number;
};

/** A connection that says nothing for this long is taken for dead, and replaced. */
const SILENCE_MS = 15 * SECOND;
const SILENT = 'MySQL stopped answering';
const NO_CONNECTION = new knex.KnexTimeoutError('No connection to MySQL came free in time');
/** The server drops a connection that is idle for this long, and with it the locks of a frozen worker. */
const IDLE_SECONDS = 6;

/** Room in a packet for what the protocol puts before the statement. */
const PACKET_HEADER = 64;

export const TIME_LIMITS: Settings = {
  innodb_lock_wait_timeout: 1,
  lock_wait_timeout: 2,
  wait_timeout: IDLE_SECONDS,
  net_write_timeout: IDLE_SECONDS,
};
/** What the worker's statements rely on, and a server's defaults or its `init_connect` may have changed. */
const USUAL: Settings = {
  character_set_client: "'utf8mb4'",
  character_set_results: "'utf8mb4'",
  collation_connection: "'utf8mb4_unicode_ci'",
  autocommit: 1,
  completion_type: "'NO_CHAIN'",
  unique_checks: 1,
  sql_auto_is_null: 0,
  sql_safe_updates: 0,
  sql_big_selects: 1,
  sql_select_limit: '18446744073709551615',
};

/** Whatever knex would print also reaches the caller as an error. */
const QUIET = {
  compileSqlOnError: false,
  log: { warn: () => {}, error: () => {}, deprecate: () => {}, debug: () => {} },
};

export type PoolOptions = {
  connections: number;
  timezone?: string;
  silenceMs?: number;
  /** Cuts every socket. Destroying the pool only waits for them, however long the server stays silent. */
  abandon?: AbortSignal;
};

export async function connectDatabase(address: DatabaseAddress, options: PoolOptions): Promise<Knex> {
  return lend(await connectServer(address, options), { ...options, database: address.database });
}

/**
 * A way into the pool for one mapping. Each connection that it gets is first set to its database and its zone, which
 * also keeps NOW() right after a daylight-saving change. It takes a place in each of `parts` for as long as it holds one.
 * Destroying it destroys the pool.
 */
export function lend(
  { client: pool }: Knex,
  use: { database: string; timezone?: string },
  parts: Semaphore[] = [],
): Knex {
  const db = knex({ client: 'mysql2', version: pool.config.version, ...QUIET });
  const zoneNow = zoneSetting(use.timezone);
  async function release(connection?: PooledConnection, held = parts): Promise<void> {
    for (const part of held) part.release();
    if (connection) await pool.releaseConnection(connection);
  }
  async function acquire(): Promise<PooledConnection> {
    let connection: PooledConnection | undefined;
    const held: Semaphore[] = [];
    try {
      for (const part of parts) {
        await withTimeout(part, SILENCE_MS, NO_CONNECTION).acquire();
        held.push(part);
      }
      connection = (await pool.acquireConnection()) as PooledConnection;
      return await switchTo(connection, use.database, zoneNow());
    } catch (error) {
      await release(connection, held);
      throw error;
    }
  }
  Object.assign(db.client, { pool: pool.pool, acquireConnection: acquire, releaseConnection: release });
  db.client.on('query-error', (error: unknown) => pool.emit('query-error', error));
  return db;
}

async function switchTo(
  connection: PooledConnection,
  database: string,
  zone: string | undefined,
): Promise<PooledConnection> {
  if (connection.database !== database) {
    await connection.promise().query(`USE ${escapeId(database, true)}`);
    connection.database = database;
  }
  if (connection.settings.time_zone !== zone) {
    await connection.promise().query(`SET SESSION time_zone = ${zone ?? 'DEFAULT'}`);
    if (zone) connection.settings.time_zone = zone;
    else delete connection.settings.time_zone;
  }
  return connection;
}

/** The zone's present offset as SQL, or `undefined` for the server's own. */
function zoneSetting(timezone = 'server'): () => string | undefined {
  const zone = timezone === 'server' ? undefined : zoneNamed(timezone);
  return () => zone && `'${formatOffset(zone(Date.now()))}'`;
}

/** The pool itself. Use it through `lend`. */
export async function connectServer(address: DatabaseAddress, options: PoolOptions): Promise<Knex> {
  const { settings, version } = await firstContact(address);
  const zoneNow = zoneSetting(options.timezone);
  const settingsNow = (): Settings => ({
    ...USUAL,
    ...TIME_LIMITS,
    ...(zoneNow() && { time_zone: zoneNow() }),
    // MariaDB turns a long IN list into a join, which may lock rows outside the list.
    ...(version.includes('MariaDB') && { in_predicate_conversion_threshold: 0 }),
  });
  let demotions = 0;

  const db = knex({
    client: 'mysql2',
    version,
    connection: { ...settings, stream: () => openSocket(address, options.abandon) } as Knex.MySql2ConnectionConfig,
    acquireConnectionTimeout: SILENCE_MS,
    ...QUIET,
    pool: {
      min: 0,
      max: options.connections,
      // Longer than a heartbeat, so that an idle worker keeps one connection, and shorter than the server allows.
      idleTimeoutMillis: (IDLE_SECONDS - 2) * SECOND,
      reapIntervalMillis: SECOND / 4,
      validate: (connection: PooledConnection) => connection.demotions === demotions,
      afterCreate(connection: PooledConnection, done: (error: Error | null) => void): void {
        connection.stream.setTimeout(options.silenceMs ?? SILENCE_MS, () =>
          connection.stream.destroy(Object.assign(new Error(SILENT), { code: 'ETIMEDOUT' })),
        );
        Object.assign(connection, { settings: settingsNow(), database: address.database, demotions });
        setUp(connection, version).then(
          () => done(null),
          (error: Error) => {
            connection.destroy();
            done(error);
          },
        );
      },
    },
  });
  // MySQL's notice that it drops a connection comes out of turn, even in a handshake. The driver would print that past
  // the log. The method is private, which is why package.json pins mysql2.
  db.client.driver = {
    createConnection: (given: ConnectionOptions) =>
      Object.assign(createRawConnection(given), { _warnPacketsOutOfOrder: () => {} }),
  };
  // knex's own also removes the error listener. A socket that then failed while closing would end the process.
  db.client.destroyRawConnection = async (connection: PooledConnection) => connection.end(() => {});
  // A primary that was demoted keeps its connections, but the name may now lead to the new one.
  db.client.on('query-error', (error: unknown) => {
    if (isDemoted(error)) demotions++;
  });
  return db;
}

function openSocket({ host, port, socketPath }: DatabaseAddress, signal?: AbortSignal): Socket {
  return connect(socketPath ? { path: socketPath, signal } : { host, port, noDelay: true, keepAlive: true, signal });
}

async function setUp(connection: PooledConnection, version: string): Promise<void> {
  const settings = Object.entries(connection.settings).map(([name, value]) => `${name} = ${value}`);
  // A locking read of a derived table would otherwise lock all its rows.
  if (version.includes('MariaDB')) settings.push("optimizer_switch = 'derived_merge=on'");
  await connection.promise().query(`SET SESSION ${settings.join(', ')}`);
  await connection.promise().query('SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED');
  const [[limit]] = await connection.promise().query<RowDataPacket[]>('SELECT @@max_allowed_packet AS bytes');
  connection.maxStatement = Number(limit?.bytes) - PACKET_HEADER;
  refuseLongStatements(connection);
}

/** The server would drop the connection, which looks like an outage. The driver formats every statement that it sends. */
function refuseLongStatements(connection: PooledConnection): void {
  const format = connection.format.bind(connection);
  connection.format = (...query: Parameters<typeof format>) => {
    const sql = format(...query);
    if (Buffer.byteLength(sql) > connection.maxStatement) throw new Failure('permanent', { code: 'packet too large' });
    return sql;
  };
}

/** Finds out whether the server offers TLS, and names it if it cannot be reached. */
async function firstContact(address: DatabaseAddress): Promise<{ settings: ConnectionOptions; version: string }> {
  const { tls, proxyTimeouts: _, ...login } = address;
  const settings: ConnectionOptions = {
    // Without TLS, the first login after a restart of MySQL needs the server's key.
    allowPublicKeyRetrieval: true,
    ...login,
    ssl: tls.mode === 'disabled' ? undefined : tls.options,
    connectTimeout: 5 * SECOND,
    supportBigNumbers: true,
    dateStrings: true,
    jsonStrings: true,
    trace: false,
  };
  try {
    const stream = (): Socket => openSocket(address, AbortSignal.timeout(SILENCE_MS));
    const connection = (await createConnection({ ...settings, stream })).on('error', () => {});
    return { settings, version: await supportedVersion(connection, address).finally(() => connection.end()) };
  } catch (error) {
    if (error instanceof ServerTooOld) throw error;
    if (tls.mode === 'preferred' && propertyOf(error, 'code') === 'HANDSHAKE_NO_SSL_SUPPORT') {
      return firstContact({ ...address, tls: { mode: 'disabled' } });
    }
    const why = propertyOf(error, 'code') === 'ABORT_ERR' ? SILENT : messageOf(error);
    throw new Error(`Cannot connect to ${nameDatabase(address)} as ${address.user}: ${why}`, { cause: error });
  }
}

export class ServerTooOld extends ConfigError {}

/** It goes by what the server can do, since a proxy may give an old number for a new server. */
async function supportedVersion(connection: PromisedConnection, address: DatabaseAddress): Promise<string> {
  const [[row]] = await connection.query<RowDataPacket[]>('SELECT VERSION() AS version');
  const version = String(row?.version);
  const refusal = await connection.query('SELECT 1 FROM DUAL FOR UPDATE SKIP LOCKED').catch((error: unknown) => error);
  if (propertyOf(refusal, 'code') !== 'ER_PARSE_ERROR') return version;
  throw new ServerTooOld(
    `${nameDatabase(address)} runs ${productOf(version)}, which has no SKIP LOCKED. Upgrade to MySQL 8.0.1 or MariaDB 10.6, or later.`,
  );
}

export function productOf(version: string): string {
  return `${version.includes('MariaDB') ? 'MariaDB' : 'MySQL'} ${version.split('-')[0]}`;
}

export function isMariadb(db: Knex): boolean {
  return String(db.client.config.version).includes('MariaDB');
}

/** The clause for a read that keeps others from changing its rows. */
export function forShare(db: Knex): string {
  return isMariadb(db) ? 'LOCK IN SHARE MODE' : 'FOR SHARE';
}

/** Only MariaDB can be told so. It also covers what no SELECT foresees, such as a trigger's rows or a gap in an index. */
export function withoutWaiting(db: Knex, sql: string): string {
  return isMariadb(db) ? `SET STATEMENT innodb_lock_wait_timeout = 0 FOR ${sql}` : sql;
}

export function nameDatabase({ host, port, socketPath, database }: DatabaseAddress): string {
  return `MySQL at ${socketPath ?? `${host}:${port}`}/${database}`;
}
