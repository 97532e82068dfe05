/** Nothing leaks, and nobody gets in. */
import { writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startShopWithConsole } from '../support/console.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { ORDERS, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const PASSWORD = 'correct horse battery';
const login = (password: string) => ({ authorization: `Basic ${Buffer.from(`admin:${password}`).toString('base64')}` });

test("a buyer's details stay in the letter, and secrets reach nothing", async (t) => {
  const alerts = await startAlertSink(t);
  const hook = await startService(t, ({ url, raw, orderId }) =>
    orderId === '1' ? { status: 422, body: url + raw } : 200,
  );
  const shop = await startShop(t, { config: { orders: { ...ORDERS, fields: ['kind'] }, alerts: alerts.config } });
  await writeFile(join(shop.dir, '.env'), 'SMS_APP=k9-Zq81xW\nHOOK_PART=wxyzq\n');
  await writeFile(
    join(shop.dir, 'step.mjs'),
    'export default () => { throw new Error(`bad ${process.env.SMS_APP}`); };',
  );
  const steps = [
    { name: 'tell', http: { url: `${hook.url}/hook/\${HOOK_PART}` } },
    { name: 'sms', run: './step.mjs' },
  ];
  await shop.addOrders(2, { kind: '13800138000' });

  const worker = await shop.spawn({ steps, retry: { fast: ['10ms'], slow: [] } }, { env: { LOG_LEVEL: 'debug' } });

  await until('both alerts', () => alerts.raised('dead-letters').length === 2);
  const told = worker.output + JSON.stringify(alerts.all());
  const kept = JSON.stringify(
    await shop.query('SELECT * FROM order_timeout_journal; SELECT * FROM order_timeout_attempts'),
  );
  expect(told).toContain('HTTP 422');
  expect(told).not.toContain('13800138000');
  expect(kept).toContain('13800138000');
  expect(told + kept).not.toMatch(/k9-Zq81xW|wxyzq/);
});

test('without a password, a request that a proxy has forwarded is refused', async (t) => {
  const { serve } = await startShopWithConsole(t);
  const { ask, post, port } = await serve();

  for (const name of ['x-forwarded-for', 'forwarded', 'x-real-ip', 'via'])
    expect((await ask('/', { headers: { [name]: '192.0.2.1' } })).status, name).toBe(403);
  expect((await post('pause', {}, { 'x-forwarded-proto': 'https' })).status).toBe(403);
  expect((await ask('/healthz', { headers: { 'x-forwarded-for': '192.0.2.1' } })).status).toBe(200);

  const plain = connect(port, '127.0.0.1');
  plain.write(`GET / HTTP/1.0\r\nHost: 127.0.0.1:${port}\r\n\r\n`);
  expect(await text(plain)).toMatch(/^HTTP\S+ 403/);
});

test('guesses wait in line and are logged, while a browser that has logged in goes past them', async (t) => {
  const shop = await startShop(t);
  const worker = await shop.spawn({ console: { port: 0, password: PASSWORD } });
  const url = `${String((await worker.ready).console)}/assets/page.js`;
  const cookie = (await fetch(url, { headers: login(PASSWORD) })).headers.getSetCookie()[0]?.split(';')[0] ?? '';
  const stop = new AbortController();
  t.onTestFinished(() => stop.abort());

  const statuses: number[] = [];
  for (let guess = 0; guess < 100; guess++) {
    fetch(url, { headers: login(`guess ${guess}`), signal: stop.signal }).then(
      ({ status }) => statuses.push(status),
      () => {},
    );
  }

  await until('a guess to be turned away', () => statuses.includes(429));
  expect((await fetch(url, { headers: { ...login(PASSWORD), cookie } })).status).toBe(200);
  expect(statuses.length).toBeLessThan(100);
  expect(worker.output).toContain('a wrong password for the console');
  expect(worker.output).not.toContain('guess ');
});

test.for(['1', 'aaaaaaaaaaaaaaaa'])('the password %s is refused off loopback', async (password, t) => {
  const shop = await startShop(t);

  const { code, stderr } = await shop.cli(['status'], { console: { host: '0.0.0.0', password } });

  expect([code, stderr]).toEqual([2, expect.stringContaining('console.password: is easy to guess')]);
});
