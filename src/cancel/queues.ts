/**
 * The BullMQ queues. A `cancel` job carries a group of orders to whichever worker is free. A `retry` job is the backoff
 * of a fast retry, and wakes its lane on time. Neither holds anything that MySQL does not, so losing one only delays.
 */
import { type Job, Queue, Worker } from 'bullmq';
import type { Config } from '../config/config.ts';
import { messageOf } from '../errors.ts';
import type { Log } from '../log.ts';
import { connectRedis, type RedisClient } from '../redis/connect.ts';
import { promptly } from '../redis/promptly.ts';
import type { Redact } from '../secrets.ts';
import { SECOND } from '../time/units.ts';
import { settlesWithin } from '../time/wait.ts';
import { BLOCK_SECONDS, workerBackend } from './queue-backend.ts';
import type { Sighting } from './sighting.ts';

type CancelData = { orders: Sighting[] };
type RetryData = { step: string };

export type Handlers = {
  cancel(sightings: Sighting[]): Promise<unknown>;
  /** The job has used its attempts. */
  giveUp(sightings: Sighting[]): void;
  wake(lane: string): void;
};

const CANCEL_ATTEMPTS = 3;
/** Enough that the next group is ready when a transaction ends. */
const JOBS_AT_ONCE = 4;
/** Timers may fire a moment early, and the lane would then find nothing due. */
const WAKE_MARGIN_MS = 3;

export class Queues {
  readonly cancel: Queue<CancelData>;
  readonly retry: Queue<RetryData>;
  private readonly prefix: string;
  private readonly workers: Worker[] = [];
  private readonly active = new Set<Promise<unknown>>();
  private workerRedis?: RedisClient;

  constructor(private readonly parts: { config: Config; redis: RedisClient; log: Log; redact: Redact }) {
    const { config, redis } = parts;
    // The braces keep a queue in one slot of a cluster.
    this.prefix = `{order-timeout:${config.database.database}:${config.name}}`;
    const options = {
      connection: redis,
      prefix: this.prefix,
      // Either check would need Redis to be there at the start.
      skipWaitingForReady: true,
      skipVersionCheck: true,
      streams: { events: { maxLen: 100 } },
      defaultJobOptions: { removeOnComplete: { count: 100 }, removeOnFail: { count: 100 }, stackTraceLimit: 0 },
    };
    this.cancel = new Queue<CancelData>('cancel', options).on('error', this.note);
    this.retry = new Queue<RetryData>('retry', options).on('error', this.note);
  }

  work(handlers: Handlers): void {
    this.workerRedis = connectRedis(this.parts.config.redis, { patient: true });
    const options = {
      connection: this.workerRedis,
      prefix: this.prefix,
      drainDelay: BLOCK_SECONDS,
      lockDuration: 10 * SECOND,
      stalledInterval: 5 * SECOND,
      runRetryDelay: SECOND,
    };
    this.workers.push(
      new Worker<CancelData>(
        'cancel',
        (job) => this.process(job, handlers),
        { ...options, concurrency: JOBS_AT_ONCE },
        workerBackend,
      ),
      new Worker<RetryData>('retry', async (job) => handlers.wake(job.data.step), options, workerBackend),
    );
    for (const worker of this.workers) worker.on('error', this.note);
  }

  /** Whether a job added now would be taken at once. */
  async hasRoom(): Promise<boolean> {
    const { waiting = 0, delayed = 0 } = await promptly(this.cancel.getJobCounts('waiting', 'delayed'));
    return waiting === 0 && delayed < JOBS_AT_ONCE;
  }

  /** Whether this worker is running a job. Then a queue without room is slow, not stuck. */
  get working(): boolean {
    return this.active.size > 0;
  }

  async addGroup(orders: Sighting[]): Promise<void> {
    const backoff = { type: 'exponential', delay: SECOND / 2, jitter: 0.2 };
    await promptly(this.cancel.add('cancel', { orders }, { attempts: CANCEL_ATTEMPTS, backoff }));
  }

  /** If this fails, the sweep finds the retry within a second of its time. */
  addRetry(step: string, delay: number): void {
    this.retry.add(step, { step }, { delay: delay + WAKE_MARGIN_MS }).catch(this.note);
  }

  /** Lets running jobs finish. BullMQ's own graceful close never returns while Redis is away. */
  async close(patience: number): Promise<void> {
    const paused = Promise.allSettled(this.workers.map((worker) => worker.pause()));
    await settlesWithin(patience, Promise.allSettled(this.active));
    // A moment for BullMQ to mark them complete, or another worker would run them again.
    await settlesWithin(SECOND / 2, paused);
    const closed = [...this.workers.map((worker) => worker.close(true)), this.cancel.close(), this.retry.close()];
    await settlesWithin(SECOND, Promise.allSettled(closed));
    this.workerRedis?.disconnect();
  }

  private async process(job: Job<CancelData>, handlers: Handlers): Promise<unknown> {
    const running = handlers.cancel(job.data.orders);
    this.active.add(running);
    try {
      return await running;
    } catch (error) {
      if (job.attemptsMade + 1 >= CANCEL_ATTEMPTS) handlers.giveUp(job.data.orders);
      // Bull Board shows this.
      throw new Error(this.parts.redact(messageOf(error)), { cause: error });
    } finally {
      this.active.delete(running);
    }
  }

  /** The heartbeat reports an absent Redis once. BullMQ would at every reconnect. */
  private readonly note = (error: unknown): void => this.parts.log.debug({ err: error }, 'queue error');
}
