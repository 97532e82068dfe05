import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { type BackfillOptions, backfill, countBacklog } from '../../src/ops/backfill.ts';
import { UsageError } from '../../src/ops/context.ts';
import { pause, resume } from '../../src/ops/pause.ts';
import { parseSince } from '../../src/ops/since.ts';
import { COMMAND, runCommand } from '../support/sandbox.ts';
import { ownRedis } from '../support/servers.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { told } from '../support/small-shop.ts';
import { until } from '../support/until.ts';

const DAY = 86_400_000;
const OLD = { dueIn: -DAY };
const FROM_CREATION = { ...ORDERS, deadline: undefined, timeoutFrom: 'expires_at', timeout: '15m' };
const YES: BackfillOptions = { source: 'test', stop: new AbortController().signal };

test('before any start it cancels the old orders once, and leaves the others', async (t) => {
  const shop = await startShop(t);
  await shop.addOrders(450, OLD);
  const [paid, keyed] = await shop.addOrders(2, (index) => ({ ...OLD, key: index * 60_000 }));
  await shop.pay(paid);
  const recent = await shop.addOrder();
  const older = await shop.addOrder({ dueIn: -40 * DAY });
  const context = await shop.context();

  expect(await countBacklog(context)).toMatchObject({ count: 452 });
  expect(await backfill(context, { ...YES, since: '30d' })).toMatchObject({ count: 451, cancelled: 450, keyLive: 1 });

  for (const id of [keyed, recent, older]) expect(await shop.status(id)).toBe('UNPAID');
  expect(await backfill(context, YES)).toMatchObject({ count: 2, cancelled: 1, stopped: null });
  expect(await shop.faults()).toEqual([]);
  expect(await shop.query('SELECT DISTINCT found_by FROM order_timeout_journal')).toEqual([{ found_by: 'backfill' }]);
  expect(await shop.value("SELECT COUNT(*) FROM order_timeout_actions WHERE action = 'backfill'")).toBe(2);
});

test('the command that it suggests cancels the orders that it has counted, and not those of the default file', async (t) => {
  const shop = await startShop(t);
  const [cart, order] = await shop.addOrders(2, (index) => ({ ...OLD, kind: index === 0 ? 'cart' : 'order' }));
  const only = (kind: string) => ({ orders: { ...ORDERS, unpaid: `${ORDERS.unpaid} AND kind = '${kind}'` } });
  await rename(await shop.writeConfig(only('order')), join(shop.dir, 'order-timeout.yaml'));

  const { stdout } = await shop.cli(['backfill'], { name: 'carts', ...only('cart') });
  const [, suggested] = stdout.trim().split('To cancel: order-timeout ');
  expect(suggested).toMatch(/^backfill --yes --name carts --config \S+$/);
  await runCommand(suggested.split(' '), shop.dir);

  expect(await shop.query(`SELECT id FROM orders WHERE ${ORDERS.unpaid}`)).toEqual([{ id: Number(order) }]);
  expect(await shop.query('SELECT name, order_id FROM order_timeout_journal')).toEqual([
    { name: 'carts', order_id: cart },
  ]);
  expect((await runCommand(['backfill'], shop.dir)).stdout).toContain('To cancel: order-timeout backfill --yes\n');
});

test('payment checks and follow-ups are left to a worker, and a second run adds nothing', async (t) => {
  const told: string[] = [];
  const steps = [
    RELEASE_STOCK,
    { name: 'tell', run: ({ idempotencyKey }: { idempotencyKey: string }) => void told.push(idempotencyKey) },
  ];
  const payment = { channels: [{ when: "kind = 'card'", run: () => 'closed' }] };
  const shop = await startShop(t, { config: { steps, payment } });
  await shop.addOrders(3, (index) => ({ ...OLD, kind: index === 0 ? 'card' : 'none' }));
  const context = await shop.context();

  const waiting = { cancel: 1, tell: 2 };
  expect(await backfill(context, YES)).toMatchObject({ cancelled: 2, handedOver: 1, waiting, workers: 0 });
  expect(await backfill(context, YES)).toMatchObject({ cancelled: 0, handedOver: 0, skipped: 1, waiting });
  await shop.worker();

  await shop.entriesIn('done', 3);
  expect(told).toHaveLength(3);
  expect(await shop.faults()).toEqual([]);
});

test('a pause, keys that contradict the mapping, and a Redis that is away each stop it', async (t) => {
  const server = await ownRedis(t);
  const shop = await startShop(t, { redis: server.url() });
  await shop.addOrders(4, (index) => ({ dueIn: 900_000, key: index > 0 || undefined }));
  await shop.addOrder(OLD);
  const context = await shop.context();
  const stopped = async (on = context) => (await backfill(on, YES)).stopped;
  await shop.migrated();

  await pause(context, 'release-stock', 'test');
  expect(await stopped()).toContain('paused');
  await resume(context, undefined, 'test');
  expect(await stopped(await shop.context({ orders: { ...ORDERS, timezone: '+08:00' } }))).toContain(
    'Set orders.timezone',
  );
  await server.stop();
  expect(await stopped()).toContain('cannot be asked for live keys');

  expect(await shop.count('UNPAID')).toBe(5);
  expect(await shop.value('SELECT COUNT(*) FROM order_timeout_journal')).toBe(0);
});

test.for([
  ['keys that live an hour longer than the deadline', ORDERS, { dueIn: 900_000, key: 4_500_000 }],
  ['pre-orders, whose time to pay begins tomorrow', FROM_CREATION, { dueIn: DAY }],
  ['a zone that makes deadlines later', { ...ORDERS, timezone: '-08:00' }, { dueIn: 900_000, key: true }],
] as const)('doctor only warns of %s, and it goes on', async ([, orders, fresh], t) => {
  const shop = await startShop(t, { config: { orders } });
  await shop.addOrder(OLD);
  await shop.addOrders(3, fresh);

  expect(await told(shop)).toMatch(/warning time zone/);
  expect(await backfill(await shop.context(), YES)).toMatchObject({ cancelled: 1, stopped: null });
});

test('a zone in which new orders look hours old stops it', async (t) => {
  const shop = await startShop(t, { config: { orders: { ...FROM_CREATION, timezone: '+01:00' } } });
  await shop.addOrder({ dueIn: -300_000 });
  await shop.addOrder({ dueIn: 0, key: 900_000 });

  expect(await backfill(await shop.context(), YES)).toMatchObject({
    cancelled: 0,
    stopped: expect.stringContaining('seems to be "+00:00"'),
  });
});

test('keys that outlive the deadlines of a quiet shop stop it, until a new order agrees with the mapping', async (t) => {
  const shop = await startShop(t);
  await shop.addOrder(OLD);
  await shop.addOrder({ dueIn: -1_800_000, key: 1_800_000 });
  const context = await shop.context();

  expect(await backfill(context, YES)).toMatchObject({ cancelled: 0, stopped: expect.stringContaining('Place an') });
  await shop.addOrder({ dueIn: 900_000, key: 4_500_000 });
  expect(await backfill(context, YES)).toMatchObject({ cancelled: 1, keyLive: 1, stopped: null });
});

test('it looks for obstacles once before each group', async (t) => {
  const shop = await startShop(t);
  await shop.addOrder(OLD);
  const context = await shop.context();
  const ping = vi.spyOn(context.redis, 'ping');

  expect(await backfill(context, YES)).toMatchObject({ cancelled: 1 });
  expect(ping).toHaveBeenCalledOnce();
});

test('an order that the shop holds is tried again, and left for another run if it stays held', async (t) => {
  const shop = await startShop(t);
  const [free, briefly, long] = await shop.addOrders(3, OLD);
  const release = await shop.hold('SELECT 1 FROM orders WHERE id = ? FOR UPDATE', [briefly]);
  await shop.hold('SELECT 1 FROM orders WHERE id = ? FOR UPDATE', [long]);

  const running = backfill(await shop.context(), YES);
  await shop.cancelled(free);
  await release();

  expect(await running).toMatchObject({ cancelled: 2, busy: 1 });
});

test('Ctrl-C stops a slowed run between groups, and the next run finishes it', async (t) => {
  const shop = await startShop(t);
  await shop.addOrders(600, OLD);
  const file = await shop.writeConfig({ limits: { ordersPerSecond: 10 } });
  const child = spawn(process.execPath, [COMMAND, 'backfill', '--yes', '--config', file], { cwd: shop.dir });
  t.onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));

  await until('progress', () => /^10 of 600 orders \(1%\)$/m.test(output));
  child.kill('SIGINT');

  expect(await once(child, 'close')).toEqual([1, null]);
  const cancelled = await shop.count('CANCELLED');
  expect(output).toContain(`${cancelled} orders cancelled.\nStopped early. It was interrupted.`);
  expect(await backfill(await shop.context(), YES)).toMatchObject({ cancelled: 600 - cancelled });
  expect(await shop.faults()).toEqual([]);
});

test("--since is read in the mapping's zone, and what is ambiguous is refused", async (t) => {
  const shop = await startShop(t);
  const context = await shop.context({ orders: { ...ORDERS, timezone: 'Asia/Shanghai' } });
  const now = Date.parse('2025-06-01T00:00Z');
  const read = async (text: string, on = context) => new Date(await parseSince(on, text, now)).toISOString();

  expect(await read('2025-01-31')).toBe('2025-01-30T16:00:00.000Z');
  expect(await read('2025-01-31 18:00')).toBe('2025-01-31T10:00:00.000Z');
  expect(await read('2025-01-31T18:00:05Z')).toBe('2025-01-31T18:00:05.000Z');
  expect(await read('2d')).toBe('2025-05-30T00:00:00.000Z');
  const onServer = await shop.context({ orders: { ...ORDERS, timezone: 'server' } });
  expect(await read('2025-01-31', onServer)).toBe('2025-01-31T00:00:00.000Z');
  for (const text of ['01/02/2025', '20250131', '2025', '30', '3M', '2025-02-30', '2026-01-01', 'yesterday', '']) {
    await expect(read(text), text).rejects.toThrow(UsageError);
  }
});
