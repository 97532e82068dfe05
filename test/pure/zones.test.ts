import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatOffset, formatWall, instantOf, parseWall, zoneNamed } from '../../src/lib/time/zones.ts';

const HOUR = 3_600_000;
const SEEDED = { seed: 4, numRuns: 500 };
/** Changes by an hour, by half an hour, by two hours, at midnight, and of a whole day. */
const CHANGES = [
  ['America/New_York', '2026-03-08T07:00Z'],
  ['America/New_York', '2026-11-01T06:00Z'],
  ['Australia/Lord_Howe', '2026-04-04T15:00Z'],
  ['Australia/Lord_Howe', '2026-10-03T15:30Z'],
  ['Antarctica/Troll', '2026-10-25T01:00Z'],
  ['America/Havana', '2024-11-03T05:00Z'],
  ['Pacific/Apia', '2011-12-30T10:00Z'],
] as const;

test.for(CHANGES)('in %s near %s, a wall-clock time is never read as earlier than it was written', ([name, change]) => {
  const zone = zoneNamed(name);
  const clock = new Intl.DateTimeFormat('sv-SE', { timeZone: name, dateStyle: 'short', timeStyle: 'medium' });
  const at = Date.parse(change);
  const repeated = Math.max(0, zone(at - 1) - zone(at));
  expect(zone(at - 1)).not.toBe(zone(at));

  fc.assert(
    fc.property(fc.oneof(fc.integer({ min: -180, max: 180 }), fc.integer({ min: -3000, max: 3000 })), (minutes) => {
      const written = at + minutes * 60_000;
      const firstPass = written < at && written >= at - repeated;
      expect(instantOf(zone, parseWall(clock.format(written)))).toBe(firstPass ? written + repeated : written);
    }),
    SEEDED,
  );
});

test('an offset is written as it is read', () => {
  for (const offset of ['+00:00', '+08:00', '-03:30', '+05:45', '-00:30'])
    expect(formatOffset(zoneNamed(offset)(0))).toBe(offset);
  expect(zoneNamed('-03:30')(0)).toBe(-3.5 * HOUR);
  expect(zoneNamed('UTC')(0)).toBe(0);
});

test('a DATETIME is read as it is written, and its microseconds round up', () => {
  fc.assert(
    fc.property(fc.integer({ min: 0, max: 2 ** 45 }), fc.nat(999), (wall, micros) => {
      expect(parseWall(formatWall(wall) + String(micros).padStart(3, '0'))).toBe(wall + Math.sign(micros));
    }),
    SEEDED,
  );
});
