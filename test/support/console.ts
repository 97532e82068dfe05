import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { TestContext } from 'vitest';
import { freePort } from '../../scripts/servers/ports.ts';
import type { Loose, SandboxOptions } from './sandbox.ts';
import { startService } from './service.ts';
import { RELEASE_STOCK, startShop } from './shop.ts';
import { until } from './until.ts';

type Ask = { method?: string; headers?: Record<string, string>; body?: string };
type Answer = { status: number; headers: Loose; body: string };

/** A plain shop that tells a warehouse of each cancellation, and a way to start a worker with a console on it. */
export async function startShopWithConsole(t: TestContext, options: SandboxOptions = {}) {
  const warehouse = await startService(t);
  const steps = [RELEASE_STOCK, { name: 'tell-warehouse', http: { url: warehouse.url } }];
  const shop = await startShop(t, { ...options, config: { steps, ...options.config } });

  async function serve({ password, ...overrides }: Loose = {}) {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    const worker = await shop.worker({ console: { port, password }, ...overrides });
    // Not `fetch`, which would not send another Host.
    const ask = (path: string, { body, ...rest }: Ask = {}) =>
      new Promise<Answer>((resolve, reject) => {
        request(url + path, { agent: false, ...rest }, (response) => {
          const { statusCode = 0, headers } = response;
          text(response).then((content) => resolve({ status: statusCode, headers, body: content }), reject);
        })
          .on('error', reject)
          .end(body);
      });
    return {
      url,
      port,
      worker,
      ask,
      post: (action: string, body: unknown, headers = {}) =>
        ask(`/api/${action}`, {
          method: 'POST',
          headers: { 'content-type': 'application/json', ...headers },
          body: JSON.stringify(body),
        }),
      /** Waits until the answer holds `wanted`, since answers are shared for a moment. */
      showing: (path: string, wanted: string, headers = {}) =>
        until(`${path} to show ${wanted}`, async () => {
          const answer = await ask(path, { headers });
          return answer.body.includes(wanted) && answer;
        }),
    };
  }
  return { shop, warehouse, serve };
}

/** The same address, on another loopback port. */
export function through(url: string, port: number) {
  return Object.assign(new URL(url), { port }).href;
}
