import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDuration } from '../../../src/config/duration.ts';
import { ConfigError } from '../../../src/config/error.ts';
import { formatDuration } from '../../../src/lib/wording.ts';

const seed = 1;

test.each(['15m', '15 m', '15 min', '15MIN', '15 Minutes', '0.25h', '900s', '14m 60s', ' 15m ', '15分钟'])(
  '%j is fifteen minutes',
  (text) => expect(parseDuration(text)).toBe(900_000),
);

test.each([
  ['15', 'has no unit'],
  ['15M', 'minutes or months'],
  ['1,5h', 'not a duration'],
  ['1h30', 'not a duration'],
  ['-5m', 'not a duration'],
  ['00:15', 'not a duration'],
  ['', 'not a duration'],
  ['1 month', 'unit is not known'],
  ['1e3s', 'unit is not known'],
  ['5m 5m', 'each unit once'],
  ['3651d', 'The most is 3650d'],
])('%j is refused: %s', (text, cause) => expect(() => parseDuration(text)).toThrow(cause));

test.each([
  [0, '0ms'],
  [350, '350ms'],
  [999.6, '1s'],
  [1500, '1.5s'],
  [59_990, '1m'],
  [90_000, '1m 30s'],
  [3_599_900, '1h'],
  [28_800_000, '8h'],
  [-28_800_000, '-8h'],
  [183_600_000, '2d 3h'],
])('%d ms reads as %s', (ms, text) => expect(formatDuration(ms)).toBe(text));

test('a duration is the sum of its parts', () => {
  const parts = fc.tuple(fc.nat(999), fc.nat(999), fc.nat(999), fc.nat(999), fc.nat(999));
  const property = fc.property(parts, fc.constantFrom('', ' '), ([d, h, m, s, ms], gap) => {
    const text = [`${d}d`, `${h}h`, `${m}m`, `${s}s`, `${ms}ms`].join(gap);
    expect(parseDuration(text)).toBe((((d * 24 + h) * 60 + m) * 60 + s) * 1000 + ms);
  });
  fc.assert(property, { seed });
});

test('a formatted duration parses back to within 5%', () => {
  const property = fc.property(fc.nat(999), fc.nat(8), (digits, power) => {
    const ms = digits * 10 ** power;
    expect(Math.abs(parseDuration(formatDuration(ms)) - ms)).toBeLessThanOrEqual(ms / 20);
  });
  fc.assert(property, { seed, numRuns: 1000 });
});

test('any text is whole milliseconds or a ConfigError', () => {
  const property = fc.property(fc.string({ unit: fc.constantFrom(...'0159.,-e msMhd'.split('')) }), (text) => {
    let outcome;
    try {
      outcome = parseDuration(text);
    } catch (error) {
      outcome = error;
    }
    return outcome instanceof ConfigError || (Number.isSafeInteger(outcome) && outcome >= 0);
  });
  fc.assert(property, { seed, numRuns: 2000 });
});
