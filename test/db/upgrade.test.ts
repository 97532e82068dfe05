import { readFileSync } from 'node:fs';
import { expect, type TestContext, test } from 'vitest';
import { replay } from '../../src/ops/dead-letters.ts';
import { approveLatePayment, listLatePayments } from '../../src/ops/late-payments.ts';
import { status } from '../../src/ops/status.ts';
import { OWN_TABLES, restrictedUser } from '../support/accounts.ts';
import { startService } from '../support/service.ts';
import { RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

async function startFormat(t: TestContext, format: number) {
  const shop = await startShop(t, { config: { retention: '3650d' } });
  await shop.query('DROP TABLE orders, order_lines, skus');
  await shop.query(readFileSync(new URL(`format-${format}.sql`, import.meta.url), 'utf8'));
  return shop;
}

test('a burst that format 1 left halfway is finished, under the same idempotency keys', async (t) => {
  const shop = await startFormat(t, 1);
  const service = await startService(t, () => ({ body: { state: 'closed' } }));
  const before = await shop.query('SELECT * FROM calls');
  await shop.worker({
    steps: [RELEASE_STOCK, ...['first', 'second'].map((name) => ({ name, http: { url: `${service.url}/${name}` } }))],
    payment: { channels: [{ when: "kind = 'card'", http: { url: `${service.url}/channel` } }] },
  });

  await shop.entriesIn('done', 23);
  await replay(await shop.context(), {}, 'test');
  await shop.entriesIn('done', 24);

  expect(await shop.count('CANCELLED')).toBe(24);
  expect(await shop.faults()).toEqual([]);
  const keysSince = ({ order_id, step }) =>
    service
      .callsFor(String(order_id))
      .flatMap(({ url, headers }) => (url === `/${step}` ? [headers['webhook-id']] : []));
  const unfinished = before.filter(({ status }) => status !== 200);
  expect(unfinished.length).toBeGreaterThan(3);
  expect(unfinished.map(keysSince)).toEqual(unfinished.map((call) => [call.idempotency_key]));
  const done = before.filter(({ order_id }) => order_id === 1);
  expect(done.map(keysSince)).toEqual([[], []]);
});

test('the late payments, letters, brake and follow-ups that format 2 left are finished, under the same keys', async (t) => {
  const shop = await startFormat(t, 2);
  const service = await startService(t);
  const step = (name: string) => ({ name, http: { url: `${service.url}/${name}` } });
  Object.assign(shop.config, { steps: [RELEASE_STOCK, step('tell')], onLatePayment: [step('refund')] });
  await shop.query("UPDATE order_timeout_journal SET due_at = 0 WHERE state = 'compensating'");
  await shop.worker();
  const context = await shop.context();

  // Only the order that still reads as cancelled is refunded unasked.
  await shop.entriesIn('dead', 3);
  await until('its refund', () => service.callsFor('6')[0]);
  expect((await status(context)).problems.map(({ detail }) => detail).join()).toContain('Timeout keys end');
  const waiting = (await listLatePayments(context)).items.filter(({ approvable }) => approvable);
  expect(waiting.map(({ orderId }) => orderId).toSorted((a, b) => a.localeCompare(b))).toEqual(['4', '5']);
  expect(await shop.status('16')).toBe('UNPAID');

  await replay(context, {}, 'test');
  await replay(context, { orderId: '5' }, 'test');
  await approveLatePayment(context, '4', 'test');
  await shop.scanned();
  await shop.addOrder({ id: '17', dueIn: 3_600_000 });

  await shop.entriesIn('done', 19);
  const unfinished = await shop.query('SELECT * FROM calls WHERE status <> 200');
  expect(unfinished).toHaveLength(4);
  expect(unfinished.map(({ order_id }) => service.callsFor(String(order_id)))).toMatchObject(
    unfinished.map((call) => [{ url: `/${call.step}`, headers: { 'webhook-id': call.idempotency_key } }]),
  );
  expect(service.callsFor('5')).toHaveLength(1);
});

test('the grant that the upgrade needs is missed at the start, and doctor prints it', async (t) => {
  const shop = await startFormat(t, 1);
  const own = OWN_TABLES.map((table) => [table, 'SELECT, INSERT, UPDATE, DELETE, CREATE']);
  const grants = {
    orders: 'SELECT, UPDATE',
    order_lines: 'SELECT',
    skus: 'SELECT, UPDATE',
    ...Object.fromEntries(own),
  };
  const database = await restrictedUser(shop, grants);

  await expect(shop.firstWorker({ database })).rejects.toThrow(/ALTER command denied.*doctor/);
  await shop.query((await shop.cli(['doctor'], { database })).stdout.match(/^GRANT .*/gm).join(''));
  await shop.worker({ database });

  await until('a cancellation', () => shop.value('SELECT COUNT(record) FROM order_timeout_journal'));
});
