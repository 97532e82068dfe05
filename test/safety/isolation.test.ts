/** One bad row, channel, module or message stops nothing else. */
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAlertSink, startService } from '../support/service.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

test('a predicate that fails on one row spares the others, and the alert names the row', async (t) => {
  const alerts = await startAlertSink(t);
  const unpaid = "(SELECT status FROM order_lines WHERE order_id = orders.id) = 'UNPAID'";
  const shop = await startShop(t, { config: { orders: { ...ORDERS, unpaid }, alerts: alerts.config } });
  await shop.addOrders(50, (index) => ({ lines: (index === 16 ? [1, 2] : [1]).map((sku) => [sku, 1]) }));
  await shop.pay('17');

  await shop.worker();

  await shop.cancelledCount(49);
  expect((await until('the alert', () => alerts.raised('outage')[0])).detail).toContain('only on them: 17 (');
  await shop.query('DELETE FROM order_lines WHERE sku_id = 2');
  await until('the all-clear', () => alerts.cleared('outage')[0]);
});

test.for([
  ['hangs', 'hang'],
  ['has opened its breaker', 503],
] as const)('a channel that %s holds up no order of another', async ([, reply], t) => {
  const [sick, well] = [
    await startService(t, () => reply),
    await startService(t, () => ({ body: { state: 'closed' } })),
  ];
  const channels = [
    { when: "kind = 'sick'", http: { url: sick.url, timeout: '50s' } },
    { when: "kind = 'well'", http: { url: well.url } },
  ];
  const shop = await startShop(t, { config: { payment: { channels } } });
  await shop.addOrders(100, { kind: 'sick' });
  await shop.worker();
  const breakers = () => shop.value('SELECT COUNT(paused_by) FROM order_timeout_pauses');
  await until('the trouble', () => (reply === 'hang' ? sick.calls.length >= 32 : breakers()));

  await shop.addOrders(6, (index) => (index % 2 ? { kind: 'well' } : {}));

  await shop.cancelledCount(6);
  expect(await breakers()).toBe(reply === 'hang' ? 0 : 1);
  sick.release();
});

test("a run module's stray rejection is logged and alerted, and work goes on", async (t) => {
  const alerts = await startAlertSink(t);
  const shop = await startShop(t, { config: { alerts: alerts.config } });
  await writeFile(
    join(shop.dir, 'step.mjs'),
    "export default () => { Promise.reject(new Error('for 13800138000')); };",
  );
  const worker = await shop.spawn({ steps: [{ name: 'custom', run: './step.mjs' }] });

  for (const count of [1, 2]) await shop.addOrder().then(() => shop.entriesIn('done', count));

  expect((await until('the alert', () => alerts.raised('stray-error')[0])).detail).toContain('step.mjs');
  expect(worker.output).toContain('an error was not handled');
  expect(worker.output).not.toContain('13800138000');
});

test('an index that is renamed is looked up again', async (t) => {
  const steps = [{ name: 'stock', restore: { ...RELEASE_STOCK.restore, key: 'code' } }];
  const shop = await startShop(t, { config: { orders: { ...ORDERS, id: 'number' }, steps } });
  await shop.query(`ALTER TABLE orders ADD number BIGINT AS (id) STORED, ADD UNIQUE old (number);
    ALTER TABLE skus ADD code INT AS (id) STORED, ADD UNIQUE old (code)`);
  await shop.worker();

  await shop.query('ALTER TABLE orders RENAME INDEX old TO fresh; ALTER TABLE skus RENAME INDEX old TO fresh');

  await shop.cancelled(await shop.addOrder());
  expect(await shop.faults()).toEqual([]);
});

test('items past the limit are a dead letter of that order alone, which is cancelled all the same', async (t) => {
  const hook = await startService(t);
  const items = "SELECT order_id, REPEAT('x', quantity) AS text FROM order_lines WHERE order_id IN (:ids)";
  const shop = await startShop(t, { config: { steps: [{ name: 'tell', http: { url: hook.url, items } }] } });
  await shop.addOrders(4, (index) => ({ lines: Array.from({ length: [1, 80, 15, 1][index] }, () => [1, 100_000]) }));

  await shop.worker();

  const tooLarge = { error: expect.stringContaining('over 1 MB') };
  expect(await shop.entriesIn('dead', 2)).toMatchObject([tooLarge, tooLarge]);
  await shop.entriesIn('done', 2);
  expect([hook.delivered(), await shop.count('CANCELLED')]).toEqual([new Set(['1', '4']), 4]);
});

test('an alert that a robot refuses for its words holds back no other', async (t) => {
  const robot = await startService(t, ({ raw }) => ({ body: { errcode: raw.includes('forbidden') ? 430101 : 0 } }));
  const run = () => Promise.reject(Object.assign(new Error('no'), { permanent: true }));
  const config = { steps: [{ name: 'forbidden', run }], alerts: [{ dingtalk: { url: robot.url } }] };
  const shop = await startShop(t, { config });
  await shop.addOrder();
  await shop.worker();
  await until('the refusal', () => robot.calls[0]);

  await shop.cli(['pause'], { steps: [] });

  const taken = () => robot.calls.map(({ raw }) => raw).filter((raw) => !raw.includes('forbidden'));
  await until('the next alert', () => taken().some((raw) => raw.includes('Everything is paused')));
  expect(taken()[0]).toContain('An alert that was refused');
});
