/** What Dockerfile, compose.yaml and the Kubernetes example ask of the worker. None of this needs a container engine. */
import { execFile, spawn } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, type TestContext, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { ROOT } from '../../scripts/build-copy.ts';
import { freePort } from '../../scripts/servers/ports.ts';
import { WorkerProcess } from '../../scripts/worker-process.ts';
import { through } from '../support/console.ts';
import { startProxy } from '../support/proxy.ts';
import { COMMAND, startSandbox } from '../support/sandbox.ts';
import { redisUrl } from '../support/servers.ts';
import { startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const read = (path: string) => readFile(join(ROOT, path), 'utf8');
const portOf = (url: string) => Number(new URL(url).port);

async function startWorker(t: TestContext, config: string, variables: NodeJS.ProcessEnv) {
  const env = { ...variables, CONSOLE_HOST: '127.0.0.1', CONSOLE_PORT: String(await freePort()) };
  const worker = new WorkerProcess(config, { entry: COMMAND, env });
  t.onTestFinished(() => void worker.child.kill('SIGKILL'));
  return { worker, env };
}

async function passesHealthCheck(env: NodeJS.ProcessEnv) {
  const [program, ...args] = JSON.parse(/^HEALTHCHECK .*\n +CMD (.+)/m.exec(await read('Dockerfile'))?.[1] ?? '');
  return promisify(execFile)(program, args, { env: { ...process.env, ...env } }).then(
    () => true,
    () => false,
  );
}

test('a pod is alive but not ready while it waits for a migration, and while its servers are away', async (t) => {
  const documents = parseAllDocuments(await read('examples/kubernetes/deployment.yaml'));
  const [configMap, deployment] = documents.map((document) => document.toJS());
  const [container] = deployment.spec.template.spec.containers;
  const shop = await startShop(t);
  const id = await shop.addOrder();
  const [mysql, redis] = [await startProxy(t, portOf(shop.url)), await startProxy(t, portOf(redisUrl()))];
  const config = join(shop.dir, 'order-timeout.yaml');
  await writeFile(config, configMap.data['order-timeout.yaml']);
  const migrator = await shop.pool.getConnection();
  t.onTestFinished(() => migrator.destroy());
  await migrator.query("DO GET_LOCK(CONCAT('order_timeout:', MD5(DATABASE())), 0)");

  // The Secret is mounted beside the configuration, so the worker's own rules for quotes and comments hold.
  await writeFile(
    join(shop.dir, '.env'),
    `DATABASE_URL="${through(shop.url, mysql.port)}"
     REDIS_URL=${through(redisUrl(), redis.port)} # the shop's own
     export CONSOLE_PASSWORD='a-long-password'`,
  );

  const { worker, env } = await startWorker(t, config, { DATABASE_URL: undefined, REDIS_URL: undefined });
  const ask = async (probe: string) =>
    (await fetch(`http://127.0.0.1:${env.CONSOLE_PORT}${container[`${probe}Probe`].httpGet.path}`)).status;
  const probes = () => Promise.all(['startup', 'liveness', 'readiness'].map(ask));

  await until('the wait for the lock', () =>
    shop.value("SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User lock'"),
  );
  expect(await probes()).toEqual([200, 200, 503]);

  migrator.destroy();
  await worker.ready;
  await shop.cancelled(id);
  expect(await probes()).toEqual([200, 200, 200]);

  await Promise.all([mysql.cut(), redis.cut()]);
  await until('the pod to be unready', async () => (await ask('readiness')) === 503);
  expect(await probes()).toEqual([200, 200, 503]);
  expect(await passesHealthCheck(env)).toBe(true);

  await worker.stop('SIGKILL');
  expect(await passesHealthCheck(env)).toBe(false);
});

test("the worker of compose.yaml cancels its shop's orders", async (t) => {
  const { services } = parse(await read('compose.yaml'), { merge: true });
  const shop = await startSandbox(t);
  await shop.query((await read('scripts/demo/schema.sql')).replace(/^(CREATE DATABASE|USE) shop;$/gm, ''));
  const servers = { DATABASE_URL: shop.url, REDIS_URL: redisUrl() };
  const [program, ...args] = services.shop.command;

  const trade = spawn(program, args, { cwd: ROOT, env: { ...process.env, ...servers }, stdio: 'ignore' });
  t.onTestFinished(() => void trade.kill('SIGKILL'));
  const config = join(ROOT, services.worker.volumes[0].split(':')[0], 'order-timeout.yaml');
  const { worker } = await startWorker(t, config, { ...services.worker.environment, ...servers });
  await worker.ready;

  await until('a cancellation', () => shop.value("SELECT COUNT(*) FROM orders WHERE status = 'CANCELLED'"), 40_000);
  expect(
    await shop.value(
      "SELECT SUM(stock) + (SELECT COUNT(*) FROM orders WHERE status <> 'CANCELLED') = 3000000 FROM products",
    ),
  ).toBe(1);
});
