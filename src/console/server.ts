import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import { FastifyAdapter } from '@bull-board/fastify';
import { fastify } from 'fastify';
import type { Queues } from '../cancel/queues.ts';
import type { Log } from '../log.ts';
import type { Meter } from '../metrics/meter.ts';
import type { ShopContext } from '../operations/context.ts';
import type { Health } from '../upkeep/health.ts';

export type ConsoleParts = ShopContext & { queues: Queues; meter: Meter; log: Log; health(): Health };
export type ConsoleServer = { url: string; close(): Promise<void> };

/** `undefined` if it is switched off or cannot listen. Cancelling goes on without it. */
export async function startConsole(parts: ConsoleParts): Promise<ConsoleServer | undefined> {
  const { config, queues, log } = parts;
  if (!config.console) return undefined;
  const app = fastify({ forceCloseConnections: true });
  app.get('/healthz', (_request, reply) => {
    const health = parts.health();
    return reply.code(health.status === 'failing' ? 503 : 200).send(health);
  });
  const serverAdapter = new FastifyAdapter().setBasePath('/queues');
  createBullBoard({
    queues: [queues.cancel, queues.retry].map((queue) => new BullMQAdapter(queue, { readOnlyMode: true })),
    serverAdapter,
  });
  await app.register(serverAdapter.registerPlugin(), { prefix: '/queues' });
  try {
    return {
      url: await app.listen({ host: config.console.host, port: config.console.port }),
      close: () => app.close(),
    };
  } catch (error) {
    log.error({ err: error }, 'the console cannot listen; cancelling goes on without it');
    return undefined;
  }
}
