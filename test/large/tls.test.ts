import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer } from 'node:tls';
import { beforeAll, test, vi } from 'vitest';
import { freePort } from '../../scripts/servers/ports.ts';
import { eventAndJobWork, expectCleanLog, linesOf, logged } from '../support/outages.ts';
import { ownMysql, ownRedis, redisUrl } from '../support/servers.ts';
import { startShop } from '../support/shop.ts';

vi.setConfig({ testTimeout: 120_000 });

let dir;
const pem = (name) => join(dir, `${name}.pem`);

beforeAll(() => {
  dir = mkdtempSync(join(tmpdir(), 'order-timeout-tls-'));
  const issue = (name, ...args) => {
    const files = ['-keyout', pem(`${name}-key`), '-out', pem(name)];
    const key = ['-newkey', 'rsa:2048', '-nodes'];
    execFileSync('openssl', ['req', '-x509', ...key, '-subj', `/CN=${name}`, ...files, ...args], { stdio: 'pipe' });
  };
  issue('ca');
  issue('other-ca');
  const signed = ['-CA', pem('ca'), '-CAkey', pem('ca-key'), '-addext', 'basicConstraints=CA:FALSE'];
  issue('localhost', ...signed, '-addext', 'subjectAltName=DNS:localhost');
  issue('stranger', ...signed, '-addext', 'subjectAltName=DNS:stranger.invalid');
  return () => rmSync(dir, { recursive: true });
});

/** It demands a client certificate. The test itself uses the plain port. */
async function startTlsRedis(t) {
  const port = await freePort();
  const files = ['--tls-cert-file', pem('localhost'), '--tls-key-file', pem('localhost-key')];
  const redis = await ownRedis(t, { args: ['--tls-port', String(port), ...files, '--tls-ca-cert-file', pem('ca')] });
  const url = (host, ca) =>
    `rediss://${host}:${port}/0?ca=${pem(ca)}&cert=${pem('stranger')}&key=${pem('stranger-key')}`;
  return { shop: await startShop(t, { redis: redis.url() }), url };
}

async function startTlsMysql(t, name) {
  const args = [`--ssl-ca=${pem('ca')}`, `--ssl-cert=${pem(name)}`, `--ssl-key=${pem(`${name}-key`)}`];
  const shop = await startShop(t, { mysql: (await ownMysql(t, { args })).url() });
  await shop.query("CREATE USER worker@'127.0.0.1' IDENTIFIED BY 'the-password' REQUIRE SSL");
  await shop.query(`GRANT ALL ON ${shop.database}.* TO worker@'127.0.0.1'`);
  const { port } = new URL(shop.url);
  const url = (mode, ca?) =>
    `mysql://worker:the-password@localhost:${port}/${shop.database}?ssl-mode=${mode}${ca ? `&ssl-ca=${pem(ca)}` : ''}`;
  return { shop, url };
}

test.concurrent('listener and queue work over TLS to Redis, with both certificates verified', async (t) => {
  const { shop, url } = await startTlsRedis(t);
  const worker = await shop.spawn({ redis: url('localhost', 'ca') });

  await eventAndJobWork(shop);

  expectCleanLog(t, worker, shop, 0);
});

test.concurrent.for([
  { flaw: 'another authority', host: 'localhost', ca: 'other-ca', says: 'certificate' },
  { flaw: 'another name', host: '127.0.0.1', ca: 'ca', says: 'does not match' },
])('a Redis certificate of $flaw is refused, and orders go through MySQL', async ({ host, ca, says }, t) => {
  const { shop, url } = await startTlsRedis(t);
  const id = await shop.addOrder();
  const worker = await shop.spawn({ redis: url(host, ca) });

  await shop.cancelled(id);

  await logged(worker, says);
  t.expect(linesOf(worker, 'listening for expired keys')).toEqual([]);
  t.expect(await shop.redis.dbsize()).toBe(0);
  expectCleanLog(t, worker, shop, 3);
});

test.concurrent('a hosted Redis is told its name, and verify=false accepts its self-signed certificate', async (t) => {
  const names = new Set<unknown>();
  const front = createServer({ cert: readFileSync(pem('ca')), key: readFileSync(pem('ca-key')) }, (socket) => {
    names.add(socket.servername);
    pipeline(socket, connect(Number(new URL(redisUrl()).port), '127.0.0.1'), socket, () => {});
  });
  const port = await freePort();
  await once(front.listen(port, '127.0.0.1'), 'listening');
  t.onTestFinished(() => void front.close());
  const shop = await startShop(t);

  await shop.worker({ redis: `rediss://localhost:${port}?verify=false` });

  await eventAndJobWork(shop);
  t.expect([...names]).toEqual(['localhost']);
});

test.concurrent("MySQL's certificate is verified, and one of another authority is refused", async (t) => {
  const { shop, url } = await startTlsMysql(t, 'localhost');

  await t.expect(shop.firstWorker({ database: url('disabled') })).rejects.toThrow('Cannot connect to MySQL');
  const refused = await shop.cli(['worker'], { database: url('verify_ca', 'other-ca') });
  t.expect(refused).toMatchObject({
    code: 1,
    stderr: t.expect.stringMatching(/^Cannot connect to MySQL.*certificate/),
  });
  t.expect(refused.stderr).not.toContain('the-password');

  await shop.worker({ database: url('verify_identity', 'ca') });
  await shop.cancelled(await shop.addOrder());
});

test.concurrent('a MySQL certificate of another name passes verify_ca, but not verify_identity', async (t) => {
  const { shop, url } = await startTlsMysql(t, 'stranger');

  await t.expect(shop.firstWorker({ database: url('verify_identity', 'ca') })).rejects.toThrow('does not match');

  await shop.worker({ database: url('verify_ca', 'ca') });
  await shop.cancelled(await shop.addOrder());
});
