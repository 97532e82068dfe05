/**
 * The worker's HTTP side. Cancelling never depends on it. Most workers are only ever asked for `/healthz`, so Fastify
 * and the page are loaded by the first request for anything else.
 */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { SECOND } from '../../lib/time/units.ts';
import { healthOfAll } from '../../observe/health.ts';
import type { Slot } from '../mapping.ts';
import type { Shared } from '../shared.ts';

type ConsoleServer = { url: string; close(): void };

/** `undefined` if it is switched off or cannot listen. Cancelling goes on without it. */
export async function startConsole(shared: Shared, slots: Slot[]): Promise<ConsoleServer | undefined> {
  const { configs, log } = shared;
  if (!configs[0]?.console) return undefined;
  const { host, port, password } = configs[0].console;
  let app: Promise<FastifyInstance> | undefined;
  const server = createServer({ requestTimeout: 10 * SECOND }, (request, response) => {
    const path = request.url?.split('?')[0];
    if (path === '/livez') return void response.writeHead(200, { 'cache-control': 'no-store' }).end();
    if (path === '/healthz') {
      const health = healthOfAll(slots.map(({ config, running }) => [config.name, running?.health()]));
      const headers = { 'content-type': 'application/json; charset=utf-8', 'cache-control': 'no-store' };
      response.writeHead(health.status === 'failing' ? 503 : 200, headers).end(JSON.stringify(health));
      return;
    }
    app ??= import('./routes.ts').then(({ createApp }) => createApp(shared, slots, password));
    app.then(
      (ready) => ready.routing(request, response),
      (error: unknown) => {
        log.error({ err: error }, 'the console cannot be loaded; cancelling goes on without it');
        response.writeHead(500).end();
      },
    );
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    log.error({ err: error }, `the console cannot start at ${host}:${port}; cancelling goes on without it`);
    return undefined;
  }
  const name = host === '0.0.0.0' ? '127.0.0.1' : host.includes(':') ? `[${host}]` : host;
  return {
    url: `http://${name}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
