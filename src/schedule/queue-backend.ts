/**
 * What BullMQ's worker does differently here, so that it is quiet in an outage and gone after a stop. No option gives
 * this, so it overrides BullMQ's own classes, and package.json pins the version.
 */

import { createRedisBackendFactory, RedisConnection, RedisQueueBackend } from 'bullmq';
import { isRefusal } from '../lib/redis/time-left.ts';
import { SECOND } from '../lib/time/units.ts';
import { settlesWithin, sleep } from '../lib/time/wait.ts';

/** The longest wait for a job. Shorter than the silence after which a connection is taken for dead. */
export const BLOCK_SECONDS = 3;
const POLL_MS = 100;

class Connection extends RedisConnection {
  constructor(...[client, options]: ConstructorParameters<typeof RedisConnection>) {
    // The check prints past the log, and one that fails ends the connection for good. `doctor` makes it instead.
    super(client, { ...options, skipVersionCheck: true });
    // Unchecked, BullMQ assumes Redis 5 and rounds each backoff up to a whole second.
    this.client.then(
      () => (this.capabilities.canDoubleTimeout = true),
      () => {},
    );
  }

  /** A redirect that arrives while a cluster's client closes adds a node, and the client would then never end. */
  override async disconnect(wait = true): Promise<void> {
    const client = await this.client;
    const ended = super.disconnect(wait);
    while (!(await settlesWithin(SECOND, ended)) && !this.closing) client.disconnect();
  }

  /** BullMQ's own takes a close for one more lost connection, and opens it again. */
  override async reconnect(): Promise<void> {
    const client = await this.client;
    while (!this.closing && client.status !== 'ready') {
      // Not awaited: in a fail-over a cluster's client connects at a later try, and leaves this promise open for good.
      if (client.status === 'end') client.connect().catch(() => {});
      await sleep(POLL_MS);
    }
  }
}

class Backend extends RedisQueueBackend {
  override get maximumBlockTimeout(): number {
    return BLOCK_SECONDS;
  }

  override moveToActive(...args: Parameters<RedisQueueBackend['moveToActive']>): Promise<unknown[]> {
    return super.moveToActive(...args).catch(restIfRefused);
  }

  override waitForJob(seconds: number): ReturnType<RedisQueueBackend['waitForJob']> {
    return super.waitForJob(seconds).catch(restIfRefused);
  }
}

/** BullMQ would ask a full or read-only Redis again at once, a thousand times a second. */
async function restIfRefused(error: unknown): Promise<never> {
  if (isRefusal(error)) await sleep(SECOND);
  throw error;
}

export const workerBackend = createRedisBackendFactory({ Connection, Backend });
