import { once } from 'node:events';
import { isIP } from 'node:net';
import type { ConnectionOptions as TlsOptions } from 'node:tls';
import { Cluster, Redis, type RedisOptions } from 'ioredis';
import { propertyOf } from '../errors.ts';
import { SECOND } from '../time/units.ts';
import { settlesWithin } from '../time/wait.ts';
import { SILENCE_MS } from './promptly.ts';

export type Host = { host: string; port: number };
export type RedisAddress = { username?: string; password?: string; db: number; tls?: TlsOptions } & (
  | ({ kind: 'single'; protocol?: 2 } & Host)
  | { kind: 'sentinel'; sentinels: Host[]; name: string; sentinelPassword?: string }
  | { kind: 'cluster'; nodes: Host[] }
);

/** `lastError` says why it is not connected. */
export type RedisClient = (Redis | Cluster) & { lastError?: unknown };

const reconnectDelay = (attempt: number): number => Math.min(attempt * 100, SECOND);

/**
 * Commands fail at once while Redis is away, since MySQL is always there to fall back on, and are never sent twice.
 * BullMQ's worker insists on the opposite, which `patient` gives it.
 */
export function connectRedis(address: RedisAddress, { patient = false } = {}): RedisClient {
  const client = createClient(address, patient);
  client.on('error', (error: Error) => {
    // A cluster only says that every node failed. The nodes have said why.
    if (error.name !== 'ClusterAllFailedError' || !client.lastError) client.lastError = error;
    // A client that was refused its db would carry on in db 0.
    if (propertyOf(propertyOf(error, 'command'), 'name') === 'select') client.disconnect(true);
  });
  client.on('node error', (error: Error) => (client.lastError = error));
  client.on('ready', () => {
    if (isConnected(client)) client.lastError = undefined;
  });
  return client;
}

function createClient(address: RedisAddress, patient: boolean): RedisClient {
  const { username, password, tls, db } = address;
  const node = {
    username,
    password,
    tls,
    // The check prints past the log if an ACL refuses INFO, and never ends behind a proxy that lacks it.
    // Only after a Sentinel's answer is it needed, to see that the node is still the primary.
    enableReadyCheck: address.kind === 'sentinel',
    connectTimeout: SILENCE_MS,
    socketTimeout: SILENCE_MS,
    disconnectTimeout: 100,
    maxRetriesPerRequest: patient ? null : 0,
    autoResendUnfulfilledCommands: patient,
  } satisfies RedisOptions;
  const single = {
    ...node,
    db,
    enableOfflineQueue: patient,
    retryStrategy: reconnectDelay,
    // A primary that was demoted keeps its connections, but the name may now lead to the new one.
    reconnectOnError: (error: Error) => error.message.includes('READONLY'),
  } satisfies RedisOptions;

  switch (address.kind) {
    case 'single': {
      const { host, port, protocol = 3 } = address;
      // Hosts route by the name in the handshake, which Node sends only if it is told to.
      const servername = tls?.servername ?? (isIP(host) ? undefined : host);
      return new Redis({ ...single, host, port, protocol, tls: tls && { ...tls, servername } });
    }
    case 'sentinel':
      return new Redis({
        ...single,
        sentinels: address.sentinels,
        name: address.name,
        sentinelPassword: address.sentinelPassword,
        sentinelTLS: tls,
        enableTLSForSentinelMode: tls !== undefined,
        sentinelRetryStrategy: reconnectDelay,
        sentinelCommandTimeout: SILENCE_MS,
        failoverDetector: true,
      });
    case 'cluster':
      return new Cluster(address.nodes, {
        // A command for a silent master would otherwise be tried on sixteen connections in turn.
        redisOptions: { ...node, commandTimeout: patient ? undefined : SILENCE_MS + SECOND },
        enableOfflineQueue: patient,
        clusterRetryStrategy: reconnectDelay,
        slotsRefreshInterval: 2 * SECOND,
        slotsRefreshTimeout: SILENCE_MS,
        // A certificate names the host, so the host must not be swapped for its address.
        dnsLookup: (host, done) => done(null, host),
      });
  }
}

/** A client that is hanging up still calls itself ready. */
function isConnected(client: RedisClient): boolean {
  return client.status === 'ready' && (client instanceof Cluster || client.stream.writable);
}

/** Waits until the client is connected, has failed once, or two seconds are up. */
export async function firstAttempt(client: RedisClient): Promise<void> {
  if (isConnected(client) || client.lastError) return;
  const done = new AbortController();
  // Also settles on an error.
  await settlesWithin(2 * SECOND, once(client, 'ready', { signal: done.signal }));
  done.abort();
}

/** Throws why Redis is away. A command on its own would only say that the client is offline. */
export async function ping(client: RedisClient): Promise<void> {
  try {
    await client.ping().catch(async (error: unknown) => {
      if (isConnected(client)) throw error;
      // A reconnect that succeeds at once, as after READONLY, is no outage.
      await firstAttempt(client);
      await client.ping();
    });
  } catch (error) {
    throw client.lastError ?? error;
  }
  client.lastError = undefined;
}

export function nameRedis(address: RedisAddress): string {
  const hosts = address.kind === 'single' ? [address] : address.kind === 'sentinel' ? address.sentinels : address.nodes;
  const kind = { single: 'Redis', sentinel: 'Redis through Sentinel', cluster: 'Redis Cluster' }[address.kind];
  return `${kind} at ${hosts.map(({ host, port }) => `${host}:${port}`).join(', ')}`;
}
