import { expect, test } from 'vitest';
import { Births } from '../../src/schedule/births.ts';

const [MINUTE, HOUR] = [60_000, 3_600_000];

/** After the first look, one every 30 s. Each round brings orders with these deadlines, counted from its own time. */
function after(rounds: number[][]) {
  const births = new Births();
  const newest = [{ id: '0', unpaid: true, deadline: 100 * HOUR - 8 * HOUR }];
  births.observe(newest, 100 * HOUR);
  for (const [round, offsets] of rounds.entries()) {
    const now = 100 * HOUR + (round + 1) * 30_000;
    for (const offset of offsets) newest.unshift({ id: String(newest.length), unpaid: true, deadline: now + offset });
    births.observe(newest, now);
  }
  return births;
}

test.for([
  ['a wrong zone', [[-8 * HOUR], [], [-8 * HOUR - 9000], [-8 * HOUR]], 8 * HOUR],
  ['a wrong zone and two timeouts', [[-HOUR], [-HOUR / 2], [-HOUR], [-HOUR / 2], [-HOUR]], HOUR],
  ['too little to go by', [[-8 * HOUR], [-8 * HOUR]], undefined],
  ['a first start', [[], [], []], undefined],
  ['a sound shop', [[HOUR], [HOUR], [HOUR]], null],
  ['a shop that has mended its zone', [[-HOUR], [-HOUR], [-HOUR], [HOUR], [HOUR], [HOUR]], null],
  ['a timeout shorter than a scan', [[-MINUTE / 4], [-MINUTE / 4], [-MINUTE / 4]], null],
  ['an import by age', [[-9 * HOUR], [-6 * HOUR], [-3 * HOUR], [-HOUR]], undefined],
  ['an import of one instant', [[-HOUR], [-HOUR - 30_000], [-HOUR - 60_000]], undefined],
  ['an import of last year', [[-9000 * HOUR], [-9000 * HOUR], [-9000 * HOUR]], null],
] as const)('how overdue new orders are after %s', ([, rounds, verdict]) => {
  expect(after(rounds).verdict).toBe(verdict);
});

test('an order that came overdue waits for a while, and no other does', () => {
  const births = after([[-8 * HOUR]]);

  expect(births.suspects(92 * HOUR, 100 * HOUR)).toBe(true);
  expect(births.suspects(92 * HOUR, 101 * HOUR)).toBe(false);
  expect(births.suspects(99 * HOUR, 100 * HOUR)).toBe(false);
});
