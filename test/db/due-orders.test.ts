import { expect, test } from 'vitest';
import { scanIndexStatement } from '../../src/db/shop/scan-index.ts';
import { utc } from '../support/shop.ts';
import { startTable } from './table.ts';

const START = Date.parse('2026-01-15T12:00:00Z');
/** More than a page, which ends among orders that share their time. */
const COUNT = 2300;
const timeOf = (index: number) => START + (index % 3) * 1000;

const hexId = (index: number) => `${'ff'.repeat(14)}${index.toString(16).padStart(4, '0')}`;
const FORMS = [
  {
    id: 'BIGINT UNSIGNED',
    idOf: (index: number) => String(2n ** 63n + BigInt(index)),
    time: 'DATETIME(6)',
    at: (ms: number) => `${utc(ms)}123`,
  },
  {
    id: 'VARCHAR(32)',
    idOf: (index: number) => `${index % 2 ? 'a' : 'B'}'\\${index}`,
    time: 'TIMESTAMP(6)',
    at: (ms: number) => `${utc(ms)}123`,
  },
  {
    id: 'VARCHAR(32) CHARSET latin1',
    idOf: (index: number) => `${index % 2 ? 'é' : 'z'}${index}`,
    time: 'INT',
    at: (ms: number) => ms / 1000,
  },
  { id: 'BINARY(16)', idOf: hexId, time: 'BIGINT', at: (ms: number) => ms, orders: { timeUnit: 'milliseconds' } },
  {
    id: 'DECIMAL(30)',
    idOf: (index: number) => String(10n ** 25n + BigInt(index)),
    time: 'DATETIME',
    at: utc,
    orders: { timezone: 'server' },
  },
];

test.for(FORMS)('pages by id and by time hold each order once: $id, $time', async ({ idOf, at, ...form }, t) => {
  const table = await startTable(t, { ...form, indexed: false });
  const ids = Array.from({ length: COUNT }, (_, index) => idOf(index));
  await table.insert(ids.map((id, index) => [idOf === hexId ? Buffer.from(id, 'hex') : id, at(timeOf(index))]));
  const shop = await table.open();
  const range = await shop.range(START, START + 5000);

  expect(await shop.unpaidOrders.usesTimeIndex(range)).toBe(false);
  expect((await shop.due(range.from, range.to)).toSorted()).toEqual(ids.toSorted());

  await table.query(`${scanIndexStatement(shop.orders)} ANALYZE TABLE orders`);

  expect(await shop.unpaidOrders.usesTimeIndex(range)).toBe(true);
  expect((await shop.due(range.from, range.to)).toSorted()).toEqual(ids.toSorted());
});

test.for([
  ["status = 0 AND kind = 'a = b'", '`status`, `kind`, `at`'],
  ['`status` = 0 AND NOT EXISTS (SELECT 1 FROM DUAL WHERE kind = 1)', '`status`, `at`'],
  ["status = 0 OR kind = 'late'", '`at`'],
])('the index for %s is on %s', async ([unpaid, columns], t) => {
  const table = await startTable(t, { orders: { unpaid } });

  expect(scanIndexStatement((await table.open()).orders)).toContain(`(${columns});`);
});

test('a page that ends on an id too long for the journal skips no order after it', async (t) => {
  const table = await startTable(t, { id: 'VARCHAR(300)' });
  const ids = Array.from({ length: 1200 }, (_, index) => String(10_000 + index).padEnd(index === 999 ? 300 : 0, 'x'));
  await table.insert(ids.map((id) => [id, utc(START)]));

  expect(await (await table.open()).due(START)).toEqual(ids);
});
