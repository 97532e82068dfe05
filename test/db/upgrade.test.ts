import { readFileSync } from 'node:fs';
import { expect, type TestContext, test } from 'vitest';
import { replay } from '../../src/ops/dead-letters.ts';
import { OWN_TABLES, restrictedUser } from '../support/accounts.ts';
import { startService } from '../support/service.ts';
import { RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

async function startFormat1(t: TestContext) {
  const shop = await startShop(t, { config: { retention: '3650d' } });
  await shop.query('DROP TABLE orders, order_lines, skus');
  await shop.query(readFileSync(new URL('format-1.sql', import.meta.url), 'utf8'));
  return shop;
}

test('a burst that format 1 left halfway is finished, under the same idempotency keys', async (t) => {
  const shop = await startFormat1(t);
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

test('the grant that the upgrade needs is missed at the start, and doctor prints it', async (t) => {
  const shop = await startFormat1(t);
  const own = OWN_TABLES.map((table) => [table, 'SELECT, INSERT, UPDATE, DELETE, CREATE']);
  const grants = {
    orders: 'SELECT, UPDATE',
    order_lines: 'SELECT',
    skus: 'SELECT, UPDATE',
    ...Object.fromEntries(own),
  };
  const database = await restrictedUser(shop, grants);

  await expect(shop.worker({ database })).rejects.toThrow(/ALTER command denied.*doctor/);
  await shop.query((await shop.cli(['doctor'], { database })).stdout.match(/^GRANT .*/gm).join(''));
  await shop.worker({ database });

  await until('a cancellation', () => shop.value('SELECT COUNT(record) FROM order_timeout_journal'));
});
