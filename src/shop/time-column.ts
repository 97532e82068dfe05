/** The column that an order's deadline comes from, in each of the ways that shops store a time. */
import type { Mapping } from '../config/config.ts';
import { textLiteral } from '../sql/literals.ts';
import { type Column, isInteger } from '../sql/tables.ts';
import { DAY, SECOND } from '../time/units.ts';
import { formatWall, instantOf, offsetsAround, parseWall, zoneNamed } from '../time/zones.ts';

export type TimeColumn = {
  /** SQL for the value in a form that does not depend on the connection's zone. It identifies a cancellation. */
  stamp: string;
  /** Unix milliseconds, or `null` where the value means no deadline. */
  instant(stamp: string): number | null;
  /** Covers every value from `from` to `to`, and more near a clock change. The column stays bare for its index. */
  between(from: number, to: number): string;
  /** A value of the column itself, as the driver returned it. */
  literal(value: string): string;
};

/** `sql` is the column's quoted name. `undefined` if a column of this type holds no time. */
export function timeColumnOf(column: Column, sql: string, mapping: Mapping): TimeColumn | undefined {
  const { timezone = 'server', timeUnit } = mapping;
  if (isInteger(column)) return unixColumn(sql, timeUnit === 'seconds' ? SECOND : 1);
  if (column.type === 'timestamp') return serverColumn(sql, `UNIX_TIMESTAMP(${sql})`);
  if (column.type !== 'datetime') return undefined;
  if (timezone !== 'server') return zonedColumn(sql, timezone);
  // In the hour that a clock change repeats, the reading an hour later has the same wall-clock time. Take that one.
  const reading = `UNIX_TIMESTAMP(${sql})`;
  return serverColumn(sql, `${reading} + IF(FROM_UNIXTIME(${reading} + 3600) = ${sql}, 3600, 0)`);
}

/** The border is the year 5138 as seconds, and 1973 as milliseconds. */
export function unixUnitOf(value: number): Mapping['timeUnit'] {
  return value >= 1e11 ? 'milliseconds' : 'seconds';
}

function unixColumn(sql: string, unit: number): TimeColumn {
  return {
    stamp: sql,
    instant: (stamp) => (Number(stamp) > 0 ? Number(stamp) * unit : null),
    between: (from, to) => `${sql} BETWEEN ${Math.max(1, Math.floor(from / unit))} AND ${Math.ceil(to / unit)}`,
    literal: (value) => BigInt(value).toString(),
  };
}

/** The server knows the zone, so it converts. */
function serverColumn(sql: string, seconds: string): TimeColumn {
  const wallTimes = (instant: number): string => {
    const at = Math.max(instant, DAY) / SECOND;
    return `FROM_UNIXTIME(${at}), FROM_UNIXTIME(${at + 3600}) - INTERVAL 1 HOUR, FROM_UNIXTIME(${at - 3600}) + INTERVAL 1 HOUR`;
  };
  return {
    stamp: `CEIL((${seconds}) * 1000)`,
    instant: (stamp) => (Number(stamp) > DAY ? Number(stamp) : null),
    between: (from, to) => `${sql} BETWEEN LEAST(${wallTimes(from - 1)}) AND GREATEST(${wallTimes(to)})`,
    literal: textLiteral,
  };
}

function zonedColumn(sql: string, timezone: string): TimeColumn {
  const zone = zoneNamed(timezone);
  const wallTime = (instant: number, pick: (...offsets: number[]) => number): string =>
    textLiteral(formatWall(Math.max(instant, 0) + pick(...offsetsAround(zone, instant))));
  return {
    stamp: sql,
    instant(stamp) {
      const wall = parseWall(stamp);
      // Some frameworks write the epoch or year 1 for "none".
      return wall > DAY ? instantOf(zone, wall) : null;
    },
    between: (from, to) => `${sql} BETWEEN ${wallTime(from - 1, Math.min)} AND ${wallTime(to, Math.max)}`,
    literal: textLiteral,
  };
}
