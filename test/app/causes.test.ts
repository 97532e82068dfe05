/** The verdict names a cause once, and the table of steps and the alerts agree with it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { gauges } from '../../src/app/console/gauges.ts';
import { readFacts } from '../../src/observe/facts.ts';
import { pause, resume } from '../../src/ops/pause.ts';
import { type Status, status } from '../../src/ops/status.ts';
import { through } from '../support/console.ts';
import { startProxy } from '../support/proxy.ts';
import type { Loose } from '../support/sandbox.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { ORDERS, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

type Shop = Awaited<ReturnType<typeof startShop>>;

async function statusWhen(shop: Shop, wanted: (whole: Status) => unknown): Promise<Status> {
  const context = await shop.context();
  return until('the status', () => status(context).then((whole) => Boolean(wanted(whole)) && whole));
}
const kinds = ({ problems }: Status) => problems.map(({ trouble }) => trouble.kind).join();
const step = (whole: Status, name: string) => whole.steps.find((one) => one.name === name);
const LATE = { dueIn: -60_000 };
const retry = { fast: ['10ms'], slow: ['20m'] };

test.concurrent('a step that fails, is paused and works again is one alert, and retry sends what waits', async (t) => {
  const service = await startService(t, () => 503);
  const alerts = await startAlertSink(t);
  const steps = [{ name: 'tell', http: { url: service.url }, retry }];
  const shop = await startShop(t, { config: { steps, alerts: alerts.config } });
  const context = await shop.context();
  await shop.addOrders(3);
  await shop.worker();
  await until('the alert', () => alerts.raised('compensation:tell')[0]);

  await pause(context, 'tell', 'test');
  expect(kinds(await status(context))).toBe('paused');
  await until('the pause', () => alerts.raised('paused')[0]);
  await resume(context, 'tell', 'test');
  expect(kinds(await status(context))).toBe('failing');

  service.reply = () => 200;
  await shop.addOrders(10);
  const mended = await statusWhen(shop, (whole) => kinds(whole) === 'recovered');
  expect(mended.problems).toMatchObject([
    { title: 'tell works again, and 3 orders wait for a retry', command: 'order-timeout retry tell' },
  ]);
  expect(alerts.cleared('compensation')).toEqual([]);
  const metrics = await gauges(context.config, undefined, await readFacts(context.journal, context.config)).metrics();
  expect(metrics).toContain('order_timeout_failing_orders{step="tell"} 0');

  expect((await shop.cli(['retry', 'tell'])).stdout).toContain('3 orders due at tell');
  await until('the all-clear', () => alerts.cleared('compensation:tell')[0]);
  expect(service.delivered().size).toBe(13);
  expect(alerts.raised('compensation')).toHaveLength(1);
  expect(await shop.cli(['retry', 'tel'])).toMatchObject({ code: 2, stderr: expect.stringContaining('cancel, tell') });
});

test.concurrent('a backlog behind a lock names the row, and the table of steps has the same count', async (t) => {
  const shop = await startShop(t);
  await shop.addOrders(290, { ...LATE, lines: [[7, 1]] });
  const commit = await shop.hold('SELECT * FROM skus WHERE id = 7 FOR UPDATE');
  await shop.worker();

  const whole = await statusWhen(shop, ({ problems }) => problems[0]?.detail.includes('locked'));

  expect(whole.problems).toMatchObject([
    { orders: 290, detail: 'The backlog holds 290 orders. The shop holds rows locked that they need: skus 7.' },
  ]);
  expect(step(whole, 'cancel')).toMatchObject({ state: 'behind', waiting: 290 });
  const { stdout } = await shop.cli(['status']);
  expect(stdout).toMatch(/cancel +behind +290/);
  expect(stdout).not.toMatch(/ordersPerSecond|Next: order-timeout status/);
  await commit();
  await statusWhen(shop, ({ healthy }) => healthy);
});

test.concurrent('a backlog behind a slow channel names the channel and limits.calls', async (t) => {
  const channel = await startService(t, () => sleep(500, { body: { state: 'closed' } }));
  const config = { payment: { channels: [{ http: { url: channel.url } }] }, limits: { calls: 2 } };
  const shop = await startShop(t, { config });
  await shop.addOrders(800, LATE);
  await shop.worker();

  const { problems } = await statusWhen(shop, ({ problems: [first] }) => first?.detail.includes('calls'));

  expect(problems).toMatchObject([{ advice: 'Find out why payment.channels[0] is slow, or raise `limits.calls`.' }]);
});

test.concurrent('a cancelVia that never answers is one problem, without a forecast', async (t) => {
  const service = await startService(t, () => 'hang');
  const cancelVia = { url: service.url, timeout: '2m' };
  const orders = { ...ORDERS, cancel: undefined, cancelVia, cancelled: "status = 'CANCELLED'" };
  const shop = await startShop(t, { config: { orders, steps: [] } });
  await shop.addOrders(10, LATE);
  await shop.worker();

  const whole = await statusWhen(shop, (one) => one.backlog && kinds(one).includes('failing'));

  expect(whole.problems).toMatchObject([{ title: 'cancel is failing: no answer yet' }]);
  service.release();
});

test.concurrent('of two channels, the one that fails is named, also when its breaker opens', async (t) => {
  const service = await startService(t, ({ url }) => (url === '/card' ? 503 : { body: { state: 'closed' } }));
  const channels = ['wallet', 'card'].map((kind) => ({
    when: `kind = '${kind}'`,
    http: { url: `${service.url}/${kind}` },
  }));
  const shop = await startShop(t, { config: { payment: { channels }, retry } });
  await shop.addOrders(2, { kind: 'card' });
  await shop.worker();
  const card = "payment.channels[1] (kind = 'card')";

  await shop.cancelled(await shop.addOrder({ kind: 'wallet' }));
  const failing = await statusWhen(shop, (whole) => kinds(whole) === 'failing');
  expect(failing.problems[0]?.title).toBe(`${card} is failing: HTTP 503`);

  await shop.addOrders(60, { ...LATE, kind: 'card' });
  await statusWhen(shop, (whole) => kinds(whole).includes('paused'));
  // Only orders that have not been tried are a backlog, and all of those may have been.
  await shop.addOrders(20, { ...LATE, kind: 'card' });
  await until('all to wait', async () => (await shop.value('SELECT COUNT(*) FROM order_timeout_journal')) === 83);
  const paused = await statusWhen(shop, (whole) => whole.backlog);
  expect(paused.problems).toMatchObject([{ title: `${card} is paused by its breaker`, orders: 82 }]);
  expect(step(paused, 'cancel')?.state).toBe('running');
});

test.concurrent('what shards share is one alert and one problem, whoever holds their leases', async (t) => {
  const service = await startService(t, () => 400);
  const alerts = await startAlertSink(t);
  const numbers = [0, 1, 2, 3, 4, 5, 6, 7];
  const shop = await startShop(t, {
    config: {
      shards: Object.fromEntries(numbers.map((N) => [`s${N}`, { N }])),
      orders: { ...ORDERS, table: 't_${N}' },
      steps: [{ name: 'tell', http: { url: service.url } }],
      alerts: alerts.config,
    },
  });
  await shop.query(numbers.map((N) => `CREATE TABLE t_${N} LIKE orders`).join(';'));
  const proxy = await startProxy(t, Number(new URL(shop.url).port));
  const database = through(shop.url, proxy.port);
  await shop.worker({ database });
  await shop.worker({ database });
  // The first shard speaks for the others, and has no trouble of its own.
  const ailing = numbers.slice(1);
  // In one statement, since on a busy machine real letters could come too far apart for one alert.
  await shop.query(
    `INSERT INTO order_timeout_journal (name, order_id, stamp, kind, state, lane, step, class, reason, found_by, due_at,
       deadline_at, created_at, cancelled_at) VALUES ?`,
    [
      ailing.map((N) => [
        `orders.s${N}`,
        N,
        '',
        'cancellation',
        'dead',
        'tell',
        'tell',
        'permanent',
        'HTTP 400',
        'scan',
        ...Array(4).fill(Date.now()),
      ]),
    ],
  );

  const alert: Loose = await until('the alert', () => alerts.raised('dead-letters')[0]);
  expect(alert).toMatchObject({ name: 'orders', orders: 7, shards: ailing.map((N) => `orders.s${N}`) });
  expect(alert.text).toMatch(/In 7 shards: orders.s1, [^]*Mend the cause/);
  const { stdout } = await shop.cli(['status']);
  expect(stdout.match(/tell has dead letters/g)).toHaveLength(1);
  expect(stdout).toContain('In 7 shards');

  await shop.query("UPDATE order_timeout_journal SET state = 'ignored'");
  await until('the all-clear', () => alerts.cleared('dead-letters')[0]);
  await shop.query(
    "INSERT INTO order_timeout_workers SELECT name, 'killed', seen_at - 20000, report FROM order_timeout_workers WHERE id = (SELECT MIN(id) FROM order_timeout_workers)",
  );
  await until('the lost worker', () => alerts.raised('lost-workers')[0]);
  await until('the outbox', async () => (await shop.value('SELECT COUNT(*) FROM order_timeout_outbox')) === 0);
  await proxy.cut();
  await until('the outage', () => alerts.raised('outage:mysql')[0]);
  await proxy.restore();
  await until('its end', () => alerts.cleared('outage:mysql')[0]);
  expect(alerts.all().map(({ key, level }) => `${key.split(':')[0]} ${level}`)).toEqual([
    'dead-letters critical',
    'dead-letters resolved',
    'lost-workers warning',
    'outage critical',
    'outage resolved',
  ]);
});

test.concurrent('shards that have robots of their own each tell theirs', async (t) => {
  const sinks = [await startService(t), await startService(t)];
  const shop = await startShop(t, {
    config: {
      shards: Object.fromEntries(sinks.map(({ url }, N) => [`s${N}`, { N, HOOK: url }])),
      orders: { ...ORDERS, table: 't_${N}' },
      steps: [{ name: 'tell', http: { url: (await startService(t, () => 400)).url } }],
      alerts: [{ http: { url: '${HOOK}' } }],
    },
  });
  for (const N of [0, 1])
    await shop.query(
      `CREATE TABLE t_${N} LIKE orders; INSERT INTO t_${N} (id, expires_at) VALUES (${N + 1}, UTC_TIMESTAMP())`,
    );
  await shop.worker();

  await until('an alert for each', () => sinks.every(({ calls }) => calls.length > 0));

  expect(sinks.map(({ calls }) => calls[0]?.body.data.name)).toEqual(['orders.s0', 'orders.s1']);
});

test.concurrent('a worker that runs only the first shard does not silence the others', async (t) => {
  const alerts = await startAlertSink(t);
  const shop = await startShop(t, {
    config: {
      shards: { s0: { N: 0 }, s1: { N: 1 } },
      orders: { ...ORDERS, table: 't_${N}' },
      steps: [{ name: 'tell', http: { url: (await startService(t, () => 400)).url } }],
      alerts: alerts.config,
    },
  });
  await shop.query('CREATE TABLE t_0 LIKE orders; CREATE TABLE t_1 LIKE orders');
  await shop.query('INSERT INTO t_1 (id, expires_at) VALUES (1, UTC_TIMESTAMP())');
  await shop.worker({ shards: { s0: { N: 0 } } });
  await shop.worker();

  expect(await until('the alert', () => alerts.raised('dead-letters')[0])).toMatchObject({ shards: ['orders.s1'] });
});
