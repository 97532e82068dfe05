/** The database's tables, and how to tell their columns by name. */
import type { Knex } from 'knex';
import { allColumns, type Column, versionColumnOf } from '../../db/tables.ts';

/** `plain` is the name in lower case with underscores, however the shop spells it: `createdAt` is `created_at`. */
export type Field = Column & { plain: string };
export type ShopTable = { name: string; plain: string; fields: Field[] };

export async function readCatalog(db: Knex): Promise<ShopTable[]> {
  return [...(await allColumns(db))].map(([name, columns]) => ({
    name,
    plain: plainName(name),
    fields: columns.map((column) => ({ ...column, plain: plainName(column.name) })),
  }));
}

function plainName(name: string): string {
  return name.replace(/([a-z\d])([A-Z])/g, '$1_$2').toLowerCase();
}

/** The first field to match, trying the patterns in their order. */
export function fieldLike(fields: Field[], ...patterns: RegExp[]): Field | undefined {
  return patterns.flatMap((pattern) => fields.filter(({ plain }) => pattern.test(plain)))[0];
}

export function primaryKey({ fields }: ShopTable): Field | undefined {
  const keys = fields.filter(({ primary }) => primary);
  return keys.length === 1 ? keys[0] : undefined;
}

export const isNumber = ({ type }: Field): boolean => /int$|^(bit|decimal|double|float)$/.test(type);
export const isTime = ({ type }: Field): boolean => /^(datetime|timestamp|int|bigint)$/.test(type);

const RESERVED = /^(order|key|keys|group|index|values|desc|option|options|lines|condition|system|rank|lock|use)$/i;

/** A name as a person would write it in SQL: in backticks only where it needs them. */
export function sqlName({ name }: { name: string }): string {
  return /^[a-z_]\w*$/i.test(name) && !RESERVED.test(name) ? name : `\`${name.replaceAll('`', '``')}\``;
}

/** For a table that hides rows instead of deleting them, the condition that leaves those out. */
export function notDeleted(fields: Field[]): string[] {
  const flag = fieldLike(fields.filter(isNumber), /^(is_)?del(eted?)?(_(flag|status))?$/);
  if (flag) return [`${sqlName(flag)} = 0`];
  const times = fields.filter(({ type }) => /^(datetime|timestamp)$/.test(type));
  const time = fieldLike(times, /^deleted?_(at|time)$/);
  return time ? [`${sqlName(time)} IS NULL`] : [];
}

/** For a table with optimistic locking, the assignment that keeps a request under way from overwriting a change. */
export function raiseVersion(fields: Field[]): string[] {
  const version = versionColumnOf(fields);
  return version ? [`${sqlName(version)} = ${sqlName(version)} + 1`] : [];
}

export function orderNumber(orders: ShopTable): Field | undefined {
  const others = orders.fields.filter((field) => field !== primaryKey(orders) && /char$|^bigint$/.test(field.type));
  return fieldLike(others, /^order_(sn|no|num|number|code|id)$/, /^(sn|no|number|code|reference|increment_id)$/);
}
