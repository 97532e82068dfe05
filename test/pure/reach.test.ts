import { expect, test } from 'vitest';
import { Reach } from '../../src/schedule/reach.ts';

const [NOW, HOUR] = [1e12, 3_600_000];

test('passes read further back the more seldom they come, and all the way once an hour', () => {
  const reach = new Reach(1000);
  expect(reach.next(NOW)).toBe(0);
  reach.restart(NOW);

  const windows = Array.from({ length: 8 }, () => (NOW - reach.next(NOW)) / 1000);

  expect(windows).toEqual([1, 2, 1, 4, 1, 2, 1, 8]);
  expect(reach.next(NOW + HOUR)).toBe(0);
});
