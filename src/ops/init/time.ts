/** The time column, its zone or unit, and the timeout. */
import type { Knex } from 'knex';
import { type SampleRow, sampleOf } from '../../db/shop/sample.ts';
import { unixUnitOf } from '../../db/shop/time-column.ts';
import { HOUR, MINUTE } from '../../lib/time/units.ts';
import { formatOffset, parseWall } from '../../lib/time/zones.ts';
import { FILL_IN } from '../checks/fragments.ts';
import { fillIn, guess, type Setting } from './draft.ts';
import { type Field, fieldLike, isNumber, isTime, primaryKey, type ShopTable, sqlName } from './fields.ts';

const DEADLINE =
  /^((pay|payment|order)_)?(expir(e|es|ed|y|ation)|deadline|timeout|due)(_(at|time|date))?$|^time_expire$/;
/** Where a row begins as a cart, the time at which it was placed is another column. */
const CREATED = [
  /^(order_)?(placed|submitted|checkout|checked_out|ordered)_(at|time|date|on)$|^date_(placed|submitted)$/,
  /^(created?|creation)_?(at|time|date|on)?$|^(gmt|date)_created?(_gmt|_utc)?$/,
  /^(add(ed)?|order(ed)?|placed|insert(ed)?)_?(at|time|date)$|^date_add(ed)?$|^ctime$|^created_on_utc$/,
];
/** An order this fresh, at some whole-hour offset, is taken to have just been placed. */
const FRESH = 5 * MINUTE;

export function timeFields(fields: Field[]): { deadline?: Field; created?: Field } {
  const times = fields.filter(isTime);
  return { deadline: fieldLike(times, DEADLINE), created: fieldLike(times, ...CREATED) };
}

export async function timeSettings(
  db: Knex,
  catalog: ShopTable[],
  { fields }: ShopTable,
  sample: SampleRow[],
): Promise<Setting[]> {
  const { deadline, created } = timeFields(fields);
  // A column that holds no times, or a number of minutes, is no deadline.
  const holdsTimes = (field: Field): boolean =>
    sample.length === 0 ||
    valuesOf(field, sample).some((value) => (isNumber(field) ? Number(value) > 1e9 : value.startsWith('2')));
  if (deadline && holdsTimes(deadline)) {
    const line = guess('deadline', deadline.name, 'when an order must be paid by.');
    return [line, ...zoneOrUnit(deadline, created, sample)];
  }
  const from = created
    ? guess('timeoutFrom', created.name, 'when an order was placed, and not when its cart was made.')
    : fillIn('timeoutFrom', FILL_IN, 'the column that says when an order was placed.');
  const settings = await timeoutsStoredIn(db, catalog);
  const timeout = fillIn('timeout', 'never', 'the time that a buyer has to pay, such as 30m.', ...settings);
  return [from, timeout, ...(created ? zoneOrUnit(created, created, sample) : [])];
}

function valuesOf(field: Field, sample: SampleRow[]): string[] {
  return sample.flatMap((row) => row[field.name] ?? []);
}

function zoneOrUnit(field: Field, created: Field | undefined, sample: SampleRow[]): Setting[] {
  if (isNumber(field)) {
    const value = valuesOf(field, sample).find((text) => Number(text) > 0);
    const note = value ? `a recent ${field.name} is ${value}.` : 'there is no order yet.';
    return [guess('timeUnit', unixUnitOf(Number(value)), note)];
  }
  if (field.type === 'timestamp') return [];
  if (/(_gmt|_utc)$/.test(field.plain)) return [guess('timezone', 'UTC', `by the name of ${field.name}.`)];

  const newest = created?.type === 'datetime' ? valuesOf(created, sample).toSorted().at(-1) : undefined;
  const now = Date.now();
  const ahead = parseWall(newest ?? '') - now;
  const offset = Math.round(ahead / HOUR) * HOUR;
  const utc = new Date(now).toISOString().slice(0, 19).replace('T', ' ');
  const seen = newest ? [`The newest ${created?.name} is ${newest}, and in UTC it was ${utc}.`] : [];
  // If that order is older than it looks, the true offset is larger: orders are then cancelled late, and never early.
  if (Math.abs(ahead - offset) < FRESH && offset >= -12 * HOUR && offset <= 14 * HOUR) {
    const note = 'the zone that the shop writes in. Where clocks change in summer, name it, as in Europe/Berlin.';
    return [guess('timezone', offset === 0 ? 'UTC' : formatOffset(offset), note, ...seen)];
  }
  const notes = [`the zone that the shop writes ${field.name} in. No order is fresh enough to tell.`, ...seen];
  return [{ key: 'timezone', example: 'Asia/Shanghai', mark: 'open', notes }];
}

const SETTING =
  /^(?=.*(order|pay|hold_stock)).*(overtime|time_?out|expir|unpaid|cancel_time|auto_cancel|auto_close|minutes)/i;
const MAX_SETTINGS = 4;

/** Settings that may hold the timeout, each as a line to paste. Which one the shop reads, only its code can tell. */
async function timeoutsStoredIn(db: Knex, catalog: ShopTable[]): Promise<string[]> {
  const found: { sql: string; value: string | null | undefined; about: string }[] = [];
  for (const table of catalog.filter(({ plain }) => /(setting|config|option|system|param)s?$/.test(plain))) {
    const key = primaryKey(table);
    const name = fieldLike(table.fields, /(^|_)key$/, /(^|_)name$/);
    const value = fieldLike(table.fields, /(^|_)value$/);
    const own = table.fields.filter(({ plain }) => SETTING.test(plain));
    const wanted = [...new Set(name && value ? [name, value] : own)];
    if (!key || wanted.length === 0) continue;
    const rows = await sampleOf(db, table.name, key.name, [...new Set([key, ...wanted])]).catch(() => []);
    const query = (field: Field, where: string): string =>
      `SELECT ${sqlName(field)} FROM ${sqlName(table)} WHERE ${where}`;
    if (name && value) {
      for (const { [name.name]: about, [value.name]: text } of rows) {
        if (about && /^[\w.:-]+$/.test(about) && SETTING.test(about)) {
          found.push({ sql: query(value, `${sqlName(name)} = '${about}'`), value: text, about });
        }
      }
    } else if (rows[0] && isNumber(key)) {
      const [row] = rows;
      const where = `${sqlName(key)} = ${row[key.name]}`;
      for (const field of own)
        found.push({ sql: query(field, where), value: row[field.name], about: field.name + field.comment });
    }
  }
  // Anything but a short number is not a timeout, and may be a secret.
  const numbers = found.filter(({ value }) => /^"?\d{1,6}(\.\d+)?"?$/.test(value ?? '')).slice(0, MAX_SETTINGS);
  const lines = numbers.map(
    ({ sql, value, about }) => `timeout: { sql: "${sql}", unit: ${unitIn(about)} } # now ${value}`,
  );
  return lines.length > 0 ? ["Or read the shop's own setting, which may be:", ...lines] : [];
}

function unitIn(text: string): string {
  const units = { minutes: /minute|分/i, hours: /hour|小时/i, seconds: /second|秒/i };
  return Object.entries(units).find(([, pattern]) => pattern.test(text))?.[0] ?? 'minutes or hours';
}
