import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { csvOf } from '../../src/ops/history-sheet.ts';
import type { Loose } from '../support/sandbox.ts';

const CONFIG: Loose = { orders: { fields: ['remark'] }, sqlSteps: [], followUps: [] };

async function rowWith(remark: string) {
  async function* pages(): Loose {
    yield [{ orderId: '1', localTime: '', fields: { remark }, gave: [], missed: [] }];
  }
  let row = '';
  for await (row of csvOf(CONFIG, pages()));
  return row;
}

test.for([
  [' =1+1', "' =1+1"],
  ['\u3000＝1+1', "'\u3000＝1+1"],
  ['a;=1+1', `"a;'=1+1"`],
  ['-12.50', '-12.50'],
  ['a = b, or a-b', '"a = b, or a-b"'],
])('%j is written as %j', async ([remark, cell]) => {
  expect(await rowWith(remark)).toBe(`1,,${cell},\r\n`);
});

test('no cell is a formula, whatever a spreadsheet splits at and trims', async () => {
  const remarks = fc.string({ unit: fc.constantFrom(...' \t\r\n\u00a0\u200b\0;"=+-@a'.split('')) });
  await fc.assert(
    fc.asyncProperty(remarks, async (remark) => {
      const cells = (await rowWith(remark)).split(/[,;\t\r\n]/);
      expect(cells.filter((cell) => /^[^a']*[=+@-]/.test(cell))).toEqual([]);
    }),
    { seed: 1, numRuns: 500 },
  );
});
