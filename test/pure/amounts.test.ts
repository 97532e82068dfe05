import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatAmount, parseAmount, sumByKey } from '../../src/steps/amounts.ts';

const thousandths = (count: number) => (count / 1000).toFixed(3);

test('sums are exact, target by target', () => {
  const line = fc.record({ target: fc.constantFrom('a', 'b'), count: fc.integer() });
  fc.assert(
    fc.property(fc.array(line), (lines) => {
      const sums = sumByKey(
        lines.map(({ target, count }) => ({ key: target, amount: parseAmount(thousandths(count)) })),
      );

      expect(sums.map(({ key }) => key)).toEqual([...new Set(lines.map(({ target }) => target))]);
      for (const { key: target, amount: sum } of sums) {
        const total = lines.filter((other) => other.target === target).reduce((all, { count }) => all + count, 0);
        expect(formatAmount(sum)).toBe(String(total / 1000));
      }
    }),
    { seed: 4, numRuns: 300 },
  );
});

test('the widest DECIMAL keeps every digit', () => {
  fc.assert(
    fc.property(
      fc.stringMatching(/^-?[1-9]\d{0,34}\.\d{0,29}[1-9]$/, { size: 'max' }),
      (text) => formatAmount(parseAmount(text)) === text,
    ),
    { seed: 4, numRuns: 300 },
  );
});

test.for(['', 'two', '1,5', '1 + 1', '0x10', Number.NaN, null])('%j is no amount', (value) => {
  expect(() => parseAmount(value)).toThrow('is not a number');
});
