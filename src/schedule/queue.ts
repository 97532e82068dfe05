/**
 * The BullMQ queue. A job carries a group to whichever worker is free, and its backoff carries the group through an
 * outage of MySQL. Whoever sends a job sees it to its end, so none pile up, and one that is lost is run all the same.
 */
import { type Job, Queue, Worker } from 'bullmq';
import type { Candidate, Outcome } from '../cancel/candidate.ts';
import { type GroupResult, runGroup } from '../cancel/group.ts';
import type { GroupContext } from '../cancel/guards.ts';
import type { Config } from '../config/config.ts';
import { messageOf } from '../lib/errors.ts';
import { connectRedis, type RedisClient } from '../lib/redis/connect.ts';
import { promptly } from '../lib/redis/promptly.ts';
import { SECOND } from '../lib/time/units.ts';
import { settlesWithin } from '../lib/time/wait.ts';
import type { Common, Runtime } from '../observe/runtime.ts';
import { BLOCK_SECONDS, workerBackend } from './queue-backend.ts';

/** A job's result, for Bull Board and for a sender on another worker. `again` are the orders to look at again. */
export type JobResult = Omit<GroupResult, 'outcomes'> & { again: [string, Outcome][] };
/** An error if the job has met an outage. */
type Sent = GroupResult | Error;
/** `mapping` is for a shard, since the shards of one file share a queue. */
type Data = { orders: Candidate[]; mapping?: string };

const ATTEMPTS = 3;
/** How often to ask after a job that has not come to this worker, and when to give it up. */
const POLL_MS = 4;
const PATIENCE = SECOND;
/** An ACL's refusal of a command, and of one inside a script. */
const FORBIDDEN = /NOPERM|ACL failure|user executing the script/;

/** The braces keep a queue in one slot of a cluster. */
export function queuePrefix({ database, name, shardOf }: Config): string {
  return `{order-timeout:${shardOf?.database ?? database.database}:${shardOf?.name ?? name}}`;
}

export class CancelQueue {
  readonly jobs: Queue<Data, JobResult | null>;
  private readonly prefix: string;
  private worker?: { bullmq: Worker<Data, JobResult | null>; redis: RedisClient };
  private readonly running = new Set<Promise<unknown>>();
  /** By job id, what tells the sender that its job has begun here. */
  private readonly senders = new Map<string, (run: { ended: Promise<Sent> }) => void>();
  /** The mappings that are running here, by the `mapping` of their jobs. */
  private readonly served = new Map<string | undefined, GroupContext>();
  private sent = 0;
  private bypassUntil = 0;

  constructor(private readonly runtime: Common & Pick<Runtime, 'config' | 'redis'>) {
    const { config, redis } = runtime;
    this.prefix = queuePrefix(config);
    this.jobs = new Queue<Data, JobResult | null>('cancel', {
      connection: redis,
      prefix: this.prefix,
      // Either check would need Redis to be there at the start.
      skipWaitingForReady: true,
      skipVersionCheck: true,
      streams: { events: { maxLen: 100 } },
      defaultJobOptions: {
        attempts: ATTEMPTS,
        backoff: { type: 'exponential', delay: SECOND / 2, jitter: 0.2 },
        // Few, since a job of a burst holds thousands of ids.
        removeOnComplete: { count: 20 },
        removeOnFail: { count: 100 },
        stackTraceLimit: 0,
      },
    }).on('error', this.note);
  }

  /** `concurrency` is for all that share the queue. */
  serve(context: GroupContext, concurrency: number): void {
    this.served.set(mappingIn(context.config), context);
    if (this.worker) return;
    const redis = connectRedis(this.runtime.config.redis, { patient: true });
    const options = {
      connection: redis,
      prefix: this.prefix,
      concurrency,
      drainDelay: BLOCK_SECONDS,
      runRetryDelay: SECOND,
    };
    const bullmq = new Worker<Data, JobResult | null>('cancel', (job) => this.process(job), options, workerBackend);
    this.worker = { bullmq: bullmq.on('error', this.note), redis };
  }

  /** `undefined` if no worker has run the job in good time. Throws in an outage. Running a group twice does no harm. */
  async send({ config, workerId, outages }: Runtime, orders: Candidate[]): Promise<GroupResult | undefined> {
    if (performance.now() < this.bypassUntil) return undefined;
    const jobId = `${workerId}-${++this.sent}`;
    const begunHere = new Promise<{ ended: Promise<Sent> }>((resolve) => this.senders.set(jobId, resolve));
    let sent: Sent | null | undefined;
    const addAndFollow = async (): Promise<void> => {
      await promptly(this.jobs.add('cancel', { orders, mapping: mappingIn(config) }, { jobId }));
      for (const until = performance.now() + PATIENCE; sent === undefined && performance.now() < until; ) {
        sent = (await settlesWithin(POLL_MS, begunHere)) ? await (await begunHere).ended : await this.endOf(jobId);
      }
    };
    await outages.guard('queue', addAndFollow, 'redis');
    this.senders.delete(jobId);
    if (sent === undefined) this.bypassUntil = Math.max(this.bypassUntil, performance.now() + 2 * PATIENCE);
    if (sent instanceof Error) throw sent;
    return sent ?? undefined;
  }

  /** The newest job that has this order and is still kept. */
  async jobOf(config: Config, orderId: string): Promise<string | undefined> {
    const jobs = await promptly(this.jobs.getJobs(['active', 'waiting', 'delayed', 'completed', 'failed'], 0, 100));
    const own = jobs.filter(
      (job) => job?.data.mapping === mappingIn(config) && job?.data.orders?.some(({ id }) => id === orderId),
    );
    return own.toSorted((a, b) => b.timestamp - a.timestamp)[0]?.id;
  }

  /** Lets running jobs finish. BullMQ's own graceful close never returns while Redis is away. */
  async close(patience: number): Promise<void> {
    this.bypassUntil = Number.POSITIVE_INFINITY;
    const paused = Promise.allSettled([this.worker?.bullmq.pause()]);
    await settlesWithin(patience, Promise.allSettled(this.running));
    // A moment for BullMQ to mark them complete, or another worker would run them again.
    await settlesWithin(SECOND / 2, paused);
    await settlesWithin(SECOND, Promise.allSettled([this.worker?.bullmq.close(true), this.jobs.close()]));
    this.worker?.redis.disconnect();
  }

  /** `null` if a worker that lacks this shard has handed it back. */
  private async endOf(jobId: string): Promise<Sent | null | undefined> {
    const [result, failure] = await promptly(
      this.runtime.redis.hmget(this.jobs.toKey(jobId), 'returnvalue', 'failedReason'),
    );
    if (!result) return failure ? new Error(failure) : undefined;
    const kept = JSON.parse(result) as JobResult | null;
    return kept?.again ? { ...kept, outcomes: new Map(kept.again) } : null;
  }

  private async process(job: Job<Data, JobResult | null>): Promise<JobResult | null> {
    const context = this.served.get(job.data.mapping);
    if (!context) return null;
    const run = runGroup(context, job.data.orders);
    const ended = run.catch((error: Error) => error);
    this.senders.get(job.id ?? '')?.({ ended });
    this.running.add(ended);
    void ended.then(() => this.running.delete(ended));
    return run.then(jobResultOf, (error: unknown) => {
      // Bull Board shows this.
      throw new Error(this.runtime.redact(messageOf(error)), { cause: error });
    });
  }

  /** The heartbeat reports an absent Redis once, where BullMQ would at every reconnect. Its ping meets no ACL. */
  private readonly note = (error: unknown): void => {
    if (!FORBIDDEN.test(messageOf(error))) return this.runtime.log.debug({ err: error }, 'queue error');
    for (const { outages } of this.served.values()) outages.report('queue', error, 'redis');
  };
}

function jobResultOf({ outcomes, ...result }: GroupResult): JobResult {
  const again: JobResult['again'] = [];
  for (const [id, outcome] of outcomes) {
    if (outcome.kind === 'busy') again.push([id, { ...outcome, targets: [] }]);
    else if ('until' in outcome) again.push([id, outcome]);
  }
  return { ...result, again };
}

function mappingIn({ name, shardOf }: Config): string | undefined {
  return shardOf && name;
}
