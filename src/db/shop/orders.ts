/** Reads, locks and cancels orders by id. */
import type { Knex } from 'knex';
import type { Channel, Config, Mapping } from '../../config/config.ts';
import { ConfigError } from '../../config/error.ts';
import { Failure } from '../../lib/failure.ts';
import { assignmentsIn } from '../../lib/sql/assignments.ts';
import { predicate } from '../../lib/sql/fragments.ts';
import { identifier } from '../../lib/sql/literals.ts';
import { hasSubquery, lockSubqueries } from '../../lib/sql/statement.ts';
import { NOW_MS } from '../../lib/time/clock.ts';
import { forShare } from '../connect.ts';
import type { KeyType } from '../key-type.ts';
import { execute, jsonRow, select, selectToSend } from '../query.ts';
import { type Column, indexStartingWith, type Table } from '../tables.ts';
import { type DeadlineColumns, Deadlines, firstMatch } from './deadlines.ts';
import { forcing, locateColumn, locateKey, locateTable } from './locate.ts';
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

/** The orders table and its id: the column's `name`, the table for FROM or UPDATE, and the column quoted in full. */
type Keyed = { table: Table; name: string; type: KeyType; from: string; key: string };
type OrderRow = DeadlineColumns & Record<'id' | 'unpaid' | 'paid' | 'cancelled' | 'channel' | 'readAt', unknown>;

export async function openOrders(db: Knex, config: Config): Promise<Orders> {
  const { source, orders: mapping } = config;
  const table = await locateTable(db, mapping.table, `${source}: orders.table`);
  const id = locateKey(table, mapping.id, `${source}: orders.id`);
  const keyed = {
    table,
    ...id,
    key: identifier(`${table.name}.${id.name}`),
    get from() {
      return forcing(table, id.name);
    },
  };
  if (!indexStartingWith(table, id.name)) {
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
  /** `orders.cancel`, or nothing where the shop's own code cancels. */
  readonly set: string;
  private readonly channels: Channel[];
  private readonly columns: string;

  constructor(
    config: Config,
    readonly keyed: Keyed,
    readonly timeColumn: Column,
    readonly deadlines: Deadlines,
    private readonly fieldColumns: Column[],
  ) {
    this.mapping = config.orders;
    this.set = this.mapping.cancel.kind === 'sql' ? this.mapping.cancel.set : '';
    this.channels = config.payment.channels;
    this.columns = this.columnsLocking();
  }

  /** The id in this text, or `undefined` if no order could have it. */
  parseId(text: string): string | undefined {
    return this.keyed.type.parse(text);
  }

  read(db: Knex, ids: string[]): Promise<Map<string, Order>> {
    return this.fetch(db, ids, '');
  }

  /**
   * Locks those that are unpaid, and skips any that somebody else holds. Rows of other tables that the predicates read
   * are locked too. A busy one of those fails the statement, since to NOT EXISTS a skipped payment is no payment.
   */
  async lockUnpaid(trx: Knex, ids: string[]): Promise<Map<string, Order>> {
    const { unpaid, paid = '' } = this.mapping;
    const locked = await this.fetch(trx, ids, `AND ${predicate(unpaid)} FOR UPDATE SKIP LOCKED`);
    if (!hasSubquery(`${unpaid}\n${paid}`)) return locked;
    // A statement of its own, since MariaDB takes NOWAIT for the whole of one.
    return this.fetch(trx, [...locked.keys()], '', this.columnsLocking(`${forShare(trx)} NOWAIT`));
  }

  /** Those that match `orders.paid`. */
  readPaid(db: Knex, ids: string[]): Promise<Map<string, Order>> {
    return this.fetch(db, ids, `AND ${predicate(this.mapping.paid ?? 'FALSE')}`);
  }

  /** Those that match `orders.paid` or `orders.unpaid`. */
  readAlive(db: Knex, ids: string[]): Promise<Map<string, Order>> {
    return this.fetch(db, ids, `AND (${predicate(this.mapping.paid ?? 'FALSE')} OR ${predicate(this.mapping.unpaid)})`);
  }

  /** Keyed by the id as stored, so an id that only matched through the collation finds nothing. */
  private async fetch(db: Knex, ids: string[], rest: string, columns = this.columns): Promise<Map<string, Order>> {
    const orders = new Map<string, Order>();
    if (ids.length === 0) return orders;
    const timeouts = await this.deadlines.timeouts(db);
    const sql = `SELECT ${columns} FROM ${this.keyed.from} ${this.where(ids)} ${rest}`;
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

  /** For orders that this transaction has locked. */
  async cancel(trx: Knex, ids: string[]): Promise<void> {
    if (ids.length === 0 || (await execute(trx, this.cancelStatement(ids))) <= ids.length) return;
    const message = 'Several rows have this id. orders.id must be unique.';
    throw new Failure('permanent', message, { reason: 'id is not unique' });
  }

  /** An order that is left unpaid would be cancelled again, and one that is left paid would be refunded. */
  async proveCancelled(trx: Knex, ids: string[]): Promise<void> {
    const [unpaid, paid] = [this.mapping.unpaid, this.mapping.paid ?? 'FALSE'].map(predicate);
    const sql = `SELECT ${unpaid} IS TRUE AS unpaid FROM ${this.keyed.from} ${this.where(ids)} AND (${unpaid} OR ${paid})`;
    const [left] = await select(trx, `${sql} LIMIT 1`);
    if (!left) return;
    const [key, reason] = Number(left.unpaid) ? ['unpaid', 'still unpaid after cancel'] : ['paid', 'paid after cancel'];
    const message = `The order matches orders.${key} after orders.cancel, so it was rolled back.`;
    throw new Failure('permanent', message, { reason });
  }

  /** The columns of `orders.fields`, by order. */
  async fields(db: Knex, ids: string[]): Promise<Map<string, Record<string, unknown>>> {
    if (this.fieldColumns.length === 0 || ids.length === 0) return new Map();
    const columns = this.fieldColumns.map(({ name, type }) =>
      // The driver hands a BIT over as bytes.
      type === 'bit' ? `${identifier(name)} + 0 AS ${identifier(name)}` : identifier(name),
    );
    const rows = await selectToSend(
      db,
      ids,
      `SELECT ${this.keyed.key} AS \`:id\`, ${columns.join(', ')} FROM ${this.keyed.from} ${this.where(ids)}`,
    );
    return new Map(rows.map(({ ':id': id, ...fields }) => [this.keyed.type.read(id), jsonRow(fields)]));
  }

  /** Whether any write to an order may change its time column, so that a new value does not prove a reopening. */
  get timeMoves(): boolean {
    const { time, cancel } = this.mapping;
    if (this.timeColumn.autoUpdates) return true;
    if (cancel.kind === 'via') return time.key === 'timeoutFrom';
    return assignmentsIn(this.set).some(({ column }) => column === this.timeColumn.name.toLowerCase());
  }

  matchStatement(fragment: string): string {
    return `SELECT 1 FROM ${identifier(this.mapping.table)} WHERE ${predicate(fragment)}`;
  }

  cancelStatement(ids: string[]): string {
    return `UPDATE ${this.keyed.from} SET ${this.set}\n${this.where(ids)}`;
  }

  /** What makes an `Order`. `lock` is the clause for the subqueries of `unpaid` and `paid`. */
  private columnsLocking(lock?: string): string {
    const { unpaid, paid, cancel } = this.mapping;
    const holds = (fragment: string): string =>
      `${predicate(lock ? lockSubqueries(fragment, lock) : fragment)} IS TRUE`;
    const columns = [
      `${this.keyed.key} AS id, ${holds(unpaid)} AS unpaid, ${this.deadlines.columns}, ${NOW_MS} AS readAt`,
      paid && `${holds(paid)} AS paid`,
      cancel.kind === 'via' && `${holds(cancel.cancelled)} AS cancelled`,
      this.channels.length > 0 && `${firstMatch(this.channels)} AS channel`,
    ];
    return columns.filter(Boolean).join(', ');
  }

  private where(ids: string[]): string {
    return `WHERE ${this.keyed.key} IN (${this.keyed.type.list(ids)})`;
  }
}
