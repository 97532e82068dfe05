/** A delayed job and a transaction for each order. */
import { Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { cancelOrders } from './cancel.ts';
import { DUE_QUEUE, type Peer } from './peer.ts';

export const takeJobs: Peer = async (pool, { broker, concurrency }) => {
  const connection = new Redis(broker, { maxRetriesPerRequest: null });
  const worker = new Worker<number>(DUE_QUEUE, (job) => cancelOrders(pool, [job.data]), { connection, concurrency });
  worker.on('failed', (_job, error) => {
    throw error;
  });
  await worker.waitUntilReady();
};
