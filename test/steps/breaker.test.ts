import { expect, test } from 'vitest';
import { replay } from '../../src/ops/dead-letters.ts';
import { pause } from '../../src/ops/pause.ts';
import { status } from '../../src/ops/status.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

test('when a service refuses 3,000 orders, none is retried, most are spared, and one replay delivers all', async (t) => {
  const service = await startService(t, () => ({ status: 400, body: 'unknown field sku_id' }));
  const alerts = await startAlertSink(t);
  const shop = await startShop(t, {
    config: { steps: [RELEASE_STOCK, { name: 'stock-service', http: { url: service.url } }], alerts: alerts.config },
  });
  await shop.addOrders(3000);
  await shop.worker();
  await shop.worker();

  await shop.cancelledCount(3000);
  const paused = await until('the pause', () => alerts.raised('paused:stock-service')[0]);
  await until('the pile', () => alerts.raised('many-letters:stock-service')[0]);
  expect(paused.detail).toMatch(/HTTP 400$/);
  expect(service.calls.length).toBeLessThan(700);
  expect(new Set(service.calls.map(({ orderId }) => orderId)).size).toBe(service.calls.length);

  service.reply = () => 200;
  await until(
    'the calls in flight to be recorded',
    async () => !(await shop.entries('open')).some((entry) => entry.claimed_by),
  );
  await replay(await shop.context(), {}, 'test');
  await shop.entriesIn('done', 3000);
  await until('every all-clear', () => alerts.cleared('').length === 3);

  expect(service.delivered().size).toBe(3000);
  expect(
    alerts
      .raised('')
      .map(({ key }) => key.split(':')[0])
      .toSorted((a, b) => a.localeCompare(b)),
  ).toEqual(['dead-letters', 'many-letters', 'paused']);
});

test('a dead endpoint gets only probes, which use no attempts, and everything arrives when it is back', async (t) => {
  const service = await startService(t, () => 503);
  const shop = await startShop(t, { config: { steps: [RELEASE_STOCK, { name: 'tell', http: { url: service.url } }] } });
  await shop.addOrders(5000);
  await shop.worker();
  await shop.cancelledCount(5000);
  const pausedAt = await until('the pause', () =>
    shop.value("SELECT paused_at FROM order_timeout_pauses WHERE paused_by = 'breaker'"),
  );

  await until('two probes', () => service.calls.filter(({ at }) => at > pausedAt + 1500).length >= 2);
  expect(service.calls.length).toBeLessThan(200);
  expect(await shop.value('SELECT SUM(attempts) + 0e0 FROM order_timeout_journal')).toBeLessThanOrEqual(
    service.calls.length - 2,
  );
  service.reply = () => 200;

  await shop.entriesIn('done', 5000);
  expect(service.delivered().size).toBe(5000);
});

test('a few bad orders never open the breaker; they go to compensation with one warning', async (t) => {
  const service = await startService(t, ({ orderId }) => (Number(orderId) <= 20 ? 503 : 200));
  const alerts = await startAlertSink(t);
  const steps = [
    { name: 'tell', http: { url: service.url }, retry: { fast: ['10ms', '10ms', '10ms', '10ms'], slow: ['1h'] } },
  ];
  const shop = await startShop(t, { config: { steps, alerts: alerts.config } });
  await shop.addOrders(25);
  await shop.worker();

  await shop.entriesIn('compensating', 20);
  await until('the warning', () => alerts.raised('compensation:tell')[0]);
  service.reply = () => 200;
  await shop.query("UPDATE order_timeout_journal SET due_at = created_at WHERE state = 'compensating'");
  await until('the all-clear', () => alerts.cleared('compensation:tell')[0]);

  expect(alerts.raised('')).toMatchObject([{ level: 'warning', text: expect.stringContaining('HTTP 503') }]);
  const context = await shop.context();
  await expect
    .poll(async () => (await status(context)).steps.at(-1), { timeout: 10_000 })
    .toMatchObject({ paused: null, successesByAttempt: { 1: 5, 6: 20 } });
});

test('an SQL step that fails for every order pauses cancelling, which resumes by itself', async (t) => {
  const steps = [RELEASE_STOCK, { name: 'log', sql: 'INSERT INTO audit VALUES (:id)' }];
  const shop = await startShop(t, { config: { steps, deadLetters: { alertAt: 2, pauseAt: 5 } } });
  await shop.query('CREATE TABLE audit (order_id BIGINT, CONSTRAINT never CHECK (order_id < 0))');
  await shop.addOrders(5);
  await shop.worker();
  await until('the pause', () =>
    shop.value("SELECT 1 FROM order_timeout_pauses WHERE step = 'log' AND paused_by = 'breaker'"),
  );

  await shop.query('ALTER TABLE audit DROP CONSTRAINT never');
  await shop.addOrders(30);

  await shop.cancelledCount(30);
  expect(await shop.entries('dead')).toHaveLength(5);
  expect(await shop.faults()).toEqual([]);
});

test('a bad order that is the first to probe does not keep the breaker open', async (t) => {
  const service = await startService(t, ({ orderId }) => (orderId === '1' ? 500 : 200));
  const shop = await startShop(t, { config: { steps: [{ name: 'tell', http: { url: service.url } }] } });
  const worker = await shop.worker();
  await pause(await shop.context(), 'tell', 'test');
  await worker.check([await shop.addOrder()]);
  await worker.check(await shop.addOrders(3));

  await shop.query("UPDATE order_timeout_pauses SET paused_by = 'breaker'");

  await shop.entriesIn('done', 3);
  expect(service.calls[0].orderId).toBe('1');
});
