/** The time column, its zone or unit, and the timeout. */
import type { SampleRow } from '../../db/shop/sample.ts';
import { unixUnitOf } from '../../db/shop/time-column.ts';
import { HOUR, MINUTE } from '../../lib/time/units.ts';
import { formatOffset, parseWall } from '../../lib/time/zones.ts';
import { FILL_IN } from '../checks/fragments.ts';
import { fillIn, guess, type Setting } from './draft.ts';
import { type Field, fieldLike, isNumber, isTime } from './fields.ts';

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
const FROM_SETTING =
  'If the shop keeps it in a table: { sql: SELECT minutes FROM settings WHERE id = 1, unit: minutes }';

export function timeFields(fields: Field[]): { deadline?: Field; created?: Field } {
  const times = fields.filter(isTime);
  return { deadline: fieldLike(times, DEADLINE), created: fieldLike(times, ...CREATED) };
}

export function timeSettings(fields: Field[], sample: SampleRow[]): Setting[] {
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
  const timeout = fillIn('timeout', 'never', 'the time that a buyer has to pay, such as 30m.', FROM_SETTING);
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
