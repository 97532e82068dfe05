/** What `status --json` says in each kind of trouble. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { status } from '../../src/ops/status.ts';
import type { Loose } from '../support/sandbox.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

type Shop = Awaited<ReturnType<typeof startShop>>;

/** Waits until `wanted` holds, and then gives what the command prints. */
async function statusWhen(shop: Shop, wanted: (whole: Loose) => unknown, timeout?: number) {
  const context = await shop.context();
  await until('the status', async () => wanted(await status(context)), timeout);
  return JSON.parse((await shop.cli(['status', '--json'])).stdout);
}
const problem = (whole: Loose, key: string) => whole.problems.find((one: Loose) => one.key.startsWith(key));
const step = (whole: Loose, name: string) => whole.steps.find((one: Loose) => one.name === name);

test.concurrent('a backlog shows its size, age and end, and is alerted only from overdueAlert on', async (t) => {
  const alerts = await startAlertSink(t);
  const config = { limits: { ordersPerSecond: 5 }, scan: {}, alerts: alerts.config };
  const shop = await startShop(t, { config });
  await shop.addOrders(3000, { dueIn: -60_000 });
  const worker = await shop.worker();

  const young = await statusWhen(shop, ({ backlog }) => backlog?.endsAt);
  expect(young).toMatchObject({ healthy: false, problems: [{ key: 'backlog' }] });
  expect(young.backlog.count).toBeGreaterThan(2800);
  expect(young.problems[0].detail).toMatch(/holds 2,\d{3} orders\. At this rate it ends in \d+[mh]/);
  expect(alerts.all()).toEqual([]);

  await worker.stop();
  await shop.worker({ overdueAlert: '30s' });
  const alert = await until('the alert', () => alerts.raised('overdue')[0]);
  expect(alert.orders).toBeGreaterThan(2800);
});

test.concurrent('a burst that is too large to hold is counted whole', async (t) => {
  const shop = await startShop(t, { config: { limits: { ordersPerSecond: 5 }, overdueAlert: '2s', steps: [] } });
  await shop.addOrders(25_000, { dueIn: 6000, lines: [] });
  await shop.worker();

  const whole = await statusWhen(shop, (one) => problem(one, 'overdue'));

  expect(whole.scan.overdue).toBeGreaterThan(24_500);
  expect(whole.backlog.count).toBeGreaterThan(24_500);
});

test.concurrent.for([
  ['payment', 500, 'HTTP 500'],
  ['payment', 'hang', 'no answer yet'],
  ['tell', 'hang', 'no answer yet'],
  ['cancel', 'hang', 'no answer yet'],
] as const)('%s with the answer %s is named within 20 s', async ([name, reply, reason], t) => {
  const service = await startService(t, () => reply);
  const alerts = await startAlertSink(t);
  const http = { url: service.url, timeout: '2m' };
  const config = {
    payment: { payment: { channels: [{ http }] } },
    tell: { steps: [{ name, http }] },
    cancel: { steps: [], orders: { ...ORDERS, cancel: undefined, cancelVia: http, cancelled: "status = 'CANCELLED'" } },
  }[name];
  const shop = await startShop(t, { config: { ...config, alerts: alerts.config } });
  await shop.worker();
  const ids = await shop.addOrders(3);

  const failing = name === 'cancel' ? 1 : 3;
  const whole = await statusWhen(shop, (one) => step(one, name).failing === failing, 20_000);

  expect(problem(whole, `compensation:${name}`).title).toBe(`${name} is failing: ${reason}`);
  expect(ids).toEqual(expect.arrayContaining(problem(whole, 'compensation').trouble.orderIds));
  expect(step(whole, name)).toMatchObject({ waiting: 3, failing });
  await until('the alert', () => alerts.raised(`compensation:${name}`)[0]);
  service.release();
});

test.concurrent('a late payment stays a problem until a person resolves it', async (t) => {
  const alerts = await startAlertSink(t);
  const shop = await startShop(t, { config: { alerts: alerts.config } });
  const id = await shop.addOrder();
  await shop.worker();
  await shop.cancelled(id);
  await shop.query("UPDATE orders SET status = 'PAID', paid_at = NOW(3)");

  expect(await statusWhen(shop, (one) => problem(one, 'late-payment'))).toMatchObject({
    healthy: false,
    latePayments: 1,
  });
  const list = JSON.parse((await shop.cli(['late-payments', 'list', '--json'])).stdout);
  expect(list).toMatchObject({ items: [{ orderId: id, step: null }], next: null });
  expect(await shop.cli(['late-payments', 'resolve', id, 'kept'])).toMatchObject({ code: 2 });
  expect(await shop.cli(['late-payments', 'resolve', id, 'honoured'])).toMatchObject({ code: 0 });

  await until('the all-clear', () => alerts.cleared('late-payment')[0]);
  await shop.scanned();
  const after = await statusWhen(shop, ({ healthy }) => healthy);
  expect(after.actions).toMatchObject([{ action: 'resolve', detail: `order ${id} as honoured` }]);
  expect(alerts.raised('late-payment')).toHaveLength(1);
});

test.concurrent('a robot that refuses everything is a problem, and doctor tries each robot', async (t) => {
  const robot = await startService(t, () => 403);
  const other = await startAlertSink(t);
  const shop = await startShop(t, {
    config: { alerts: [{ slack: { url: `${robot.url}/a-secret-path` } }, ...other.config] },
  });
  await shop.worker();
  await shop.cli(['pause']);

  const whole = await statusWhen(shop, (one) => problem(one, 'robot'));

  expect(problem(whole, 'robot')).toMatchObject({ title: 'Alerts do not reach alerts[0].slack' });
  const { code, stdout } = await shop.cli(['doctor', '--send-alert']);
  expect(code).toBe(1);
  expect(stdout).toMatch(/FAILED +alerts +alerts\[0\].slack took no alert: HTTP 403[^]*ok +alerts +alerts\[1\].http/);
  expect(other.raised('test')).toHaveLength(1);
  expect(stdout + JSON.stringify(whole)).not.toContain('a-secret-path');
});

test.concurrent('a killed worker is shown, and all that it cancelled is counted', async (t) => {
  const shop = await startShop(t, { config: { limits: { ordersPerSecond: 1000 } } });
  await shop.addOrders(1500);
  const worker = await shop.spawn();
  await shop.cancelledCount(300);
  await worker.stop('SIGKILL');
  await shop.worker();
  await shop.cancelledCount(1500);

  const whole = await statusWhen(shop, (one) => problem(one, 'lost-workers'));

  expect(whole.lostWorkers).toMatchObject([{ pid: worker.child.pid }]);
  expect(whole.lastHour.cancelled).toBe(1500);
  expect(step(whole, 'cancel').successesByAttempt).toEqual({ 1: 1500 });
});

test.concurrent('a paused SQL step says that cancelling has stopped', async (t) => {
  const shop = await startShop(t);
  await shop.worker();
  await shop.cli(['pause', RELEASE_STOCK.name]);

  const whole = await statusWhen(shop, (one) => problem(one, 'paused'));

  expect(step(whole, 'cancel').paused).toMatchObject({ step: RELEASE_STOCK.name });
  expect(problem(whole, 'paused').detail).toContain('Cancelling has stopped');
  expect((await shop.cli(['status'])).stdout).toMatch(/cancel +stopped: release-stock is paused/);
});

test.concurrent("each worker's version and mapping are shown, and a difference that lasts is a problem", async (t) => {
  const shop = await startShop(t);
  await shop.worker();
  await shop.worker({ orders: { ...ORDERS, grace: '1m' } });

  const whole = await statusWhen(shop, ({ workers }) => workers.length === 2);

  expect(whole.workers.map(({ mapping }: Loose) => mapping === whole.mapping).toSorted()).toEqual([false, true]);
  expect(whole.workers[0].version).toBe((await shop.cli(['--version'])).stdout.trim());
  expect(whole).toMatchObject({ healthy: true, notices: [{ key: 'mixed-workers' }] });
  const age = "UPDATE order_timeout_workers SET report = JSON_SET(report, '$.startedAt', 0)";
  const context = await shop.context();
  await until('the problem', async () => (await shop.query(age)) && problem(await status(context), 'mixed-workers'));
});

test.concurrent('orders that wait for backfill are plain to see, and gone when it has run', async (t) => {
  const shop = await startShop(t, { config: { scan: {} } });
  await shop.addOrders(4, { dueIn: -86_400_000 });
  await shop.worker();

  const whole = await statusWhen(shop, ({ notices }) => notices[0]);
  expect(whole.notices).toMatchObject([{ key: 'before-adoption', orders: 4, command: 'order-timeout backfill' }]);
  await shop.cli(['backfill', '--yes']);

  expect(await statusWhen(shop, () => true)).toMatchObject({ notices: [], scan: { beforeAdoption: 0 } });
});

test.concurrent('the letter of an SQL step names its row, and its order shows until the shop closes it', async (t) => {
  const shop = await startShop(t);
  const id = await shop.addOrder({ lines: [[7, 2]] });
  await shop.query('UPDATE skus SET stock = 2147483647 WHERE id = 7');
  await shop.worker();

  const whole = await statusWhen(shop, (one) => problem(one, 'dead-letters'));
  expect(problem(whole, 'dead-letters').detail).toContain('still unpaid, and holds its stock');
  expect(whole.deadLetters.causes[0].error).toMatch(/^skus 7, amount 2: /);
  const [mistyped, removed] = await Promise.all([
    shop.cli(['dead-letters', 'list', '--step', 'release']),
    shop.cli(['dead-letters', 'list', '--step', 'release-stock'], { steps: [] }),
  ]);
  expect(mistyped).toMatchObject({ code: 2, stderr: expect.stringContaining('There is no step "release"') });
  expect(removed).toMatchObject({ code: 0, stdout: expect.stringContaining('skus 7') });
  expect((await shop.cli(['dead-letters', 'ignore', '--all'])).stdout).toContain('Left unpaid');

  const ignored = await statusWhen(shop, ({ notices }) => notices[0]);
  expect(ignored.notices).toMatchObject([{ key: 'ignored', trouble: { orderIds: [id] } }]);
  expect(ignored.actions).toMatchObject([{ action: 'ignore', detail: `order ${id} at release-stock` }]);
  await shop.query("UPDATE orders SET status = 'CLOSED'");
  expect(await statusWhen(shop, ({ notices }) => notices.length === 0)).toMatchObject({ healthy: true });
});

test.concurrent('a follow-up that cannot keep up is a problem', async (t) => {
  const service = await startService(t, () => sleep(200, 200));
  const shop = await startShop(t, {
    config: { steps: [{ name: 'slow', http: { url: service.url } }], limits: { calls: 1 }, overdueAlert: '2s' },
  });
  await shop.addOrders(200);
  await shop.worker();

  const whole = await statusWhen(shop, (one) => problem(one, 'behind'));

  expect(problem(whole, 'behind:slow').orders).toBeGreaterThan(100);
});
