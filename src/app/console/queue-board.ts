/** Bull Board, to look at and not to touch: pauses and retries belong to MySQL, where every worker sees them. */
import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { FastifyAdapter } from '@bull-board/fastify';
import type { FastifyInstance } from 'fastify';
import type { Candidate, Outcome } from '../../cancel/candidate.ts';
import { baseNameOf, type Config } from '../../config/config.ts';
import { propertyOf } from '../../lib/errors.ts';
import type { JobResult } from '../../schedule/queue.ts';
import { onePerFile } from '../names.ts';
import type { Shared } from '../shared.ts';
import { isWrite, Refusal } from './access.ts';

const PATH = '/queues';
const IDS_IN_TITLE = 5;
const MAX_JOBS_A_PAGE = 300;
/** Looser than the page's, since Bull Board has inline styles, inline images and a `<base>`. */
const POLICY =
  "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; object-src 'none'; " +
  "form-action 'none'; base-uri 'self'; frame-ancestors 'none'";
const FOREIGN_LINK = /<link\b[^>]*\bhref="https?:[^>]*>/g;
/** A job is complete once each of its orders has one of these. An order's failure is never its job's error. */
const FATES: Record<Outcome['kind'], string> = {
  cancelled: 'Cancelled. Its follow-ups, and any dead letter, are on the page',
  journalled: 'Not cancelled by this job. Its attempts, and any dead letter, are on the page',
  settled: 'Nothing to do: it was paid, closed or already in the journal',
  notDue: 'Not due yet',
  keyLive: 'Left until its key ends',
  unproven: 'Held by the brake on a restore that has found no row yet',
  busy: 'Left to a later job, since the shop held one of its rows',
  failed: 'Could not be read. The next scan tries again',
};

export async function serveQueueBoard(app: FastifyInstance, shared: Shared): Promise<void> {
  const serverAdapter = new FastifyAdapter().setBasePath(PATH);
  const files = onePerFile(shared.configs);
  const queues = files.map((config) => {
    const prefix = boardName(config, files.length).replace(/cancel$/, '');
    const queue = new BullMQAdapter(shared.shareOf(config).queue.jobs, { readOnlyMode: true, prefix });
    queue.setFormatter('name', (job: { data: { orders: Candidate[] } }) => titleOf(job.data.orders));
    // One line for all the ids, so that the job's result stays in sight below them.
    queue.setFormatter('data', (data: { orders: Candidate[] }) => ({
      ...data,
      orders: data.orders.map(({ id }) => id).join(', '),
    }));
    queue.setFormatter('returnValue', (result: JobResult | null) => (result?.ids ? fatesOf(result.ids) : result));
    return queue;
  });
  createBullBoard({ queues, serverAdapter, options: { uiConfig: { boardTitle: 'order-timeout' } } });

  await app.register(async (board) => {
    board.addHook('onRequest', async (request, reply) => {
      void reply.header('content-security-policy', POLICY);
      if (isWrite(request)) throw new Refusal(405, 'The queues are read-only. Pause and replay on the page at /.');
      if (Number(propertyOf(request.query, 'jobsPerPage')) > MAX_JOBS_A_PAGE)
        throw new Refusal(400, `jobsPerPage must be ${MAX_JOBS_A_PAGE} at most.`);
      // BullMQ would wait for Redis to come back.
      if (files.some(({ redis }) => shared.redis(redis).status !== 'ready')) {
        const message = 'Redis is away, so the queues cannot be shown. Orders are cancelled through MySQL alone.';
        await reply.code(503).send(message);
      }
    });
    // Its page asks Google for fonts.
    board.addHook('onSend', async (_request, reply, payload) => {
      const isPage = typeof payload === 'string' && String(reply.getHeader('content-type')).startsWith('text/html');
      return isPage ? payload.replace(FOREIGN_LINK, '') : payload;
    });
    // Its own error handler would send stack traces, unredacted.
    serverAdapter.setErrorHandler((error) => {
      throw error;
    });
    await board.register(serverAdapter.registerPlugin(), { prefix: PATH });
  });
}

export function boardName(config: Config, files: number): string {
  return files > 1 ? `${baseNameOf(config)}-cancel` : 'cancel';
}

function titleOf(orders: Candidate[]): string {
  const ids = orders.slice(0, IDS_IN_TITLE).map(({ id }) => id);
  return ids.join(', ') + (orders.length > ids.length ? ` and ${orders.length - ids.length} more` : '');
}

function fatesOf(ids: JobResult['ids']): Record<string, string> {
  const fates = Object.entries(FATES) as [Outcome['kind'], string][];
  return Object.fromEntries(fates.flatMap(([kind, fate]) => ids[kind]?.map((id) => [`order ${id}`, fate]) ?? []));
}
