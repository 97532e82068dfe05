/** A peer's process. It takes the worker's command line, and loads only the libraries of that one peer. */
import { readFileSync } from 'node:fs';
import { openPool, rowsOf } from '../database.ts';
import type { Peer, PeerSettings } from './peer.ts';

const PEERS: Record<PeerSettings['peer'], () => Promise<Peer>> = {
  listener: async () => (await import('./listener.ts')).listen,
  bullmq: async () => (await import('./bullmq.ts')).takeJobs,
  rabbitmq: async () => (await import('./rabbitmq.ts')).consume,
  polling: async () => (await import('./polling.ts')).poll,
  'bare-sql': async () => (await import('./bare-sql.ts')).cancelAtDeadline,
};

const settings = JSON.parse(readFileSync(process.argv.at(-1) ?? '', 'utf8')) as PeerSettings;
const pool = openPool(settings.database, settings.concurrency);
await Promise.all(Array.from({ length: settings.concurrency }, () => rowsOf(pool, 'SELECT 1')));
const peer = await PEERS[settings.peer]();
await peer(pool, settings);
process.on('SIGTERM', () => process.exit(0));
console.log(JSON.stringify({ msg: 'worker ready' }));
