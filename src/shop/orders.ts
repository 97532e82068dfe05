/** Reads, locks and cancels orders by id. */
import type { Knex } from 'knex';
import type { Config, Mapping } from '../config/config.ts';
import { ConfigError } from '../config/error.ts';
import { Failure } from '../failure.ts';
import { assignmentsIn } from '../sql/assignments.ts';
import { predicate } from '../sql/fragments.ts';
import { identifier } from '../sql/literals.ts';
import { execute, jsonRow, select } from '../sql/query.ts';
import type { Column } from '../sql/tables.ts';
import { NOW_MS } from '../time/clock.ts';
import { type DeadlineColumns, Deadlines, firstMatch } from './deadlines.ts';
import { type KeyedTable, keyedBy, locateColumn, locateTable } from './locate.ts';
import { timeColumnOf } from './time-column.ts';

export type Order = {
  id: string;
  unpaid: boolean;
  paid: boolean;
  /** Whether `orders.cancelled` holds. Only `cancelVia` has it. */
  cancelled: boolean;
  /** The value of the time column, which tells one cancellation of this order from another. */
  stamp: string;
  deadline: number | null;
  /** The position of the payment channel that it matches. */
  channel: number | null;
  /** The database's time when the row was read. */
  readAt: number;
};

type OrderRow = DeadlineColumns & Record<'id' | 'unpaid' | 'paid' | 'cancelled' | 'channel' | 'readAt', unknown>;

export async function openOrders(db: Knex, config: Config): Promise<Orders> {
  const { source, orders: mapping } = config;
  const table = await locateTable(db, mapping.table, `${source}: orders.table`);
  const keyed = keyedBy(table, mapping.id, `${source}: orders.id`);
  if (!keyed.index) {
    throw new ConfigError(
      `${source}: orders.id is "${mapping.id}", but no index starts with it. Name the primary key.`,
    );
  }
  const setting = `${source}: orders.${mapping.time.key}`;
  const column = locateColumn(table, mapping.time.column, setting);
  if (column.type === 'datetime' && !mapping.timezone) {
    throw new ConfigError(
      `${source}: orders.timezone is missing, and ${column.name} is a DATETIME, which stores no zone. ` +
        'Set it to the zone the shop writes in, such as Asia/Shanghai, +08:00 or UTC.',
    );
  }
  const time = timeColumnOf(column, identifier(`${table.name}.${column.name}`), mapping);
  if (!time) {
    throw new ConfigError(
      `${setting} is "${column.name}", a ${column.type}. Name a DATETIME, TIMESTAMP or integer column.`,
    );
  }
  const fields = mapping.fields.map((field) => locateColumn(table, field, `${source}: orders.fields`));
  return new Orders(config, keyed, column, new Deadlines(mapping, time), fields);
}

export class Orders {
  readonly mapping: Mapping;
  private readonly columns: string;

  constructor(
    config: Config,
    readonly keyed: KeyedTable,
    readonly timeColumn: Column,
    readonly deadlines: Deadlines,
    private readonly fieldColumns: Column[],
  ) {
    this.mapping = config.orders;
    const { unpaid, paid, cancel } = this.mapping;
    const { channels } = config.payment;
    const columns = [
      `${keyed.key} AS id, ${predicate(unpaid)} IS TRUE AS unpaid, ${deadlines.columns}, ${NOW_MS} AS readAt`,
      paid && `${predicate(paid)} IS TRUE AS paid`,
      cancel.kind === 'via' && `${predicate(cancel.cancelled)} IS TRUE AS cancelled`,
      channels.length > 0 && `${firstMatch(channels)} AS channel`,
    ];
    this.columns = columns.filter(Boolean).join(', ');
  }

  /** The id in this text, or `undefined` if no order could have it. */
  parseId(text: string): string | undefined {
    return this.keyed.type.parse(text);
  }

  /** Leaves out ids that the column cannot hold, such as the journal's from before the column's type was changed. */
  idList(ids: string[]): string {
    return this.keyed.type.list(ids);
  }

  read(db: Knex, ids: string[]): Promise<Map<string, Order>> {
    return this.fetch(db, ids, '');
  }

  /** Locks those that are unpaid, and skips any that somebody else holds. */
  lockUnpaid(trx: Knex.Transaction, ids: string[]): Promise<Map<string, Order>> {
    return this.fetch(trx, ids, `AND ${predicate(this.mapping.unpaid)} FOR UPDATE SKIP LOCKED`);
  }

  /** Those that match `orders.paid`. */
  readPaid(db: Knex, ids: string[]): Promise<Map<string, Order>> {
    return this.fetch(db, ids, `AND ${predicate(this.mapping.paid ?? 'FALSE')}`);
  }

  /** The last entry of the id's index, so it costs next to nothing. */
  async highestId(db: Knex): Promise<string> {
    const { key, from, type } = this.keyed;
    const [row] = await select<{ id: unknown }>(db, `SELECT ${key} AS id FROM ${from} ORDER BY ${key} DESC LIMIT 1`);
    return type.read(row?.id);
  }

  /** Keyed by the id as stored, so an id that only matched through the collation finds nothing. */
  private async fetch(db: Knex, ids: string[], rest: string): Promise<Map<string, Order>> {
    const orders = new Map<string, Order>();
    if (ids.length === 0) return orders;
    const timeouts = await this.deadlines.timeouts(db);
    const sql = `SELECT ${this.columns} FROM ${this.keyed.from} ${this.where(ids)} ${rest}`;
    for (const row of await select<OrderRow>(db, sql)) {
      const id = this.keyed.type.read(row.id);
      orders.set(id, {
        id,
        unpaid: Number(row.unpaid) === 1,
        paid: Number(row.paid) === 1,
        cancelled: Number(row.cancelled) === 1,
        stamp: String(row.stamp ?? ''),
        deadline: this.deadlines.of(row, timeouts),
        channel: (row.channel ?? null) === null ? null : Number(row.channel),
        readAt: Number(row.readAt),
      });
    }
    return orders;
  }

  /** Applies `set` to orders that this transaction has locked, and proves that it ended them. */
  async cancel(trx: Knex.Transaction, ids: string[], set: string): Promise<void> {
    if ((await execute(trx, this.cancelStatement(ids, set))) > ids.length) {
      throw new Failure('permanent', 'Several rows have this id. orders.id must be unique.', {
        reason: 'id is not unique',
      });
    }
    const { from } = this.keyed;
    const left = await select(
      trx,
      `SELECT 1 FROM ${from} ${this.where(ids)} AND ${predicate(this.mapping.unpaid)} LIMIT 1`,
    );
    if (left.length > 0) {
      throw new Failure(
        'permanent',
        'The order still matches orders.unpaid after orders.cancel, so it was rolled back.',
        {
          reason: 'still unpaid after cancel',
        },
      );
    }
  }

  /** The columns of `orders.fields`, by order. */
  async fields(db: Knex, ids: string[]): Promise<Map<string, Record<string, unknown>>> {
    if (this.fieldColumns.length === 0 || ids.length === 0) return new Map();
    const columns = this.fieldColumns.map(({ name, type }) =>
      // The driver hands a BIT over as bytes.
      type === 'bit' ? `${identifier(name)} + 0 AS ${identifier(name)}` : identifier(name),
    );
    const rows = await select<Record<string, unknown>>(
      db,
      `SELECT ${this.keyed.key} AS \`:id\`, ${columns.join(', ')} FROM ${this.keyed.from} ${this.where(ids)}`,
    );
    return new Map(rows.map(({ ':id': id, ...fields }) => [this.keyed.type.read(id), jsonRow(fields)]));
  }

  /** Whether any write to an order may change its time column, so that a new value does not prove a reopening. */
  get timeMoves(): boolean {
    const { time, cancel } = this.mapping;
    if (this.timeColumn.autoUpdates) return true;
    if (cancel.kind === 'via') return time.key === 'timeoutFrom';
    return assignmentsIn(cancel.set).some(({ column }) => column === this.timeColumn.name.toLowerCase());
  }

  matchStatement(fragment: string): string {
    return `SELECT 1 FROM ${identifier(this.mapping.table)} WHERE ${predicate(fragment)}`;
  }

  cancelStatement(ids: string[], set: string): string {
    return `UPDATE ${this.keyed.from} SET ${set}\n${this.where(ids)}`;
  }

  private where(ids: string[]): string {
    return `WHERE ${this.keyed.key} IN (${this.idList(ids)})`;
  }
}
