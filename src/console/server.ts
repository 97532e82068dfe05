/** The worker's HTTP side: the page, Bull Board, `/healthz` and `/metrics`. Cancelling never depends on it. */
import { type FastifyInstance, fastify } from 'fastify';
import { Registry } from 'prom-client';
import type { Queues } from '../cancel/queues.ts';
import { messageOf, propertyOf } from '../errors.ts';
import type { Log } from '../log.ts';
import type { Meter } from '../metrics/meter.ts';
import { type ShopContext, UsageError } from '../operations/context.ts';
import type { Outages } from '../recovery/outages.ts';
import type { Redact } from '../secrets.ts';
import { SECOND } from '../time/units.ts';
import type { Health } from '../upkeep/health.ts';
import { guardAccess, HEALTH_PATH } from './access.ts';
import { serveActions } from './actions.ts';
import { serveAssets } from './assets.ts';
import { gauges, takeReadings } from './gauges.ts';
import { servePage } from './page.ts';
import { serveQueueBoard } from './queue-board.ts';
import { SharedReads } from './shared-reads.ts';

export type ConsoleParts = ShopContext & {
  queues: Queues;
  meter: Meter;
  outages: Outages;
  log: Log;
  redact: Redact;
  health(): Health;
};
export type ConsoleServer = { url: string; close(): Promise<void> };

const MAX_BODY_BYTES = 4096;

/** `undefined` if it is switched off or cannot listen. Cancelling goes on without it. */
export async function startConsole(parts: ConsoleParts): Promise<ConsoleServer | undefined> {
  const { config, log } = parts;
  if (!config.console) return undefined;
  const { host, port, password } = config.console;
  const app = fastify({ forceCloseConnections: true, bodyLimit: MAX_BODY_BYTES, requestTimeout: 10 * SECOND });
  try {
    await guardAccess(app, password);
    await addRoutes(app, parts);
    return { url: await app.listen({ host, port }), close: () => app.close() };
  } catch (error) {
    log.error({ err: error }, `the console cannot start at ${host}:${port}; cancelling goes on without it`);
    await app.close();
    return undefined;
  }
}

async function addRoutes(app: FastifyInstance, parts: ConsoleParts): Promise<void> {
  const { config, meter, log, redact } = parts;
  const reads = new SharedReads();

  app.setErrorHandler((error, request, reply) => {
    const code = error instanceof UsageError ? 400 : Number(propertyOf(error, 'statusCode') ?? 500);
    if (code >= 500) log.error({ err: error, route: request.routeOptions.url }, 'a console request failed');
    return reply.code(code).send({ message: redact(messageOf(error)) });
  });

  app.get(HEALTH_PATH, (_request, reply) => {
    const health = parts.health();
    return reply.code(health.status === 'failing' ? 503 : 200).send(health);
  });

  app.get('/metrics', async (_request, reply) => {
    // `order_timeout_journal_readable` reports a failure here, and the heartbeat logs why.
    const readings = await reads
      .get('gauges', () => takeReadings(parts, parts.outages.lasting()))
      .catch(() => undefined);
    const registry = Registry.merge([meter.registry, gauges(config, parts.health(), readings)]);
    return reply.type(registry.contentType).send(await registry.metrics());
  });

  servePage(app, parts, reads);
  serveActions(app, parts, reads);
  await serveAssets(app);
  await serveQueueBoard(app, parts);
}
