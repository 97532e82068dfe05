import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test, vi } from 'vitest';
import { expectCleanLog, freeze, logged } from '../support/outages.ts';
import { ownMysql, ownRedis } from '../support/servers.ts';
import { startService } from '../support/service.ts';
import { RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

vi.setConfig({ testTimeout: 150_000 });

const LIMIT = 25_000;

/** Each breaks something under a worker that has calls in flight and orders falling due. */
const TROUBLES = {
  'nothing wrong': () => {},
  'Redis never there': () => {},
  'Redis down': ({ redis }) => redis.stop('SIGKILL'),
  'Redis silent': ({ redis }) => freeze(redis.pid),
  'MySQL down': ({ mysql }) => mysql.stop('SIGKILL'),
  'MySQL silent': ({ mysql }) => freeze(mysql.pid),
  'a step hanging': () => {},
  'both servers silent and a step hanging': ({ redis, mysql }) => [redis.pid, mysql.pid].map(freeze),
};

async function startScene(t, trouble: string) {
  const redis = await ownRedis(t);
  const mysql = /MySQL|both/.test(trouble) ? await ownMysql(t) : undefined;
  const service = await startService(t, () => (trouble.includes('hanging') ? 'hang' : 200));
  const steps = [RELEASE_STOCK, { name: 'tell', http: { url: service.url, timeout: '5m' } }];
  const shop = await startShop(t, { redis: redis.url(), mysql: mysql?.url(), config: { steps } });
  // The shop's own pool must not wait for a frozen server when the test ends.
  t.onTestFinished(() => mysql?.remove());
  async function breakIt() {
    await shop.addOrders(100, (index) => ({ dueIn: index * 200 }));
    await until('some calls', () => service.calls.length >= 3);
    await TROUBLES[trouble]({ redis, mysql });
  }
  return { shop, redis, breakIt };
}

test.concurrent.for(['Redis down', 'Redis silent', 'MySQL down', 'MySQL silent', 'a step hanging'])(
  'SIGTERM exits 0 within 25 s with %s',
  async (trouble, t) => {
    const { shop, breakIt } = await startScene(t, trouble);
    const worker = await shop.spawn();
    await breakIt();

    worker.child.kill('SIGTERM');
    await until('the exit', () => worker.child.exitCode !== null, LIMIT);

    t.expect(await worker.exited).toBe(0);
    await logged(worker, 'worker stopped');
    expectCleanLog(t, worker, shop);
    if (trouble === 'a step hanging') {
      const entries = await shop.entries('open');
      t.expect(entries.length).toBeGreaterThanOrEqual(3);
      t.expect(entries.filter(({ claimed_by, attempts }) => claimed_by !== '' || attempts > 0)).toEqual([]);
    }
  },
);

test.concurrent.for([
  'nothing wrong',
  'Redis down',
  'Redis never there',
  'MySQL down',
  'both servers silent and a step hanging',
])('after stop(), nothing keeps a program alive, with %s', async (trouble, t) => {
  const { shop, redis, breakIt } = await startScene(t, trouble);
  if (trouble === 'Redis never there') await redis.stop();
  const program = join(shop.dir, 'program.mts');
  await writeFile(
    program,
    `import { startWorker } from '${new URL('../../src/index.ts', import.meta.url).href}';
       const worker = await startWorker(${JSON.stringify({ ...shop.config, console: { port: 0 } })});
       process.once('SIGTERM', async () => {
         await worker.stop();
         setTimeout(() => { console.error(process.getActiveResourcesInfo()); process.exit(3); }, 2000).unref();
       });
       console.log('started');`,
  );
  const child = spawn(process.execPath, ['--import', 'tsx', program]);
  t.onTestFinished(() => void child.kill('SIGKILL'));
  const closed = once(child, 'close');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
  await until('the start', () => output, 60_000);
  await breakIt();

  child.kill('SIGTERM');
  await until('the exit', () => child.exitCode !== null, LIMIT);

  t.expect({ code: (await closed)[0], output }).toEqual({ code: 0, output: 'started\n' });
});
