/** The pool of connections to one server, and each mapping's way into it. */
import { type Semaphore, withTimeout } from 'async-mutex';
import knex, { type Knex } from 'knex';
import { type ConnectionOptions, createConnection } from 'mysql2';
import type { DatabaseAddress } from '../config/config.ts';
import { isDemoted } from '../lib/failure.ts';
import { SECOND } from '../lib/time/units.ts';
import { firstContact, openSocket, SILENCE_MS, SILENT } from './first-contact.ts';
import { IDLE_SECONDS, type PooledConnection, setUp, switchTo, zoneSetting } from './session.ts';

const NO_CONNECTION = new knex.KnexTimeoutError('No connection to MySQL came free in time');

/** Whatever knex would print also reaches the caller as an error. */
const QUIET = {
  compileSqlOnError: false,
  log: { warn: () => {}, error: () => {}, deprecate: () => {}, debug: () => {} },
};

type PoolOptions = {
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
      await switchTo(connection, use.database, zoneNow());
      return connection;
    } catch (error) {
      await release(connection, held);
      throw error;
    }
  }
  Object.assign(db.client, { pool: pool.pool, acquireConnection: acquire, releaseConnection: release });
  db.client.on('query-error', (error: unknown) => pool.emit('query-error', error));
  return db;
}

/** The pool itself. Use it through `lend`. */
export async function connectServer(address: DatabaseAddress, options: PoolOptions): Promise<Knex> {
  const { settings, server } = await firstContact(address);
  const zoneNow = zoneSetting(options.timezone);
  let demotions = 0;

  const db = knex({
    client: 'mysql2',
    version: server.version,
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
        Object.assign(connection, { database: address.database, demotions });
        setUp(connection, server, zoneNow()).then(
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
      Object.assign(createConnection(given), { _warnPacketsOutOfOrder: () => {} }),
  };
  // knex's own also removes the error listener. A socket that then failed while closing would end the process.
  db.client.destroyRawConnection = async (connection: PooledConnection) => connection.end(() => {});
  // A primary that was demoted keeps its connections, but the name may now lead to the new one.
  db.client.on('query-error', (error: unknown) => {
    if (isDemoted(error)) demotions++;
  });
  return db;
}
