/** One connection before the pool is made, to learn how to reach the server and what it can do. */
import { connect, type Socket } from 'node:net';
import { type Connection, type ConnectionOptions, createConnection, type RowDataPacket } from 'mysql2/promise';
import type { DatabaseAddress } from '../config/config.ts';
import { ConfigError } from '../config/error.ts';
import { messageOf, propertyOf } from '../lib/errors.ts';
import { SECOND } from '../lib/time/units.ts';
import { productOf } from './dialect.ts';
import type { Server } from './session.ts';

/** A connection that says nothing for this long is taken for dead, and replaced. */
export const SILENCE_MS = 15 * SECOND;
export const SILENT = 'MySQL stopped answering';

export function openSocket({ host, port, socketPath }: DatabaseAddress, signal?: AbortSignal): Socket {
  return connect(socketPath ? { path: socketPath, signal } : { host, port, noDelay: true, keepAlive: true, signal });
}

/** Finds out whether the server offers TLS, and names it if it cannot be reached. */
export async function firstContact(address: DatabaseAddress): Promise<{ settings: ConnectionOptions; server: Server }> {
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
    return { settings, server: await examine(connection, address).finally(() => connection.end()) };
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
async function examine(connection: Connection, address: DatabaseAddress): Promise<Server> {
  const [[row]] = await connection.query<RowDataPacket[]>('SELECT VERSION() AS version');
  const version = String(row?.version);
  const refusal = await connection.query('SELECT 1 FROM DUAL FOR UPDATE SKIP LOCKED').catch((error: unknown) => error);
  if (propertyOf(refusal, 'code') === 'ER_PARSE_ERROR') {
    throw new ServerTooOld(
      `${nameDatabase(address)} runs ${productOf(version)}, which has no SKIP LOCKED. Upgrade to MySQL 8.0.1 or MariaDB 10.6, or later.`,
    );
  }
  // Not SHOW VARIABLES, which reads a table, and which a low `max_join_size` therefore refuses.
  const answer = await connection.query('SELECT @@transaction_isolation').catch((error: unknown) => error);
  const isOld = propertyOf(answer, 'code') === 'ER_UNKNOWN_SYSTEM_VARIABLE';
  return { version, isolation: isOld ? 'tx_isolation' : 'transaction_isolation' };
}

export function nameDatabase({ host, port, socketPath, database }: DatabaseAddress): string {
  return `MySQL at ${socketPath ?? `${host}:${port}`}/${database}`;
}
