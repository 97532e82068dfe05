/** The page, its actions, Bull Board and `/metrics`. */
import { type FastifyInstance, fastify } from 'fastify';
import { AggregatorRegistry, Registry } from 'prom-client';
import { messageOf, propertyOf } from '../../lib/errors.ts';
import { UsageError } from '../../ops/context.ts';
import type { Slot } from '../mapping.ts';
import type { Shared } from '../shared.ts';
import { guardAccess } from './access.ts';
import { serveActions } from './actions.ts';
import { serveAssets } from './assets.ts';
import { serveDownload } from './download.ts';
import { gauges } from './gauges.ts';
import { Mappings } from './mappings.ts';
import { servePage } from './page.ts';
import { serveQueueBoard } from './queue-board.ts';

const MAX_BODY_BYTES = 4096;

export async function createApp(shared: Shared, slots: Slot[], password?: string): Promise<FastifyInstance> {
  const { log, common } = shared;
  const app = fastify({ bodyLimit: MAX_BODY_BYTES });
  const mappings = new Mappings(shared, slots);
  await guardAccess(app, password, log);

  app.setErrorHandler((error, request, reply) => {
    const code = error instanceof UsageError ? 400 : Number(propertyOf(error, 'statusCode') ?? 500);
    if (code >= 500) log.error({ err: error, route: request.routeOptions.url }, 'a console request failed');
    // A challenge would leave the page's own request hanging behind a login box, as if the worker were gone.
    if (request.headers['x-requested-with']) void reply.removeHeader('www-authenticate');
    return reply.code(code).send({ message: common.redact(messageOf(error)) });
  });

  app.get('/metrics', async (_request, reply) => {
    const registry = AggregatorRegistry.aggregate(await Promise.all(slots.map((slot) => metricsOf(mappings, slot))));
    return reply.type(registry.contentType).send(await registry.metrics());
  });

  servePage(app, mappings);
  serveActions(app, mappings);
  serveDownload(app, mappings);
  await serveAssets(app);
  await serveQueueBoard(app, shared);
  await app.ready();
  return app;
}

async function metricsOf(mappings: Mappings, slot: Slot): Promise<object[]> {
  const { config, running } = slot;
  // `order_timeout_journal_readable` reports a failure here, and the heartbeat logs why.
  const facts = await mappings.facts(slot).catch(() => undefined);
  const registry = Registry.merge([
    ...(running ? [running.meter.registry] : []),
    gauges(config, running?.health(), facts),
  ]);
  if (mappings.slots.length > 1) registry.setDefaultLabels({ mapping: config.name });
  return registry.getMetricsAsJSON();
}
