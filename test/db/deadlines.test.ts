import { expect, type TestContext, test } from 'vitest';
import { backfill } from '../../src/ops/backfill.ts';
import { explain } from '../../src/ops/explain.ts';
import { startAlertSink } from '../support/service.ts';
import { NO_SCAN, utc } from '../support/shop.ts';
import { until } from '../support/until.ts';
import { startTable, type TableOptions } from './table.ts';

const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const PLACED = Date.parse('2026-01-15T12:00:00Z');
const SETTING = { sql: 'SELECT value FROM settings', unit: 'minutes' };

async function startWithSetting(t: TestContext, value: string | null, options: TableOptions = {}) {
  const table = await startTable(t, { orders: { timeout: SETTING }, ...options });
  await table.query('CREATE TABLE settings (value VARCHAR(50)); INSERT INTO settings VALUES (?)', [value]);
  return { ...table, set: (next: string | null) => table.query('UPDATE settings SET value = ?', [next]) };
}

test.for([
  [{ timeout: '15m' }, 15],
  [{ timeout: '15m', grace: '2m' }, 17],
  [{ grace: '2m' }, 2],
] as const)('with %o an order is due %i minutes after its time', async ([orders, minutes], t) => {
  const table = await startTable(t, { orders });
  await table.insert([[1, utc(PLACED)]]);
  const shop = await table.open();

  expect(await shop.deadline(1)).toBe(PLACED + minutes * MINUTE);
  expect(await shop.due(PLACED + minutes * MINUTE)).toEqual(['1']);
  expect(await shop.due(0, PLACED + minutes * MINUTE - 1)).toEqual([]);
});

test('the first rule that matches wins, and no match is never', async (t) => {
  const timeout = [
    { when: "kind = 'flash staff'", after: 'never' },
    { when: "kind LIKE 'flash%' OR kind = 'rush'", after: '5m' },
    { when: 'kind IS NOT NULL', after: SETTING },
  ];
  const table = await startWithSetting(t, '30', { orders: { timeout } });
  await table.insert(['flash staff', 'flash', 'card', undefined].map((kind, id) => [id, utc(PLACED), kind]));
  const shop = await table.open();

  expect(await Promise.all([0, 1, 2, 3].map(shop.deadline))).toEqual([
    null,
    PLACED + 5 * MINUTE,
    PLACED + 30 * MINUTE,
    null,
  ]);
  expect(await shop.due(0, PLACED + 29 * MINUTE)).toEqual(['1']);
  expect(await shop.due(PLACED + 6 * MINUTE, PLACED + DAY)).toEqual(['2']);
});

test('a setting may be a fraction or quoted text, and an empty one is never', async (t) => {
  const table = await startWithSetting(t, null);
  await table.insert([[1, utc(PLACED)]]);
  const shop = await table.open();

  const timeouts = [
    ['30', 1_800_000],
    ['1.1', 66_000],
    ['.5', 30_000],
    [' "2.5" ', 150_000],
    ['0', null],
    ['"0"', null],
    ['0.00', null],
    ['', null],
    ['""', null],
    [null, null],
  ] as const;
  for (const [value, timeout] of timeouts) {
    await table.set(value);
    expect(await shop.deadline(1), String(value)).toBe(timeout && PLACED + timeout);
    expect(await shop.due(0, PLACED + DAY), String(value)).toEqual(timeout ? ['1'] : []);
  }
  await table.query('DELETE FROM settings');
  expect(await shop.deadline(1)).toBeNull();
});

test('a setting that is not one number is named, and never guessed at', async (t) => {
  const table = await startWithSetting(t, null);
  const shop = await table.open();

  for (const value of ['30 min', '1,5', '-5', '1e3', '0x10', 'off', '３０']) {
    await table.set(value);
    await expect(shop.deadline(1)).rejects.toThrow(`orders.timeout[0] returns "${value}". It must return a number`);
  }
  await table.set('sk_live_1234');
  await expect(shop.deadline(1)).rejects.toThrow('orders.timeout[0] returns a text.');
  await table.query("UPDATE settings SET value = '5'; INSERT INTO settings VALUES ('6')");
  await expect(shop.deadline(1)).rejects.toThrow('orders.timeout[0] returns 2 values');
});

test('a setting of 999999999 days stops no scan', async (t) => {
  const orders = { timezone: 'Europe/Berlin', timeout: { ...SETTING, unit: 'days' } };
  const table = await startWithSetting(t, '999999999', { orders });
  await table.insert([[1, utc(PLACED)]]);

  expect(await (await table.open()).due(0, PLACED + DAY)).toEqual([]);
});

test('a running worker follows its setting: longer, spoilt, then shorter', async (t) => {
  const alerts = await startAlertSink(t);
  const table = await startWithSetting(t, '5', { config: { alerts: alerts.config } });
  const worker = await table.worker();

  await table.set('60');
  await table.insert([[1, utc(Date.now() - 10 * MINUTE)]]);
  await worker.check([1]);
  await table.set('soon');
  await until('the alert', () => JSON.stringify(alerts.all()).includes('orders.timeout[0] returns'));
  expect(await table.cancelled()).toEqual([]);

  await table.set('9.5');
  await expect.poll(table.cancelled, { timeout: 20_000 }).toEqual(['1']);
});

test("a bank transfer with 14 days outlives its 15-minute key, and a card order's age is enough", async (t) => {
  const timeout = [{ when: "kind = 'transfer'", after: '14d' }, { after: '15m' }];
  const table = await startTable(t, { orders: { timeout }, config: { scan: NO_SCAN } });
  await table.worker();
  await table.insert(['transfer', 'card'].map((kind, id) => [id, utc(Date.now() - 16 * MINUTE), kind]));

  for (const id of [0, 1]) {
    await table.redis.set(table.prefix + id, 1, 'PX', 1);
    await until('the key to expire', async () => !(await table.redis.exists(table.prefix + id)));
  }

  await expect.poll(table.cancelled, { timeout: 20_000 }).toEqual(['1']);
});

test('an order with the rule `never` survives an event, the scan and a backfill, and explain says why', async (t) => {
  const timeout = [{ when: "kind = 'staff'", after: 'never' }, { after: '15m' }];
  const table = await startTable(t, { orders: { timeout } });
  await table.worker();
  await table.insert(
    [16 * MINUTE, 30 * DAY].flatMap((age, index) => [
      [2 * index, utc(Date.now() - age), 'staff'],
      [2 * index + 1, utc(Date.now() - age), 'web'],
    ]),
  );

  await table.redis.set(`${table.prefix}0`, 1, 'PX', 1);
  await until('the key to expire', async () => !(await table.redis.exists(`${table.prefix}0`)));
  const context = await table.context();
  await backfill(context, { source: 'test', stop: t.signal });

  await expect.poll(table.cancelled, { timeout: 20_000 }).toEqual(['1', '3']);
  expect(await explain(context, '0')).toMatchObject({ verdict: 'no-deadline' });
});
