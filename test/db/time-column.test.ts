import { expect, test, vi } from 'vitest';
import { startTable } from './table.ts';

const NOON = Date.parse('2026-01-15T12:00:00Z');
const ZERO_DATE = '0000-00-00 00:00:00';
const NO_DATES = [ZERO_DATE, '1970-01-01 00:00:00', '1970-01-01 08:00:00', '0001-01-01 00:00:00'];

test.for([
  { time: 'DATETIME', orders: { timezone: 'server' }, value: '2026-01-15 12:00:00', none: NO_DATES },
  { time: 'DATETIME', orders: { timezone: '+08:00' }, value: '2026-01-15 20:00:00', none: NO_DATES },
  { time: 'DATETIME', orders: { timezone: '-03:30' }, value: '2026-01-15 08:30:00', none: NO_DATES },
  { time: 'DATETIME(6)', orders: { timezone: 'Asia/Kathmandu' }, value: '2026-01-15 17:44:59.999001', none: NO_DATES },
  { time: 'DATETIME(6)', orders: { timezone: 'server' }, value: '2026-01-15 11:59:59.999001', none: NO_DATES },
  { time: 'TIMESTAMP', orders: { timezone: undefined }, value: '2026-01-15 12:00:00', none: [ZERO_DATE] },
  {
    time: 'TIMESTAMP(6)',
    orders: { timezone: 'Asia/Shanghai' },
    value: '2026-01-15 11:59:59.999001',
    none: [ZERO_DATE],
  },
  { time: 'INT UNSIGNED', orders: { timezone: undefined }, value: NOON / 1000, none: [0] },
  { time: 'BIGINT', orders: { timeUnit: 'milliseconds' }, value: NOON, none: [0, -1] },
])(
  '$time with $orders is read to the millisecond, and an empty one is no deadline',
  async ({ value, none, ...form }, t) => {
    const table = await startTable(t, form);
    const empty = [null, ...none].map((at, index): [number, unknown] => [index + 2, at]);
    await table.insert([[1, value], ...empty]);
    const shop = await table.open();

    expect(await shop.deadline(1)).toBe(NOON);
    expect(await shop.due(NOON)).toEqual(['1']);
    expect(await shop.due(0, NOON - 1)).toEqual([]);
    expect(await shop.due(NOON + 1, NOON + 86_400_000)).toEqual([]);
    for (const [id] of empty) expect(await shop.deadline(id)).toBeNull();
    expect(await shop.unpaidOrders.count(await shop.range(0, NOON))).toBe(1);
  },
);

test('noon in Berlin is 11:00 UTC in January and 10:00 in July, on a server without zone tables', async (t) => {
  const table = await startTable(t, { orders: { timezone: 'Europe/Berlin' } });
  await table.insert([
    [1, '2026-01-15 12:00:00'],
    [2, '2026-07-15 12:00:00'],
  ]);
  const shop = await table.open();

  expect(await table.value("SELECT CONVERT_TZ(NOW(), 'Europe/Berlin', '+00:00')")).toBeNull();
  expect(await shop.due(Date.parse('2026-01-15T11:00:00Z'))).toEqual(['1']);
  expect(await shop.due(Date.parse('2026-07-15T10:00:00Z'))).toEqual(['2']);
});

test('a worker in Brisbane reads a UTC column as UTC', async (t) => {
  vi.stubEnv('TZ', 'Australia/Brisbane');
  t.onTestFinished(() => void vi.unstubAllEnvs());
  const table = await startTable(t, { orders: { timeout: '60m' } });
  await table.query(
    'INSERT INTO orders (id, at) VALUES (1, UTC_TIMESTAMP() - INTERVAL 1 MINUTE), (61, UTC_TIMESTAMP() - INTERVAL 61 MINUTE)',
  );

  await (await table.worker()).check([1, 61]);

  expect(new Date().getTimezoneOffset()).toBe(-600);
  await expect.poll(table.cancelled, { timeout: 20_000 }).toEqual(['61']);
});

test.for([
  ['DATETIME', undefined, /orders\.timezone is missing, and at is a DATETIME/],
  ['DATE', 'UTC', /orders\.deadline is "at", a date\. Name a DATETIME/],
  ['VARCHAR(20)', 'UTC', /orders\.deadline is "at", a varchar\. Name a DATETIME/],
] as const)('a %s in the zone %s is refused, with the fix', async ([time, timezone, message], t) => {
  const table = await startTable(t, { time, orders: { timezone } });

  await expect(table.open()).rejects.toThrow(message);
});
