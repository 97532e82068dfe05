/** The column that an order's deadline comes from, in each of the ways that shops store a time. */
import type { Mapping } from '../../config/config.ts';
import { textLiteral } from '../../lib/sql/literals.ts';
import { DAY, HOUR, SECOND } from '../../lib/time/units.ts';
import { formatWall, instantOf, offsetsAround, parseWall, zoneNamed } from '../../lib/time/zones.ts';
import { type Column, isInteger } from '../tables.ts';

export type TimeColumn = {
  /** SQL for the value itself. */
  sql: string;
  /** SQL for the value in a form that does not depend on the connection's zone. It identifies a cancellation. */
  storedTime: string;
  /** SQL for the server's reading of it, where the stored time alone does not tell the instant. */
  reading?: string;
  /** Unix milliseconds from the reading or else the stored time, or `null` where the value means no deadline. */
  instant(storedTime: string): number | null;
  /** Covers every value from `from` to `to`, and more near a clock change. The column stays bare for its index. */
  between(from: number, to: number): string;
  /** SQL for the exact value, sorted as the column is. */
  position: string;
  /** The rows past a `position`, and those at it for which `tie` holds. */
  past(position: string, tie: string): string;
};

/** Ranges start here at the earliest, past the epoch in any zone. */
const EARLIEST = 2 * DAY;

/** `sql` is the column's quoted name. `undefined` if a column of this type holds no time. */
export function timeColumnOf(
  column: Pick<Column, 'type' | 'scale'>,
  sql: string,
  mapping: Mapping,
): TimeColumn | undefined {
  const { timezone = 'server', timeUnit } = mapping;
  if (isInteger(column)) return unixColumn(sql, timeUnit === 'seconds' ? SECOND : 1);
  if (column.type === 'timestamp') return timestampColumn(sql);
  if (column.type !== 'datetime') return undefined;
  return timezone === 'server' ? serverZoneColumn(sql) : zonedColumn(sql, timezone);
}

/** The border is the year 5138 as seconds, and 1973 as milliseconds. */
export function unixUnitOf(value: number): Mapping['timeUnit'] {
  return value >= 1e11 ? 'milliseconds' : 'seconds';
}

function unixColumn(sql: string, unit: number): TimeColumn {
  return {
    sql,
    storedTime: sql,
    instant: (storedTime) => (Number(storedTime) > 0 ? Number(storedTime) * unit : null),
    between: (from, to) => `${sql} BETWEEN ${Math.max(1, Math.floor(from / unit))} AND ${Math.ceil(to / unit)}`,
    position: sql,
    past: (position, tie) => past(sql, BigInt(position).toString(), tie),
  };
}

function timestampColumn(sql: string): TimeColumn {
  const seconds = `UNIX_TIMESTAMP(${sql})`;
  const microseconds = `FLOOR(${seconds} * 1000000)`;
  return {
    ...convertedByServer(sql, seconds),
    // It is sorted by instant but compared by wall clock, so in a repeated hour its text would skip rows.
    position: microseconds,
    past: (position, tie) =>
      `${sql} >= ${serverBound(Math.floor(Number(position) / 1000), -1)}
       AND ${past(microseconds, BigInt(position).toString(), tie)}`,
  };
}

function serverZoneColumn(sql: string): TimeColumn {
  // Read with tomorrow's offset if that gives this wall-clock time, else with yesterday's. That is the later reading
  // in a repeated hour and in a skipped one, where the server alone would take an earlier.
  const [tomorrows, yesterdays] = [
    `UNIX_TIMESTAMP(${sql} + INTERVAL 1 DAY) - 86400`,
    `UNIX_TIMESTAMP(${sql} - INTERVAL 1 DAY) + 86400`,
  ];
  const converted = convertedByServer(sql, `IF(FROM_UNIXTIME(${tomorrows}) = ${sql}, ${tomorrows}, ${yesterdays})`);
  // Its stored time is its text, so that past cancellations stay recognisable after a change of `timezone`.
  return { ...converted, storedTime: sql, reading: converted.storedTime, ...datetimePosition(sql) };
}

function zonedColumn(sql: string, timezone: string): TimeColumn {
  const zone = zoneNamed(timezone);
  const wallTime = (instant: number, pick: (...offsets: number[]) => number): string => {
    const at = Math.max(instant, EARLIEST);
    return textLiteral(formatWall(at + pick(...offsetsAround(zone, at))));
  };
  // The orders of a burst share their time, and parsing it is the dearest part of reading one.
  let last: { storedTime: string; instant: number | null } | undefined;
  return {
    sql,
    storedTime: sql,
    instant(storedTime) {
      if (last?.storedTime === storedTime) return last.instant;
      const wall = parseWall(storedTime);
      // Some frameworks write the epoch or year 1 for "none".
      last = { storedTime, instant: wall > DAY ? instantOf(zone, wall) : null };
      return last.instant;
    },
    between: (from, to) => `${sql} BETWEEN ${wallTime(from - 1, Math.min)} AND ${wallTime(to, Math.max)}`,
    ...datetimePosition(sql),
  };
}

function convertedByServer(sql: string, seconds: string): Omit<TimeColumn, 'position' | 'past'> {
  const storedTime = `CEIL(${seconds} * 1000)`;
  return {
    sql,
    storedTime,
    instant: (value) => (Number(value) > DAY ? Number(value) : null),
    between: (from, to) =>
      `${sql} BETWEEN ${serverBound(from - 1, -1)} AND ${serverBound(to, 1)} AND ${storedTime} BETWEEN ${from} AND ${to}`,
  };
}

/** An instant on the connection's clock. Near a clock change it moves outwards, to a time that is sure to exist. */
function serverBound(instant: number, outwards: -1 | 1): string {
  const wall = (hours: number): string => `FROM_UNIXTIME(${(Math.max(instant, EARLIEST) + hours * HOUR) / SECOND})`;
  return `IF(${wall(-2)} + INTERVAL 4 HOUR = ${wall(2)}, ${wall(0)}, ${wall(2 * outwards)})`;
}

function datetimePosition(sql: string): Pick<TimeColumn, 'position' | 'past'> {
  return { position: sql, past: (position, tie) => past(sql, textLiteral(position), tie) };
}

function past(sql: string, value: string, tie: string): string {
  return `(${sql} > ${value} OR ${sql} = ${value} AND ${tie})`;
}
