import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { keyTypeOf } from '../../src/db/key-type.ts';
import { select } from '../../src/db/query.ts';
import { identifier, textLiteral } from '../../src/lib/sql/literals.ts';
import { startTable } from './table.ts';

const SEEDED = { seed: 4, numRuns: 100 };
const typeOf = (type: string, scale = 0) =>
  keyTypeOf({ name: 'id', type, scale, charset: null, collation: null, autoUpdates: false });
const awkward = fc.oneof(
  fc.string({ unit: fc.constantFrom(...'\'"`\\?:%_ \0\n\x1aa1-#;$'.split('')), minLength: 1 }),
  fc.string({ unit: 'binary', minLength: 1 }),
);

test.for(['12abc', '012', '1e1', '1.0', '+1', '-0', ' 1', '1\n', '0x1', '１', ''])('%j is no integer id', (text) => {
  expect(typeOf('bigint')?.parse(text)).toBeUndefined();
  expect(typeOf('bigint')?.list(['7', text])).toBe('7');
});

test.for(['f', 'fg', "00'", '0x00', 'ff\n', ''])('%j is no binary id', (text) => {
  expect(typeOf('binary')?.parse(text)).toBeUndefined();
});

test('an inexact column is no key', () => {
  expect([typeOf('double'), typeOf('decimal', 2), typeOf('datetime')]).toEqual([undefined, undefined, undefined]);
});

test.for([
  { id: 'BIGINT UNSIGNED', keys: fc.bigInt(2n ** 64n - 40n, 2n ** 64n - 1n).map(String) },
  { id: 'BIGINT', keys: fc.bigInt(-(2n ** 53n) - 20n, -(2n ** 53n) + 20n).map(String) },
  { id: 'INT(8) ZEROFILL', keys: fc.nat(200).map(String) },
  { id: 'DECIMAL(30)', keys: fc.bigInt(10n ** 29n, 10n ** 29n + 40n).map(String) },
  {
    id: 'VARBINARY(4)',
    keys: fc.uint8Array({ minLength: 1, maxLength: 4 }).map((bytes) => Buffer.from(bytes).toString('hex')),
  },
  { id: 'VARCHAR(32) COLLATE utf8mb4_bin', keys: awkward.filter((key) => !key.endsWith(' ')) },
])('the server returns exactly the $id ids that were asked for', async ({ id, keys }, t) => {
  const table = await startTable(t, { id });
  const stored = [...new Set(fc.sample(keys, SEEDED))];
  await table.insert(stored.map((key) => [id.includes('BINARY') ? Buffer.from(key, 'hex') : key, null]));
  const { orders, journal } = await table.open();

  await fc.assert(
    fc.asyncProperty(fc.subarray(stored, { maxLength: 5 }), async (asked) => {
      expect([...(await orders.read(journal.db, asked)).keys()].toSorted()).toEqual(asked.toSorted());
    }),
    { ...SEEDED, numRuns: 40 },
  );
});

test.for(['', 'NO_BACKSLASH_ESCAPES', 'ANSI'])(
  'any text is itself as a literal, under sql_mode %j',
  async (mode, t) => {
    const { db } = (await (await startTable(t)).open()).journal;
    const texts = fc.sample(awkward, SEEDED);

    const [row] = await db.transaction(async (trx) => {
      await trx.raw(`SET sql_mode = '${mode}'`);
      return select<object>(
        trx,
        `SELECT ${texts.map((text, index) => `${textLiteral(text)} AS ${identifier(`a\`${index}`)}`).join()}`,
      );
    });

    expect(Object.values(row ?? {})).toEqual(texts);
  },
);
