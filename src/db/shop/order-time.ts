/** Binds `deadline` or `timeoutFrom` to the shop's table, be it a column or an expression. */
import type { Knex } from 'knex';
import mysql, { type FieldPacket } from 'mysql2';
import type { Mapping } from '../../config/config.ts';
import { ConfigError } from '../../config/error.ts';
import { messageOf, propertyOf } from '../../lib/errors.ts';
import { namesIn } from '../../lib/sql/assignments.ts';
import { identifier, predicate } from '../../lib/sql/literals.ts';
import { flatten, is, tokenize } from '../../lib/sql/tokens.ts';
import { fieldsOf } from '../query.ts';
import { type Column, isInteger, type Table } from '../tables.ts';
import { locateColumn } from './locate.ts';
import { type TimeColumn, timeColumnOf } from './time-column.ts';

export type OrderTime = TimeColumn & {
  /** What to call it in a message. */
  name: string;
  type: 'datetime' | 'timestamp' | 'unix';
  /** An expression has none. */
  column?: Column;
  /** The columns of the order's own row that may hold the times which it is made from. */
  inputs: Column[];
};

const { Types } = mysql;
const DATES = [Types.DATETIME, Types.DATE, Types.NEWDATE];
const NUMBERS = [Types.LONG, Types.LONGLONG, Types.INT24, Types.NEWDECIMAL, Types.DOUBLE];

/** `source` is the configuration's file. */
export async function openTime(db: Knex, table: Table, mapping: Mapping, source: string): Promise<OrderTime> {
  const { key, column: name, sql } = mapping.time;
  const time =
    sql === undefined
      ? ofColumn(table, locateColumn(table, name, `${source}: orders.${key}`), mapping, source)
      : await ofExpression(db, table, sql, mapping, source);
  if (time.type !== 'datetime' || mapping.timezone) return time;
  throw new ConfigError(
    `${source}: orders.timezone is missing, and ${time.name} is a DATETIME, which stores no zone. ` +
      'Set it to the zone the shop writes in, such as Asia/Shanghai, +08:00 or UTC.',
  );
}

function ofColumn(table: Table, column: Column, mapping: Mapping, source: string): OrderTime {
  const { name, type } = column;
  const time = timeColumnOf(column, identifier(`${table.name}.${name}`), mapping);
  if (time)
    return {
      ...time,
      name,
      type: type === 'datetime' || type === 'timestamp' ? type : 'unix',
      column,
      inputs: [column],
    };
  throw new ConfigError(
    `${source}: orders.${mapping.time.key} is "${name}", a ${type}. Name a DATETIME, TIMESTAMP or integer column, ` +
      `or write an expression, such as { sql: "CAST(${name} AS DATETIME)${type === 'date' ? ' + INTERVAL 1 DAY' : ''}" }.`,
  );
}

async function ofExpression(db: Knex, table: Table, sql: string, mapping: Mapping, source: string): Promise<OrderTime> {
  const name = `orders.${mapping.time.key}.sql`;
  const value = predicate(sql);
  const [field] = await fieldsOf(db, `SELECT ${value} FROM ${identifier(table.name)} LIMIT 0`).catch(
    (error: unknown) => {
      if (typeof propertyOf(error, 'sqlState') !== 'string') throw error;
      throw new ConfigError(`${source}: ${name} is refused by the server: ${messageOf(error)}. Correct the SQL.`);
    },
  );
  const type = typeOf(field);
  const exact = { datetime: `CAST(${value} AS DATETIME(6))`, timestamp: value, unix: `CAST(CEIL${value} AS SIGNED)` };
  const time = type && timeColumnOf({ type: type === 'unix' ? 'bigint' : type, scale: 0 }, exact[type], mapping);
  if (!time) {
    throw new ConfigError(
      `${source}: ${name} gives neither a DATETIME nor unix time. If it gives text, convert that: ` +
        'CAST(… AS DATETIME), STR_TO_DATE(…) or CAST(… AS SIGNED).',
    );
  }

  // A merchant may change its minutes at any time. So a cancellation is known by the order's own times, if there are any.
  const names = namesIn(sql).filter((word) => word !== mapping.id.toLowerCase());
  const inputs = table.columns.filter(
    (column) => names.includes(column.name.toLowerCase()) && /^(date|datetime|timestamp|int|bigint)$/.test(column.type),
  );
  const added = flatten(tokenize(sql)).filter(({ next }) => is(next, '+') && !is(next?.next, 'INTERVAL'));
  const misread = inputs.find(
    (column) => !isInteger(column) && added.some((one) => one.name === column.name.toLowerCase()),
  );
  if (type === 'unix' && misread) {
    throw new ConfigError(
      `${source}: ${name} adds a number to ${misread.name}, which makes a number of its digits and no time. ` +
        `Write ${misread.name} + INTERVAL … SECOND.`,
    );
  }
  const storedTimes = inputs.map((column) => {
    const own = identifier(`${table.name}.${column.name}`);
    return isInteger(column)
      ? `IF(${own} BETWEEN 1e9 AND 1e13, ${own}, NULL)`
      : (timeColumnOf(column, own, mapping)?.storedTime ?? own);
  });
  const storedTime = `COALESCE(NULLIF(CONCAT_WS(' ', ${[...storedTimes, 'NULL'].join()}), ''), ${time.storedTime})`;
  return { ...time, name, type, inputs, storedTime, reading: time.reading ?? time.storedTime };
}

function typeOf(field: FieldPacket | undefined): OrderTime['type'] | undefined {
  const type = field?.columnType ?? -1;
  if (type === Types.TIMESTAMP) return 'timestamp';
  return DATES.includes(type) ? 'datetime' : NUMBERS.includes(type) ? 'unix' : undefined;
}
