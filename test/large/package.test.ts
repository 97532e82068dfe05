/** Works on a clone of the last commit, and needs the npm registry. */
import { execFile, spawn } from 'node:child_process';
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { subset } from 'semver';
import { afterAll, beforeAll, expect, type TestContext, test, vi } from 'vitest';
import { freePort } from '../../scripts/servers/ports.ts';
import { startChannelShop } from '../support/channels.ts';
import { startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

vi.setConfig({ testTimeout: 600_000, hookTimeout: 600_000 });

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
const QUIETLY = ['--prefer-offline', '--no-audit', '--no-fund'];
/** A user's shell has none of this checkout's programs, nor what `npm test` sets. */
const ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(command|package|lifecycle|config_local)|NODE_(ENV|PATH|OPTIONS))/.test(name),
    ),
  ),
  PATH: process.env.PATH?.split(':')
    .filter((folder) => !folder.endsWith('node_modules/.bin'))
    .join(':'),
  LOG_LEVEL: 'info',
};

let root: string;
let clone: string;
let installed: string;
let packed: string[];

function run(cwd: string, program: string, ...args: string[]) {
  return new Promise<string>((resolve, reject) => {
    execFile(program, args, { cwd, env: ENV, maxBuffer: 2 ** 26 }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
  });
}

async function installInto(name: string, source: string) {
  const folder = join(root, name);
  await mkdir(folder);
  await writeFile(join(folder, 'package.json'), '{ "name": "shop", "private": true }');
  await run(folder, 'npm', 'install', '--engine-strict', ...QUIETLY, source);
  return folder;
}

/** Foreman leads a process group of its own, so that a worker which outlives it can be seen and ended. */
function startForeman(t: TestContext, cwd: string, variables: NodeJS.ProcessEnv = {}) {
  const options = { cwd, env: { ...ENV, ...variables }, detached: true };
  const child = spawn(join(CHECKOUT, 'node_modules/.bin/nf'), ['start'], options);
  function signalGroup(signal: 'SIGKILL' | 0) {
    try {
      return process.kill(-Number(child.pid), signal);
    } catch {
      return false;
    }
  }
  t.onTestFinished(() => void signalGroup('SIGKILL'));
  const foreman = {
    output: '',
    async ready() {
      await until('the worker', () => foreman.output.includes('worker ready') || child.exitCode !== null, 90_000);
      expect(foreman.output).toContain('worker ready');
    },
    /** Signals foreman alone, as a supervisor does. A terminal would signal the whole group. */
    async interrupt() {
      child.kill('SIGINT');
      await until('foreman and all that it started to end', () => !signalGroup(0), 30_000);
      await until('exit 0', () => /worker stopped.*Exited Successfully/s.test(foreman.output));
    },
  };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (foreman.output += chunk));
  return foreman;
}

/** Starts the Procfile in a folder, sees its worker migrate, cancel and serve its page, and stops it. */
async function expectProcfileToWork(t: TestContext, cwd: string) {
  const shop = await startShop(t);
  const id = await shop.addOrder();
  await writeFile(join(cwd, 'order-timeout.yaml'), await readFile(await shop.writeConfig({ console: { port: 0 } })));
  if (cwd !== clone) await cp(join(cwd, 'node_modules/order-timeout/Procfile'), join(cwd, 'Procfile'));
  const foreman = startForeman(t, cwd);

  await foreman.ready();
  await shop.cancelled(id);
  const page = /http:\/\/127\.0\.0\.1:\d+/.exec(foreman.output)?.[0];
  const assets = [...(await (await fetch(`${page}/`)).text()).matchAll(/(?:src|href)="([^"]+\.(?:js|css|svg)[^"]*)"/g)];
  expect(assets).not.toEqual([]);
  for (const [, path = ''] of assets) expect((await fetch(new URL(path, page))).status, path).toBe(200);
  const board = await (await fetch(`${page}/queues`)).text();
  expect((await fetch(`${page}/queues/${/src="([^"]+\.js)"/.exec(board)?.[1]}`)).status).toBe(200);

  await foreman.interrupt();
}

beforeAll(async () => {
  root = await mkdtemp(join(tmpdir(), 'order-timeout-package-'));
  clone = join(root, 'clone');
  await run(root, 'git', 'clone', '--quiet', CHECKOUT, clone);
  await run(clone, 'npm', 'ci', ...QUIETLY);
  await writeFile(join(clone, 'dist/stale.js'), '');
  const tarball = join(root, (await run(clone, 'npm', 'pack', '--silent', '--pack-destination', root)).trim());
  packed = (await run(root, 'tar', '-tzf', tarball))
    .trim()
    .split('\n')
    .map((path) => path.replace('package/', ''));
  installed = await installInto('from-tarball', tarball);
});
afterAll(() => rm(root, { recursive: true, force: true }));

test('the tarball has what a user needs, and no development files', () => {
  const needed = [
    'LICENSE',
    'redis.conf',
    'Procfile',
    'dist/order-timeout.schema.json',
    'dist/migrations/001-tables.js',
    'dist/src/index.d.ts',
    'dist/src/client.d.ts',
    'examples/mall/order-timeout.yaml',
  ];
  const allowed =
    /^(dist\/(src|migrations)\/.*\.(js|d\.ts|css|svg)|docs\/.*\.(md|png|svg)|examples\/.*|(README.*|CHANGELOG)\.md|package\.json)$/;

  expect(packed).toEqual(expect.arrayContaining(needed));
  expect(packed.filter((path) => !needed.includes(path) && !allowed.test(path))).toEqual([]);
});

test('the lock file names no registry', async () => {
  expect(await readFile(join(CHECKOUT, 'package-lock.json'), 'utf8')).not.toMatch(/"resolved":|\.tgz"/);
});

// package.json pins @fastify/static and light-my-request for this: later ones bring packages that need Node 22.
test("every package in a shop's install admits each Node that engines admits", async () => {
  const { engines } = JSON.parse(await readFile(join(clone, 'package.json'), 'utf8'));
  const packages: { pkgid: string; engines?: { node?: string } }[] = JSON.parse(
    await run(installed, 'npm', 'query', '*'),
  );

  const narrower = packages.filter((found) => !subset(engines.node, found.engines?.node ?? '*'));

  expect(packages.length).toBeGreaterThan(50);
  expect(narrower.map(({ pkgid }) => pkgid)).toEqual([]);
});

test('the Procfile runs a worker in a shop that installed the tarball', (t) => expectProcfileToWork(t, installed));

test('the Procfile runs a worker in a shop that installed the git URL', async (t) => {
  await expectProcfileToWork(t, await installInto('from-git', `git+file://${clone}`));
});

test('the Procfile runs a worker in the checkout, also after a production install', async (t) => {
  await run(clone, 'npm', 'ci', '--omit=dev', ...QUIETLY);

  await expectProcfileToWork(t, clone);
  await expect(run(clone, 'npm', 'pack', '--dry-run')).rejects.toThrow('npm ci --include=dev');
});

test("the PaaS example makes its tables, and serves at $PORT with its add-ons' variables", async (t) => {
  const shop = await startShop(t);
  const id = await shop.addOrder();
  await cp(join(installed, 'node_modules/order-timeout/examples/paas'), installed, { recursive: true });
  const port = String(await freePort());
  const variables = {
    JAWSDB_URL: shop.url,
    REDISCLOUD_URL: shop.config.redis,
    CONSOLE_HOST: '127.0.0.1',
    CONSOLE_PASSWORD: 'a-long-password',
  };

  const web = startForeman(t, installed, { ...variables, PORT: port });
  await web.ready();

  await shop.cancelled(id);
  expect((await fetch(`http://127.0.0.1:${port}/healthz`)).status).toBe(200);
  expect((await fetch(`http://127.0.0.1:${port}/`)).status).toBe(401);
  await web.interrupt();
});

test.for([
  [
    'mjs',
    "import { startWorker } from 'order-timeout'; import { orderTimeouts } from 'order-timeout/client'; import { Redis } from 'ioredis';",
  ],
  [
    'cjs',
    "const { startWorker } = require('order-timeout'), { orderTimeouts } = require('order-timeout/client'), { Redis } = require('ioredis');",
  ],
])('a .%s program arms an order, cancels another, and ends by itself', async ([extension, imports], t) => {
  const shop = await startShop(t);
  const [armed, overdue] = await shop.addOrders(2, (index) => ({ dueIn: index === 0 ? 900_000 : -86_400_000 }));
  await writeFile(
    join(installed, `program.${extension}`),
    `${imports}
    const config = ${JSON.stringify(shop.config)};
    startWorker(config).then(async (worker) => {
      const redis = new Redis(config.redis);
      await orderTimeouts(redis, { prefix: config.timeoutKeyPrefix }).arm(${armed}, 900);
      await worker.check([${armed}, ${overdue}]);
      await Promise.all([worker.stop(), redis.quit()]);
    });`,
  );

  await run(installed, 'node', `program.${extension}`);

  expect(await shop.redis.ttl(shop.prefix + armed)).toBeGreaterThan(800);
  expect(await shop.query('SELECT status FROM orders ORDER BY id')).toEqual([
    { status: 'UNPAID' },
    { status: 'CANCELLED' },
  ]);
});

test('a shop gets no SDK that it has not asked for, and the start says how to install one', async (t) => {
  const shop = await startChannelShop(t);

  for (const [index, sdk] of [
    [0, 'alipay-sdk@4'],
    [2, 'stripe@23'],
  ] as const) {
    const config = await shop.writeConfig({ payment: { channels: [shop.channels[index]] } });
    const start = run(installed, 'node_modules/.bin/order-timeout', 'worker', '--config', config);
    await expect(start).rejects.toThrow(`npm install ${sdk}`);
  }
});

test('the client loads with no other file at hand', async () => {
  const client = await run(installed, 'node', '-p', "require.resolve('order-timeout/client')");
  await writeFile(join(root, 'alone.mjs'), await readFile(client.trim()));

  expect(await run(root, 'node', '-p', "Object.keys(require('./alone.mjs')).join()")).toBe('orderTimeouts\n');
});

test('the types hold for ESM and CommonJS, without skipLibCheck', async () => {
  const program = `
    import { type Config, startWorker } from 'order-timeout';
    import { orderTimeouts, type RedisClient } from 'order-timeout/client';
    declare const redis: RedisClient;
    const orders = { table: 'o', id: 'id', unpaid: 's = 0', cancel: 's = 4', deadline: 'at' };
    const config: Config = { orders, steps: [{ name: 'log', run: ({ orderId }) => void orderId.length }] };
    void startWorker(config).then((worker) => worker.check(['1', 2, 3n]));
    export const left: Promise<number | null> = orderTimeouts(redis).remaining(1);
    // @ts-expect-error
    void startWorker({ orders, stepz: [] });
    // @ts-expect-error
    void orderTimeouts(redis).arm(1, '15m');`;
  const files = ['typed.mts', 'typed.cts'];
  for (const file of files) await writeFile(join(installed, file), program);
  const typeRoots = [join(CHECKOUT, 'node_modules/@types')];
  const compilerOptions = {
    module: 'nodenext',
    target: 'es2022',
    strict: true,
    noEmit: true,
    types: ['node'],
    typeRoots,
  };
  await writeFile(join(installed, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));

  expect(await run(installed, join(CHECKOUT, 'node_modules/.bin/tsc'))).toBe('');
});
