/** The history as rows and columns: one row for each order, and a column for each field and each step. */
import { stringify } from 'csv-stringify/sync';
import type { Config } from '../config/config.ts';
import type { Cancellation, History } from './history.ts';

const CONVERTED =
  /^[\s(.$¥￥]*\p{Nd}|^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ ]?\d|^(true|false|#.*)$/iu;

/** A spreadsheet may trim a cell first. One that splits at semicolons or tabs also begins a cell inside the quotes. */
const FORMULA = /(?<=^|[;\t\r\n])(?:[^\S\t\r\n]|["\p{Cf}]|(?![\t\r\n])\p{Cc})*[=+\-@＝＋－＠]/gu;

type Column = [title: string, cell: (one: Cancellation) => unknown];

export function sheetOf({ orders, sqlSteps, followUps, shardOf }: Config): {
  head: string[];
  row: (one: Cancellation) => string[];
} {
  const columns: Column[] = [
    ...(shardOf ? [['shard', (one) => one.name] satisfies Column] : []),
    ['order', (one) => one.orderId],
    ...(orders.number ? [['number', (one) => one.number] satisfies Column] : []),
    ['cancelled', (one) => one.localTime],
    ...orders.fields.map((name): Column => [name, ({ fields }) => fieldIn(fields, name)]),
    ...[...sqlSteps, ...followUps].map(
      ({ kind, name }): Column => [
        name,
        (one) => (kind === 'restore' && one.fields ? restored(one, name) : one.steps[name]),
      ],
    ),
    ['notes', notesOn],
  ];
  return { head: columns.map(([title]) => title), row: (one) => columns.map(([, cell]) => textOf(cell(one))) };
}

/** With a byte order mark, without which Excel reads UTF-8 in the system's own code page. */
export async function* csvOf(config: Config, pages: History['pages']): AsyncGenerator<string> {
  const { head, row } = sheetOf(config);
  const options = { record_delimiter: 'windows', quoted_match: /[\r\n\t;]/, cast: { string: asText } } as const;
  yield stringify([head], { ...options, bom: true });
  for await (const page of pages) yield stringify(page.map(row), options);
}

/** Excel rounds a number to 15 digits, drops leading zeros, and takes `3-4` for a date. A tab at the end keeps text text. */
function asText(cell: string): string {
  const isNumber = /^-?(0|[1-9]\d{0,10})(\.\d+)?$/.test(cell) && cell.replace(/\D|0+$/g, '').length <= 15;
  if (isNumber || /^\d{4}-\d\d-\d\d [\d:]{8}$/.test(cell)) return cell;
  return cell.replace(FORMULA, "'$&") + (CONVERTED.test(cell) ? '\t' : '');
}

function restored({ gave }: Cancellation, name: string): string {
  return gave
    .flatMap(({ step, table, target, amount }) => (step === name ? `${table} ${target} × ${amount}` : []))
    .join('; ');
}

function notesOn({ gave, missed, unfinished, latePayment, note }: Cancellation): string {
  const notes = [
    latePayment && `paid late, and ${latePayment}`,
    ...missed.map(
      ({ step, table, target, amount }) => `${step} found no row for ${[table, target].join(' ').trim()} × ${amount}`,
    ),
    note,
    unfinished && `has not passed ${unfinished}`,
    ...gave.map(({ step, table, target, amount }) => !table && `${step} gave ${target} × ${amount}`),
  ];
  return notes.filter(Boolean).join('; ');
}

/** The record spells a column as the table does. */
function fieldIn(fields: Cancellation['fields'], name: string): unknown {
  return Object.entries(fields ?? {}).find(([own]) => own.toLowerCase() === name.toLowerCase())?.[1];
}

function textOf(value: unknown): string {
  return typeof value === 'string' ? value : value === null || value === undefined ? '' : JSON.stringify(value);
}
