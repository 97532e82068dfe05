/** `unpaid`, `paid` and `cancel`. A number that nothing explains is never chosen: a wrong one would look right. */

import type { SampleRow } from '../../db/shop/sample.ts';
import { groupBy } from '../../lib/lists.ts';
import { FILL_IN } from '../checks/fragments.ts';
import { fillIn, guess, type Setting } from './draft.ts';
import { type Field, fieldLike, isNumber, isTime, notDeleted, raiseVersion, sqlName } from './fields.ts';
import { legendOf, timeoutValue, valuesMeaning } from './legend.ts';

const STATUS = [/^order_stat(us|e)$/, /^stat(us|e)$/, /^(trade_stat(us|e)|(order_)?status_(id|code)|current_state)$/];
const PAY_STATUS = [/^(is_)?(paid|payed)$/, /^is_pay$/, /^(pay|payment|financial)_stat(us|e)$/];
const PAID_AT = /^(pay|paid|payment)_(time|at|date)$|^date_paid/;
const MAX_VALUES = 15;

export function statusFields(fields: Field[]): { status?: Field; payStatus?: Field; paidAt?: Field } {
  const coded = fields.filter(({ type }) => /int$|char$|^(bit|enum)$/.test(type));
  const payStatus = fieldLike(coded, ...PAY_STATUS);
  const status = fieldLike(coded, ...STATUS);
  return { status: status ?? payStatus, payStatus: status && payStatus, paidAt: fieldLike(fields, PAID_AT) };
}

export function statusSettings(fields: Field[], sample: SampleRow[]): Setting[] {
  const { status, payStatus, paidAt } = statusFields(fields);
  if (!status) {
    return [
      fillIn('unpaid', `${FILL_IN} = 0`, 'no status column was found. Write a WHERE clause.'),
      fillIn('cancel', `${FILL_IN} = 1`, "what the shop's own cancellation sets."),
    ];
  }
  const legend = legendIn(status, sample);
  const payment = payStatus && paymentTests(payStatus, legendIn(payStatus, sample));
  const unpaidValues = valuesMeaning(legend, 'unpaid');
  const cancelValue = timeoutValue(legend);
  const ended = [...unpaidValues, ...valuesMeaning(legend, 'cancelled')];
  const withPaymentTime = alwaysPaid(status, sample, paidAt).filter((value) => !ended.includes(value));
  const paidValues = [...new Set([...valuesMeaning(legend, 'paid'), ...withPaymentTime])].toSorted((a, b) =>
    a.localeCompare(b, 'en', { numeric: true }),
  );

  const unpaid = [oneOf(status, unpaidValues), ...(payment ? [payment.unpaid] : []), ...notDeleted(fields)];
  const unexplained = [status, payStatus].flatMap((field, index) =>
    field && unpaid[index]?.includes(FILL_IN) ? field : [],
  );
  const paid = payment?.paid ?? (paidValues.length > 0 ? oneOf(status, paidValues) : undefined);
  const cancel = [
    oneOf(status, cancelValue === undefined ? [] : [cancelValue]),
    ...timeAssignments(fields, sample),
    ...raiseVersion(fields),
  ];
  const guessOrFillIn = (key: string, value: string, known: string, unknown: string, ...notes: string[]): Setting =>
    value.includes(FILL_IN)
      ? fillIn(key, value, `replace ${FILL_IN} with ${unknown}`, ...notes)
      : guess(key, value, known, ...notes);
  return [
    guessOrFillIn(
      'unpaid',
      unpaid.join(' AND '),
      'the orders that await payment. Leave out any that are paid on delivery or by transfer.',
      `the ${unexplained.map(({ name }) => name).join(' and the ')} of an order that awaits payment. Leave out any that are paid on delivery.`,
      ...[...new Set([status, ...unexplained])].flatMap((field) => describeValues(field, sample, paidAt)),
    ),
    {
      key: 'paid',
      value: paid,
      example: `${sqlName(status)} IN (…)`,
      mark: paid ? 'guess' : 'note',
      notes: ['the orders that are paid. This is optional, and finds payments that arrive after a cancellation.'],
    },
    guessOrFillIn(
      'cancel',
      cancel.join(', '),
      "what the shop's own cancellation sets. If the shop's code must do it, use cancelVia.",
      `the ${status.name} of an order that timed out, or set whatever else the shop's own cancellation does.`,
    ),
  ];
}

/** The statuses whose orders all have a payment time, whatever their labels say. */
function alwaysPaid(status: Field, sample: SampleRow[], paidAt?: Field): string[] {
  return [...groupBy(sample, (row) => row[status.name])].flatMap(([value, rows]) =>
    value && paidAt && rows.every((row) => hasTime(row, paidAt)) ? value : [],
  );
}

function hasTime(row: SampleRow, field: Field): boolean {
  return /[1-9]/.test(row[field.name] ?? '') && !/^(1970|0001|1000|1900)-/.test(row[field.name] ?? '');
}

function legendIn(field: Field, sample: SampleRow[]): Map<string, string> {
  return legendOf(field, [...new Set(sample.flatMap((row) => row[field.name] ?? []))]);
}

function oneOf(field: Field, values: string[]): string {
  const literals = values.map((value) => (isNumber(field) ? value : `'${value.replace(/['\\]/g, '$&$&')}'`));
  return `${sqlName(field)} ${literals.length > 1 ? `IN (${literals.join(', ')})` : `= ${literals[0] ?? FILL_IN}`}`;
}

/** A second column that says whether money has arrived. */
function paymentTests(field: Field, legend: Map<string, string>): { unpaid: string; paid?: string } {
  const flag = field.type === 'bit' || (isNumber(field) && !/stat(us|e)$/.test(field.plain));
  const [unpaid, paid] =
    flag && legend.size === 0 ? [['0'], ['1']] : [valuesMeaning(legend, 'unpaid'), valuesMeaning(legend, 'paid')];
  return { unpaid: oneOf(field, unpaid), paid: paid.length > 0 ? oneOf(field, paid) : undefined };
}

function describeValues(status: Field, sample: SampleRow[], paidAt?: Field): string[] {
  const legend = legendIn(status, sample);
  const byValue = [...groupBy(sample, (row) => row[status.name] ?? 'NULL')].toSorted(
    (a, b) => b[1].length - a[1].length,
  );
  const counts = byValue.slice(0, MAX_VALUES).map(([value, rows]) => {
    const label = legend.get(value) ?? value;
    const paid = paidAt && rows.filter((row) => hasTime(row, paidAt)).length;
    const newest = rows[0] === sample[0] ? ', the newest among them' : '';
    return `${status.name} ${value}${label === value ? '' : ` (${label})`}: ${rows.length} of the last ${sample.length} orders${newest}${paidAt ? `; ${paid} with a ${paidAt.name}` : ''}`;
  });
  return [...(status.comment ? [`The comment on ${status.name}: ${status.comment}`] : []), ...counts];
}

/** The columns that a cancellation usually touches besides the status. */
function timeAssignments(fields: Field[], sample: SampleRow[]): string[] {
  const times = fields.filter((field) => isTime(field) && !field.autoUpdates);
  const columns = [
    fieldLike(times, /^(cancel(l?ed)?|closed?)_(time|at|date)$/),
    fieldLike(times, /^(updated?|modif(y|ied))_(time|at|date)$|^gmt_modified$/),
  ].filter((field) => field !== undefined);
  const inMilliseconds = sample.some((row) => Object.values(row).some((value) => /^1\d{12}$/.test(value ?? '')));
  const now = (field: Field): string =>
    isNumber(field) ? `UNIX_TIMESTAMP()${inMilliseconds && field.type === 'bigint' ? ' * 1000' : ''}` : 'NOW()';
  return columns.map((field) => `${sqlName(field)} = ${now(field)}`);
}
