import { hash } from 'node:crypto';
import { expect, type TestContext, test } from 'vitest';
import { freePort } from '../../scripts/servers/ports.ts';
import { startWorker } from '../../src/index.ts';
import { through } from '../support/console.ts';
import { startProxy } from '../support/proxy.ts';
import { type Loose, runCommand } from '../support/sandbox.ts';
import { mysqlUrl } from '../support/servers.ts';
import { NO_SCAN, ORDERS, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

/** The tables t_0, t_1 and so on, beside the usual shop. */
async function startSharded(t: TestContext, count: number, config: Loose = {}) {
  const numbers = [...Array.from({ length: count }).keys()];
  const shards = Object.fromEntries(numbers.map((N) => [`s${N}`, { N }]));
  const shop = await startShop(t, { config: { shards, orders: { ...ORDERS, table: 't_${N}' }, steps: [], ...config } });
  await shop.query(numbers.map((N) => `CREATE TABLE t_${N} LIKE orders`).join(';'));
  return {
    ...shop,
    add: (N: number, id: number) =>
      shop.query(`INSERT INTO t_${N} (id, expires_at) VALUES (?, UTC_TIMESTAMP(3))`, [id]),
    gone: (N: number, id: number) =>
      until(`order ${id} of shard ${N}`, () => shop.value(`SELECT cancellations FROM t_${N} WHERE id = ?`, [id])),
    async leases() {
      const live = 'lease_ends_at > UNIX_TIMESTAMP(NOW(3)) * 1000';
      const rows = await shop.query(
        `SELECT COUNT(*) AS n FROM order_timeout_mappings WHERE ${live} GROUP BY lease_holder`,
      );
      return rows.map(({ n }) => n).join();
    },
  };
}

test.concurrent('mappings of two databases and zones work through a pool of one, and each cancels in its own', async (t) => {
  const [utc, east] = [await startShop(t), await startShop(t)];
  const [id] = await utc.addOrders(50);
  await east.addOrders(50, { dueIn: 8 * 3_600_000 - 1000 });
  const worker = await startWorker([
    { ...utc.config, limits: { connections: 1 } },
    { ...east.config, name: 'east', orders: { ...ORDERS, timezone: '+08:00' } },
  ]);
  t.onTestFinished(() => worker.stop());

  await Promise.all([utc.cancelledCount(50), east.cancelledCount(50)]);

  expect([...(await utc.faults()), ...(await east.faults())]).toEqual([]);
  await expect(worker.check([id], 'west')).rejects.toThrow('no mapping named');
});

test.concurrent('a mapping that is broken, and one whose server is away, hold up no other and start when they can', async (t) => {
  const far = await startShop(t);
  const proxy = await startProxy(t, Number(new URL(mysqlUrl()).port));
  const shop = await startSharded(t, 2, { console: { port: await freePort() } });
  await far.query('CREATE TABLE t_2 LIKE orders');
  shop.config.shards.far = { N: 2, DATABASE_URL: through(far.url, proxy.port) };
  shop.config.shards.s0.DATABASE_URL = shop.config.shards.s1.DATABASE_URL = shop.url;
  await shop.query('RENAME TABLE t_1 TO aside');
  await proxy.cut();
  const worker = await shop.spawn({ database: undefined });
  const get = (path: string) => fetch(`http://127.0.0.1:${shop.config.console.port}${path}`);

  await shop.add(0, 1);
  await shop.gone(0, 1);
  await until('both failures', () => worker.output.match(/cannot start/g)?.[1]);
  expect(worker.output).toMatch(/orders.s1 cannot start.*t_1/);
  expect(await (await get('/healthz')).json()).toEqual({
    status: 'failing',
    failing: ['orders.s1: start', 'orders.far: start'],
  });
  expect(await (await get('/')).text()).toContain('2 of 3 mappings need attention');
  expect(await (await get('/metrics')).text()).toMatch(
    /can_cancel\{mapping="orders.s0"\} 1\n.*can_cancel\{mapping="orders.s1"\} 0/,
  );
  const { code, stdout } = await shop.cli(['status', '--json'], { database: undefined });
  expect({ code, ...JSON.parse(stdout) }).toMatchObject({
    code: 1,
    mappings: [
      { name: 'orders.s0', healthy: true },
      { healthy: false },
      { name: 'orders.far', error: expect.stringContaining('Cannot connect') },
    ],
  });

  await shop.query('RENAME TABLE aside TO t_1');
  await proxy.restore();
  await until('all to run', async () => (await get('/healthz')).ok);
  await proxy.cut();
  await shop.add(1, 2);
  await shop.gone(1, 2);
});

test.concurrent('an event finds its shard, and a scan that has been left out misses no order', async (t) => {
  const shop = await startSharded(t, 4, { scan: NO_SCAN });
  const worker = await shop.worker();
  // A worker is ready once one shard runs, and the others have had ten seconds.
  await until('every shard to have scanned', () =>
    shop.value('SELECT COUNT(scanned_at) = 4 FROM order_timeout_mappings'),
  );
  // Too old for any scan, so only its event can name it.
  await shop.query('INSERT INTO t_2 (id, expires_at) VALUES (7, UTC_TIMESTAMP() - INTERVAL 1 HOUR)');
  await shop.expire('7');
  await shop.gone(2, 7);
  expect(await shop.entries('done')).toMatchObject([{ name: 'orders.s2', found_by: 'event' }]);
  await worker.stop();

  await shop.worker({ scan: { cron: '* * * * * *' } });
  await shop.query('INSERT INTO t_3 (id, expires_at) VALUES (8, UTC_TIMESTAMP() + INTERVAL 1 DAY), (9, NULL)');
  await shop.scanned();
  await shop.scanned();
  await shop.query('UPDATE t_3 SET expires_at = UTC_TIMESTAMP() - INTERVAL 1 MINUTE WHERE id = 8');
  await shop.gone(3, 8);
  await shop.query("UPDATE t_2 SET status = 'PAID', paid_at = NOW()");
  expect(await shop.entriesIn('unresolved')).toMatchObject([{ name: 'orders.s2', order_id: '7' }]);
});

test.concurrent("leases spread over the workers, and a killed worker's move on once it has been silent for 10 s", async (t) => {
  const shop = await startSharded(t, 6);
  const first = await shop.spawn();
  await shop.worker();
  await shop.worker();
  await until('an even spread', async () => (await shop.leases()) === '2,2,2');

  await first.stop('SIGKILL');
  await shop.query(
    `UPDATE order_timeout_workers w LEFT JOIN order_timeout_mappings m ON m.name = w.name AND m.lease_holder = w.id
     SET w.seen_at = w.seen_at - 10000, m.lease_ends_at = m.lease_ends_at - 10000
     WHERE JSON_EXTRACT(w.report, '$.pid') = ?`,
    [first.child.pid],
  );

  expect(
    await shop.value('SELECT MAX(lease_ends_at) - UNIX_TIMESTAMP(NOW(3)) * 1000 <= 10000 FROM order_timeout_mappings'),
  ).toBe(1);
  await until('two holders', async () => (await shop.leases()) === '3,3');
  for (let N = 0; N < 6; N++) await shop.add(N, N + 1);
  for (let N = 0; N < 6; N++) await shop.gone(N, N + 1);
});

test.concurrent('a mapping that waits for a migration holds up neither another on its server, nor the stop', async (t) => {
  const [waiting, free] = [await startSharded(t, 2), await startShop(t)];
  await waiting.hold(`DO GET_LOCK('order_timeout:${hash('md5', waiting.database)}', 0)`);
  const id = await free.addOrder();
  const args = ['--config', await free.writeConfig({ name: 'free' })];

  const worker = await waiting.spawn({}, { args });

  await free.cancelled(id);
  expect(await worker.stop()).toBe(0);
  expect(await free.query('SELECT * FROM order_timeout_workers')).toEqual([]);
  expect(worker.output).toContain('worker stopped');
});

// Alone, since its many commands each start a process, and the others would take the cores that those need.
test('commands and the page cover all mappings, find an order in any, and act on one', async (t) => {
  const port = await freePort();
  const shop = await startSharded(t, 2);
  const files = [
    await shop.writeConfig(),
    await shop.writeConfig({ shards: undefined, name: 'carts', orders: ORDERS, console: undefined }),
  ];
  const run = (...args: string[]) => runCommand([...args, '--config', shop.dir], shop.dir);
  expect((await run('migrate')).code).toBe(0);
  const worker = await startWorker([
    { ...shop.config, console: { port } },
    { ...shop.config, shards: undefined, name: 'carts', orders: ORDERS, console: undefined },
  ]);
  t.onTestFinished(() => worker.stop());
  await until('every mapping to run', async () => (await fetch(`http://127.0.0.1:${port}/healthz`)).ok);
  await shop.add(0, 10);
  await shop.add(1, 11);
  await Promise.all([shop.gone(0, 10), shop.gone(1, 11)]);
  const cart = await shop.addOrder({ dueIn: 600_000 });

  const [status, story, extension, letters, preview, history] = await Promise.all([
    run('status'),
    run('explain', '11', '--json'),
    run('extend', cart, '1h'),
    run('dead-letters', 'replay', '--order', '11'),
    run('preview'),
    run('history', '--since', '1h', '--csv', '--name', 'orders'),
  ]);

  expect(status.stdout).toMatch(/^orders.s0: healthy.*\norders.s1: healthy.*\ncarts: healthy/);
  expect(JSON.parse(story.stdout)).toMatchObject({ name: 'orders.s1', verdict: 'cancelled' });
  expect(extension.code).toBe(0);
  expect(letters).toMatchObject({ code: 0, stdout: expect.stringContaining('No dead letter matches') });
  expect(preview).toMatchObject({ code: 2, stderr: expect.stringContaining('--name: orders.s0, orders.s1, carts') });
  expect(history.stdout).toMatch(/orders.s0,10,.*\r\norders.s1,11,/);
  await runCommand(['pause', '--name', 'carts', ...files.flatMap((file) => ['--config', file])], shop.dir);
  expect(await shop.query('SELECT name FROM order_timeout_pauses')).toEqual([{ name: 'carts' }]);
  expect((await run('status')).stdout).toContain(`order-timeout resume --name carts --config ${shop.dir}\n`);
  await shop.add(0, 12);
  await shop.gone(0, 12);

  const page = async (path: string) => (await fetch(`http://127.0.0.1:${port}${path}`)).text();
  expect(await page('/?order=11')).toMatch(/data-name="orders.s1"[^]*It was cancelled/);
  expect(await page('/?order=99')).toContain('No mapping that could be asked has it');
  expect(await page('/metrics')).toMatch(/order_timeout_cancelled_total\{trigger="\w+",mapping="orders.s1"\} 1/);
});
