/** Reads, locks and cancels orders by id. */

import type { Knex } from 'knex';
import type { Channel, Config, Mapping } from '../../config/config.ts';
import { Failure } from '../../lib/failure.ts';
import { namesIn } from '../../lib/sql/assignments.ts';
import { identifier, predicate } from '../../lib/sql/literals.ts';
import { readStatement } from '../../lib/sql/statement.ts';
import { flatten, textOf } from '../../lib/sql/tokens.ts';
import { NOW_MS } from '../../lib/time/clock.ts';
import { withoutWaiting } from '../dialect.ts';
import type { KeyType } from '../key-type.ts';
import { execute, isTooLarge, jsonRow, type Row, readSparing, select, selectToSend, tooLarge } from '../query.ts';
import type { Column, Table } from '../tables.ts';
import { cancelledCondition } from './cancelled.ts';
import { type DeadlineColumns, Deadlines, firstMatch, storedTimeOf } from './deadlines.ts';
import { type Footprint, reading } from './footprint.ts';
import { forcing, locateColumn, locateId, locateKey, locateTable } from './locate.ts';
import { openTime } from './order-time.ts';
import { shareLocks } from './share-locks.ts';
import { type Sharing, sharingOf } from './shared-ids.ts';

export type Order = {
  id: string;
  unpaid: boolean;
  paid: boolean;
  /** Whether it reads as cancelled. That is only asked with `cancelVia` or `orders.paid`. */
  cancelled: boolean;
  /** The order's own time, which tells one cancellation of this order from another. */
  storedTime: string;
  /** The time that the deadline is worked out from, as the server gave it. */
  reading: string;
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
  const id = locateId(table, mapping.id, `${source}: orders.id`);
  const keyed = {
    table,
    ...id,
    key: identifier(`${table.name}.${id.name}`),
    get from() {
      return forcing(table, [id.name]);
    },
  };
  const time = await openTime(db, table, mapping, source);
  if (mapping.number) locateKey(table, mapping.number, `${source}: orders.number`);
  const fields = mapping.fields.map((field) => locateColumn(table, field, `${source}: orders.fields`));
  return new Orders(db, config, keyed, new Deadlines(mapping, time), fields);
}

export class Orders {
  readonly mapping: Mapping;
  /** `orders.cancel`, if that is a SET clause. */
  readonly set: string;
  /** SQL that is highest for the newest order. */
  readonly age: string;
  readonly sharing: Sharing;
  private readonly channels: Channel[];
  private readonly columns: string;
  /** What the last check before a cancellation reads. The first of its reads is the order's row. */
  readonly lastCheck: Footprint;
  /** The columns, locking what they read in other rows, if they read any. */
  readonly lockingColumns?: string;

  constructor(
    db: Knex,
    config: Config,
    readonly keyed: Keyed,
    readonly deadlines: Deadlines,
    private readonly fieldColumns: Column[],
  ) {
    this.mapping = config.orders;
    this.set = this.mapping.cancel.kind === 'set' ? this.mapping.cancel.set : '';
    const [time] = keyed.type.kind === 'integer' ? [] : deadlines.time.inputs;
    this.age = time ? identifier(`${keyed.table.name}.${time.name}`) : keyed.key;
    this.sharing = sharingOf(keyed.table, keyed.name, this.mapping);
    this.channels = config.payment.channels;
    this.columns = this.selectList();
    this.lastCheck = this.selecting(this.columns);
    this.lockingColumns = this.lockingList(db);
  }

  /** The id in this text, or `undefined` if no order could have it. */
  parseId(text: string): string | undefined {
    return this.keyed.type.parse(text);
  }

  read(db: Knex, ids: string[]): Promise<Map<string, Order>> {
    return this.fetch(db, ids, '');
  }

  async readOne(db: Knex, id: string): Promise<Order | undefined> {
    return (await this.read(db, [id])).get(id);
  }

  /** Leaves out each order whose data breaks one of the mapping's fragments. */
  async readSparing(db: Knex, ids: string[], onBad?: (id: string) => void): Promise<Map<string, Order>> {
    return new Map(await readSparing(ids, (some) => this.read(db, some), onBad));
  }

  /**
   * Locks those that are unpaid, and skips any that somebody else holds. Rows of other tables that the predicates read
   * are locked too. A busy one of those fails the statement, since to NOT EXISTS a skipped payment is no payment.
   */
  async lockUnpaid(trx: Knex, ids: string[]): Promise<Map<string, Order>> {
    const locked = await this.fetch(trx, ids, `AND ${predicate(this.mapping.unpaid)} FOR UPDATE SKIP LOCKED`);
    // A statement of its own, since MariaDB takes NOWAIT for the whole of one.
    return this.lockingColumns ? this.fetch(trx, [...locked.keys()], '', this.lockingColumns) : locked;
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
      const twin = orders.get(id);
      if (twin) twin.paid ||= Number(row.paid) === 1;
      // Of rows that share an id, the unpaid one is the order.
      if (twin && Number(row.unpaid) !== 1) continue;
      orders.set(id, {
        id,
        unpaid: Number(row.unpaid) === 1,
        paid: Number(row.paid) === 1 || twin?.paid === true,
        cancelled: Number(row.cancelled) === 1,
        storedTime: storedTimeOf(row),
        reading: String(('reading' in row ? row.reading : row.storedTime) ?? ''),
        deadline: this.deadlines.of(row, timeouts),
        channel: (row.channel ?? null) === null ? null : Number(row.channel),
        readAt: Number(row.readAt),
      });
    }
    return orders;
  }

  /** For orders that this transaction has locked. */
  async cancel(trx: Knex, ids: string[]): Promise<number> {
    const matched = ids.length === 0 ? 0 : await execute(trx, withoutWaiting(trx, this.cancelStatement(ids)));
    if (matched <= ids.length) return matched;
    throw new Failure('permanent', { code: 'id is not unique' });
  }

  /** An order that is left unpaid would be cancelled again, and one that is left paid would be refunded. */
  async proveCancelled(trx: Knex, ids: string[]): Promise<void> {
    const [unpaid, paid] = [this.mapping.unpaid, this.mapping.paid ?? 'FALSE'].map(predicate);
    const sql = `SELECT ${unpaid} IS TRUE AS unpaid FROM ${this.keyed.from} ${this.where(ids)} AND (${unpaid} OR ${paid})`;
    const [left] = await select(trx, `${sql} LIMIT 1`);
    if (!left) return;
    throw new Failure('permanent', { code: Number(left.unpaid) ? 'still unpaid after cancel' : 'paid after cancel' });
  }

  /** `orders.number`, by order. */
  async numbers(db: Knex, ids: string[]): Promise<Map<string, string>> {
    const { number } = this.mapping;
    if (!number || ids.length === 0) return new Map();
    const sql = `SELECT ${this.keyed.key} AS id, ${identifier(number)} AS number FROM ${this.keyed.from} ${this.where(ids)}`;
    const rows = (await select(db, sql)).filter((row) => row.number !== null);
    return new Map(rows.map((row) => [this.keyed.type.read(row.id), String(jsonRow(row).number)]));
  }

  /** The order's own columns that `unpaid` and `paid` test, for a person to read. */
  async tested(db: Knex, id: string): Promise<Row> {
    const names = namesIn(`${this.mapping.unpaid}\n${this.mapping.paid ?? ''}`);
    const columns = this.keyed.table.columns.filter(
      ({ name }) => name !== this.keyed.name && names.includes(name.toLowerCase()),
    );
    return (await this.fields(db, [id], columns)).get(id) ?? {};
  }

  /** The columns of `orders.fields`, by order. */
  async fields(db: Knex, ids: string[], wanted = this.fieldColumns): Promise<Map<string, Row>> {
    if (wanted.length === 0 || ids.length === 0) return new Map();
    const columns = wanted.map(({ name, type }) =>
      // The driver hands a BIT over as bytes.
      type === 'bit' ? `${identifier(name)} + 0 AS ${identifier(name)}` : identifier(name),
    );
    const last = this.sharing.unique ? '' : ` ORDER BY ${predicate(this.mapping.unpaid)} IS TRUE`;
    const rows = await selectToSend(
      db,
      ids,
      `SELECT ${this.keyed.key} AS \`:id\`, ${columns.join(', ')} FROM ${this.keyed.from} ${this.where(ids)}${last}`,
    );
    const byOrder = new Map(rows.map(({ ':id': id, ...fields }) => [this.keyed.type.read(id), jsonRow(fields)]));
    if ([...byOrder.values()].some(isTooLarge)) throw tooLarge();
    return byOrder;
  }

  matchStatement(fragment: string): string {
    return `SELECT 1 FROM ${identifier(this.mapping.table)} WHERE ${predicate(fragment)}`;
  }

  cancelStatement(ids: string[]): string {
    const only = this.sharing.unique ? '' : ` AND ${predicate(this.mapping.unpaid)}`;
    return `UPDATE ${this.keyed.from} SET ${this.set}\n${this.where(ids)}${only}`;
  }

  /** What a condition of the mapping reads. */
  reading(key: 'unpaid' | 'paid'): Footprint {
    return this.selecting(predicate(this.mapping[key] ?? 'FALSE'));
  }

  private selecting(list: string): Footprint {
    return reading(
      readStatement(`SELECT ${list} FROM ${identifier(this.keyed.table.name)} WHERE ${this.keyed.key} = :id`),
    );
  }

  /**
   * All that `unpaid` and `paid` read is locked. For the deadline and the channel, only the rows that hold the order's
   * id are, since the others are settings that many orders share.
   */
  private lockingList(db: Knex): string | undefined {
    const { statement, reads } = this.lastCheck;
    const [list = []] = statement.rows;
    const deciding = new Set(
      list.filter((item) => ['unpaid', 'paid'].includes(String(item.at(-1)?.name))).flatMap((item) => flatten(item)),
    );
    const locked = reads.slice(1).filter(({ reference, ownedBy }) => deciding.has(reference.token) || ownedBy.size > 0);
    return locked.length > 0 ? list.map((item) => textOf(item, shareLocks(db, locked))).join() : undefined;
  }

  /** What makes an `Order`. */
  private selectList(): string {
    const { unpaid, paid, cancel } = this.mapping;
    const holds = (fragment: string): string => `${predicate(fragment)} IS TRUE`;
    const columns = [
      `${this.keyed.key} AS id, ${holds(unpaid)} AS unpaid, ${this.deadlines.columns}, ${NOW_MS} AS readAt`,
      paid && `${holds(paid)} AS paid`,
      (paid || cancel.kind === 'via') && `${holds(cancelledCondition(this.mapping, this.keyed.table))} AS cancelled`,
      this.channels.length > 0 && `${firstMatch(this.channels)} AS channel`,
    ];
    return columns.filter(Boolean).join(', ');
  }

  where(ids: string[]): string {
    return `WHERE ${this.keyed.key} IN (${this.keyed.type.list(ids)})${this.sharing.scope}`;
  }
}
