import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Webhook } from 'standardwebhooks';
import { expect, type TestContext, test, vi } from 'vitest';
import { classifyThrown } from '../../src/lib/failure.ts';
import { HttpClient, proxies } from '../../src/lib/http.ts';
import { VERSION } from '../../src/lib/version.ts';
import { startService } from '../support/service.ts';
import { startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

function clientWith(t: TestContext, variables: Record<string, string>) {
  for (const name of ['http_proxy', 'https_proxy', 'no_proxy']) {
    vi.stubEnv(name, undefined);
    vi.stubEnv(name.toUpperCase(), variables[name.toUpperCase()]);
  }
  const client = new HttpClient();
  t.onTestFinished(() => client.close().finally(() => vi.unstubAllEnvs()));
  return (url: string, headers = {}) => client.post({ url, headers, body: '{}' }, t.signal);
}

test('a call names the worker, and is signed with each secret', async (t) => {
  const secrets = [1, 2].map((byte) => `whsec_${Buffer.alloc(24, byte).toString('base64')}`);
  const service = await startService(t);
  const http = { url: service.url, secret: [secrets[0], '', secrets[1]] };
  const shop = await startShop(t, { config: { steps: [{ name: 'tell', http }] } });
  await shop.addOrder();

  await shop.worker();

  const { raw, headers } = await until('the call', () => service.calls[0]);
  expect(headers['user-agent']).toBe(`order-timeout/${VERSION}`);
  for (const secret of secrets) new Webhook(secret).verify(raw, headers as Record<string, string>);
});

test('HTTP_PROXY carries a call with its login, but none to this machine', async (t) => {
  const [proxy, local] = [await startService(t), await startService(t)];
  const post = clientWith(t, { HTTP_PROXY: proxy.url.replace('http://', 'me:a%40b@') });

  await post('http://shop.invalid/hook?a=1', { 'User-Agent': 'mine' });
  await post(local.url);

  const headers = { host: 'shop.invalid', 'user-agent': 'mine', 'proxy-authorization': `Basic ${btoa('me:a@b')}` };
  expect(proxy.calls).toMatchObject([{ url: 'http://shop.invalid/hook?a=1', headers }]);
  expect(local.calls).toHaveLength(1);
});

test.for([
  ['.internal', '.internal,localhost,127.0.0.1,[::1]'],
  ['*', '*'],
])('NO_PROXY=%s spares %s', ([given, spared], t) => {
  clientWith(t, { NO_PROXY: given });
  expect(proxies().noProxy).toBe(spared);
});

test('HTTPS_PROXY is asked for a tunnel, and its failure is transient', async (t) => {
  const asked: unknown[] = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    asked.push(url);
    socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.onTestFinished(() => void proxy.close());
  const post = clientWith(t, { HTTPS_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}` });

  expect(await post('https://shop.invalid/hook').catch(classifyThrown)).toMatchObject({ class: 'transient' });
  expect(asked).toEqual(['shop.invalid:443']);
});

test('requests with one key keep to its rate, and hold up no other key', async () => {
  const [http, began, order] = [new HttpClient(), performance.now(), [] as string[]];

  await Promise.all(['a', 'a', 'a', 'b'].map((key) => http.pace(key, 20).then(() => order.push(key))));

  expect(order).toEqual(['a', 'b', 'a', 'a']);
  expect(performance.now() - began).toBeGreaterThan(90);
});
