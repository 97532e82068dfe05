/** Wall-clock times and zones, without MySQL's zone tables. A wall-clock time is held as if it were UTC. */
import { FixedOffsetZone, Info } from 'luxon';
import { DAY, MINUTE } from './units.ts';

/** How far the zone's clocks are ahead of UTC at an instant, in milliseconds. */
export type Zone = (instant: number) => number;

/** No zone changes its offset off the quarter hour, so one look-up serves a quarter. */
const QUARTER = 15 * MINUTE;
const MAX_CACHED_QUARTERS = 10_000;

/** `name` is an offset such as `+08:00`, or a name such as `Asia/Shanghai`. */
export function zoneNamed(name: string): Zone {
  const zone = Info.normalizeZone(name.replace(/^[+-]/, 'UTC$&'));
  const offsets = new Map<number, number>();
  return (instant) => {
    const quarter = Math.floor(instant / QUARTER) * QUARTER;
    if (offsets.size > MAX_CACHED_QUARTERS) offsets.clear();
    const offset = offsets.get(quarter) ?? zone.offset(quarter) * MINUTE;
    offsets.set(quarter, offset);
    return offset;
  };
}

export function formatOffset(offset: number): string {
  return FixedOffsetZone.instance(offset / MINUTE).formatOffset(0, 'short');
}

/** The offsets on either side of any clock change near an instant. */
export function offsetsAround(zone: Zone, instant: number): [before: number, after: number] {
  return [zone(instant - DAY), zone(instant + DAY)];
}

/** A wall-clock time that a clock change repeats, or skips, takes the later reading: late is safer than early. */
export function instantOf(zone: Zone, wall: number): number {
  const [before, after] = offsetsAround(zone, wall);
  if (before === after) return wall - before;
  const readings = [wall - before, wall - after];
  const real = readings.filter((instant) => instant + zone(instant) === wall);
  return Math.max(...(real.length > 0 ? real : readings));
}

/** Reads a DATETIME, rounding microseconds up. NaN for a zero date. */
export function parseWall(text: string): number {
  return (
    Date.parse(`${text.slice(0, 19).replace(' ', 'T')}Z`) + Math.ceil(Number(text.slice(20).padEnd(6, '0')) / 1000)
  );
}

export function formatWall(wall: number): string {
  return new Date(wall).toISOString().slice(0, 23).replace('T', ' ');
}
