import { expect, test } from 'vitest';
import { ScanBudget } from '../../src/schedule/scan-budget.ts';

test.for([
  ['a slow table is read seldom from the second time on', [500, 500, 500], [0, 20_000, 20_000]],
  ['ordinary ups and downs count in full', [500, 400, 600], [0, 16_000, 24_000]],
  ['one stall changes little', [5, 5, 3000, 5], [0, 200, 300, 200]],
  ['a table that has grown slow is spared', [5, 3000, 3000], [0, 300, 120_000]],
  ['a new index counts at once', [500, 500, 5], [0, 20_000, 200]],
] as const)('%s', ([, costs, periods]) => {
  const budget = new ScanBudget();

  const found = costs.map((cost) => {
    budget.spend(cost);
    return budget.period;
  });

  expect(found).toEqual(periods);
});
