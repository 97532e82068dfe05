import { expect, test, vi } from 'vitest';
import { Pace } from '../../src/cancel/pace.ts';
import { Waits } from '../../src/cancel/waits.ts';

/** The size after three seconds of full groups, on a server that takes `msEach` for an order. */
function sizeAfterBurst(t, msEach: number, met: (group: number) => boolean) {
  vi.useFakeTimers();
  t.onTestFinished(() => vi.useRealTimers());
  const pace = new Pace();
  for (let group = 0; group < 60; group++) {
    pace.observe(pace.size, pace.size * msEach, met(group));
    vi.advanceTimersByTime(50);
  }
  return pace;
}

test.for([
  ['beside checkouts', 0.1, (group) => group % 3 === 0, 130],
  ['beside checkouts, with slow steps', 0.15, () => true, 87],
  ['beside checkouts, on a server that is very slow', 5, () => true, 64],
  ['in a quiet shop', 0.1, () => false, 1500],
  ['once a checkout has been met', 0.1, (group) => group === 30, 130],
] as const)('a group is sized by how long it holds its targets: %s', ([, msEach, met, size], t) => {
  expect(sizeAfterBurst(t, msEach, met).size).toBeCloseTo(size, -1);
});

test('the next burst begins with care again', (t) => {
  const pace = sizeAfterBurst(t, 0.1, () => false);
  vi.advanceTimersByTime(6000);

  expect(pace.size).toBe(120);
  pace.observe(120, 1, false);
  expect(pace.size).toBeLessThanOrEqual(200);
});

test('a group waits for one row, then for pairs, and for all only in the direction that its deaths have shown', () => {
  const rows = ['10', '9', '2'].map((key) => ({ table: { id: 'skus' }, key }));
  const waits = new Waits();
  const chosen = Array.from({ length: 30 }, (_, attempt) => {
    const keys = waits.choose(rows).map(({ key }) => key);
    waits.observe(attempt === 12 ? 'died' : 'missed');
    return keys.join();
  });

  expect(chosen.slice(0, 3)).toEqual(['2', '9', '10']);
  expect(chosen.slice(12, 16)).toEqual(['2,9', '10,9', '10,2', '9,2']);
  expect(chosen.at(-1)).toBe('10,9,2');
  expect(waits.choose(rows, performance.now() + 60_000)).toHaveLength(1);
});

test('a direction that no death has shown is trusted only after 48 tries with pairs', () => {
  const rows = ['1', '2', '3'].map((key) => ({ table: { id: 'skus' }, key }));
  const waits = new Waits();
  const counts = Array.from({ length: 60 }, () => {
    const { length } = waits.choose(rows);
    waits.observe('missed');
    return length;
  });

  expect(counts.filter((count) => count === 2)).toHaveLength(48);
  expect(counts.at(-1)).toBe(3);
});

test('where groups die in both directions, none ever waits for more than two rows', () => {
  const rows = ['1', '2', '3', '4'].map((key) => ({ table: { id: 'skus' }, key }));
  const waits = new Waits();

  for (let attempt = 1; attempt < 1000; attempt++) {
    expect(waits.choose(rows).length).toBeLessThanOrEqual(2);
    waits.observe(attempt % 15 === 0 ? 'died' : 'missed');
  }
});
