import type { Pool } from 'mysql2/promise';
import type { Schedule } from '../schedule.ts';

export const KEY_PREFIX = 'order:timeout:';
export const DUE_QUEUE = 'due';

export type Tuning = { concurrency: number; group: number };

export type PeerSettings = Tuning & {
  peer: 'listener' | 'bullmq' | 'rabbitmq' | 'polling' | 'bare-sql';
  database: string;
  /** Redis or RabbitMQ. */
  broker: string;
  schedule: Schedule;
  shop: 'plain' | 'mall';
};

/** Resolves once it is at work. A failure after that ends the process, and with it the run. */
export type Peer = (pool: Pool, settings: PeerSettings) => Promise<void>;
