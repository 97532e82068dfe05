/** How each connection is set up. Its limits are short, so that a worker which hangs cannot hold the shop's rows. */
import type { Socket } from 'node:net';
import { type Connection, escapeId, type RowDataPacket } from 'mysql2';
import { Failure } from '../lib/failure.ts';
import { formatOffset, zoneNamed } from '../lib/time/zones.ts';

/** `isolation` is the name that this server has for the variable of the isolation level. */
export type Server = { version: string; isolation: string };
/** Session variables, each with its value as SQL. */
type Variables = Record<string, string | number>;
export type PooledConnection = Connection & {
  stream: Socket;
  settings: Variables;
  database: string;
  /** How many demotions of a primary the pool had seen when it made this connection. */
  demotions: number;
  /** The longest statement that the server takes, in bytes. */
  maxStatement: number;
};

/** The server drops a connection that is idle for this long, and with it the locks of a frozen worker. */
export const IDLE_SECONDS = 6;
/** Room in a packet for what the protocol puts before the statement. */
const PACKET_HEADER = 64;

export const TIME_LIMITS: Variables = {
  innodb_lock_wait_timeout: 1,
  lock_wait_timeout: 2,
  wait_timeout: IDLE_SECONDS,
  net_write_timeout: IDLE_SECONDS,
};
/** What the worker's statements rely on, and a server's defaults or its `init_connect` may have changed. */
const USUAL: Variables = {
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

/** `zone` is an offset as SQL. */
export async function setUp(connection: PooledConnection, server: Server, zone?: string): Promise<void> {
  const mariadb = server.version.includes('MariaDB');
  connection.settings = {
    ...USUAL,
    ...TIME_LIMITS,
    [server.isolation]: "'READ-COMMITTED'",
    ...(zone && { time_zone: zone }),
    // MariaDB turns a long IN list into a join, which may lock rows outside the list.
    ...(mariadb && { in_predicate_conversion_threshold: 0 }),
  };
  const settings = Object.entries(connection.settings).map(([name, value]) => `${name} = ${value}`);
  // A locking read of a derived table would otherwise lock all its rows.
  if (mariadb) settings.push("optimizer_switch = 'derived_merge=on'");
  await connection.promise().query(`SET SESSION ${settings.join(', ')}`);
  // Each connection asks, since a DBA may raise the limit to let a dead letter through.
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

export async function switchTo(connection: PooledConnection, database: string, zone?: string): Promise<void> {
  if (connection.database !== database) {
    await connection.promise().query(`USE ${escapeId(database, true)}`);
    connection.database = database;
  }
  if (connection.settings.time_zone !== zone) {
    await connection.promise().query(`SET SESSION time_zone = ${zone ?? 'DEFAULT'}`);
    if (zone) connection.settings.time_zone = zone;
    else delete connection.settings.time_zone;
  }
}

/** The zone's present offset as SQL, or `undefined` for the server's own. */
export function zoneSetting(timezone = 'server'): () => string | undefined {
  const zone = timezone === 'server' ? undefined : zoneNamed(timezone);
  return () => zone && `'${formatOffset(zone(Date.now()))}'`;
}
