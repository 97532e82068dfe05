import { expect, test } from 'vitest';
import { startShopWithConsole } from '../support/console.ts';

const PATHS = ['/', '/metrics', '/assets/page.js', '/queues', '/queues/api/queues'];
const login = (credentials: string) => ({ authorization: `Basic ${Buffer.from(credentials).toString('base64')}` });

test('without a password, only a loopback Host is answered', async (t) => {
  const { serve } = await startShopWithConsole(t);
  const { ask, post, port } = await serve();

  for (const path of PATHS) {
    for (const host of ['shop.example', `localhost.shop.example:${port}`, '127.0.0.1.shop.example'])
      expect((await ask(path, { headers: { host } })).status, `${host}${path}`).toBe(403);
  }
  expect((await post('pause', {}, { host: 'shop.example', origin: 'http://shop.example' })).status).toBe(403);
  for (const host of [`localhost:${port}`, '127.0.0.1', '[::1]:8080'])
    expect((await ask('/metrics', { headers: { host } })).status, host).toBe(200);
});

test('with a password, everything but /healthz needs it, under any Host', async (t) => {
  const { shop, serve } = await startShopWithConsole(t);
  const { ask, post } = await serve({ password: 'open:芝麻 sesame' });

  for (const path of [...PATHS, '/nowhere', '/healthz/']) {
    const { status, headers } = await ask(path);
    expect([status, headers['www-authenticate']], path).toEqual([401, expect.stringMatching(/^Basic /)]);
  }
  for (const wrong of ['admin:open', 'admin:', 'root:open:芝麻 sesame'])
    expect((await ask('/', { headers: login(wrong) })).status, wrong).toBe(401);
  expect((await post('pause', {})).status).toBe(401);
  expect(await shop.query('SELECT * FROM order_timeout_actions')).toEqual([]);

  expect((await ask('/healthz')).status).toBe(200);
  const headers = { ...login('admin:open:芝麻 sesame'), host: 'ops.shop.example' };
  for (const path of PATHS) expect((await ask(path, { headers })).status, path).toBe(200);
});

test('a write is refused from another origin, as a form, too large or ill-formed', async (t) => {
  const { shop, serve } = await startShopWithConsole(t);
  const { ask, post, url } = await serve();

  for (const origin of ['http://shop.example', 'http://127.0.0.1:1', 'null'])
    expect((await post('pause', {}, { origin })).status, origin).toBe(403);
  expect((await post('pause', {}, { 'sec-fetch-site': 'same-site' })).status).toBe(403);
  const fromAnotherSite = (dest) => fetch(url, { headers: { 'sec-fetch-site': 'cross-site', 'sec-fetch-dest': dest } });
  expect([(await fromAnotherSite('image')).status, (await fromAnotherSite('document')).status]).toEqual([403, 200]);
  for (const type of ['text/plain', 'application/x-www-form-urlencoded'])
    expect((await post('pause', {}, { 'content-type': type })).status, type).toBe(415);
  expect((await post('pause', { step: 'x'.repeat(5000) })).status).toBe(413);
  expect((await post('pause', { stpe: 'cancel' })).status).toBe(400);
  expect((await post('ignore', {})).status).toBe(400);
  expect((await post('ignore', { id: true })).status).toBe(400);
  expect((await ask('/?range=10y')).status).toBe(400);
  expect(await post('pause', { step: 'nope' })).toMatchObject({
    status: 400,
    body: expect.stringContaining('The steps are: cancel, release-stock, tell-warehouse'),
  });
  expect(await shop.query('SELECT * FROM order_timeout_actions')).toEqual([]);

  expect((await post('pause', {}, { origin: url })).status).toBe(200);
  expect(await shop.query('SELECT source, action FROM order_timeout_actions')).toEqual([
    { source: expect.stringContaining('127.0.0.1'), action: 'pause' },
  ]);
});

test("Bull Board shows a job's orders, links no other host, and changes nothing", async (t) => {
  const { shop, serve } = await startShopWithConsole(t);
  const { ask, showing } = await serve();
  const id = await shop.addOrder({ id: '20261225777' });

  await showing('/queues/api/queues?activeQueue=cancel&status=completed', `"order ${id}":"Cancelled.`);

  expect((await ask('/queues')).body).not.toMatch(/https?:/);
  expect((await ask('/queues/api/queues?jobsPerPage=100000')).status).toBe(400);
  for (const path of ['/queues/api/queues/cancel/pause', '/queues/api/queues/pause'])
    expect((await ask(path, { method: 'PUT' })).status, path).toBe(405);
});
