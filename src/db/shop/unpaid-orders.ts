/** Unpaid orders by deadline. Plain reads: nothing here takes a lock. */

import type { Knex } from 'knex';
import { paged } from '../../lib/lists.ts';
import { identifier, predicate } from '../../lib/sql/literals.ts';
import { badRowIn, type PlanRow, planOf, readSparing } from '../query.ts';
import { SlowReader } from '../slow-reader.ts';
import { indexesOf } from '../tables.ts';
import { type DeadlineColumns, storedTimeOf, type Timeouts } from './deadlines.ts';
import type { Orders } from './orders.ts';
import { scanIndexes } from './scan-index.ts';

export type UnpaidOrder = { id: string; storedTime: string; deadline: number };
/** `time` is the order's own, before any timeout is added. */
export type NewestOrder = {
  id: string;
  storedTime: string;
  unpaid: boolean;
  time: number | null;
  deadline: number | null;
};
/** Deadlines from `from` to `to`, both included. */
export type Range = { from: number; to: number; timeouts: Timeouts };

type DueRow = DeadlineColumns & { id: unknown; position: string | number; unpaid?: unknown };

const PAGE_SIZE = 1000;
/** How many of the latest rows `newest` looks at. */
export const NEWEST_ROWS = 200;
const MAX_NAMED = 20;

export class UnpaidOrders {
  readonly reader: SlowReader;
  /** Whether the latest pages came in the order of their time. */
  byTime = false;
  /** The orders on which a predicate fails, with the server's reason. All others are read without them. */
  readonly unreadable = new Map<string, string>();
  private readonly table: string;
  private readonly unpaid: string;

  constructor(
    private readonly db: Knex,
    private readonly orders: Orders,
  ) {
    this.reader = new SlowReader(db);
    this.table = identifier(orders.mapping.table);
    this.unpaid = predicate(orders.mapping.unpaid);
  }

  timeouts(): Promise<Timeouts> {
    return this.orders.deadlines.timeouts(this.db);
  }

  async *pages(range: Range): AsyncGenerator<UnpaidOrder[]> {
    // Without an index, each page by time would walk the whole table. Pages by id walk it once in all.
    const byTime = (this.byTime = await this.usesTimeIndex(range));
    const read = (last?: DueRow): Promise<DueRow[]> => this.reader.select(this.pageStatement(range, byTime, last));
    try {
      for await (const rows of paged(PAGE_SIZE, read)) yield this.dueWithin(range, rows);
    } catch (error) {
      badRowIn(error);
      this.byTime = false;
      for await (const rows of this.carefulPages(range)) yield this.dueWithin(range, rows);
    }
  }

  /** Near a clock change it may include up to an hour more at either end. */
  async count(range: Range): Promise<number> {
    const sql = `SELECT COUNT(*) AS n FROM ${this.table} WHERE ${this.within(range)}`;
    const rows = await this.reader.select<{ n: string }>(sql).catch(unlessBadRow);
    let count = Number(rows?.[0]?.n ?? 0);
    if (!rows) for await (const page of this.carefulPages(range)) count += page.length;
    return count;
  }

  /** A query that has a row for each order in the range. */
  query(range: Range): string {
    return `SELECT 1 FROM ${this.table} WHERE ${this.within(range)}`;
  }

  /** A query that has a row unless this is still the first of the `newest`. */
  placedSince(id: string | undefined): string {
    const { key, type } = this.orders.keyed;
    const first = `SELECT ${key} AS id ${this.newestFirst} LIMIT 1`;
    return id === undefined ? first : `SELECT 1 FROM (${first}) AS newest WHERE id <> ${type.list([id])}`;
  }

  /** The latest orders, newest first. Those that are no longer unpaid are among them only where an index has them in order. */
  async newest(timeouts: Timeouts): Promise<NewestOrder[]> {
    const { keyed, deadlines, age } = this.orders;
    const rows =
      (await this.reader
        .select<DueRow>(`SELECT ${this.columns} ${this.newestFirst} LIMIT ${NEWEST_ROWS}`)
        .catch(unlessBadRow)) ??
      (await this.readEach(await this.idsIn(`FROM ${this.table} ORDER BY ${age} DESC LIMIT ${NEWEST_ROWS}`)));
    return rows.map((row) => ({
      id: keyed.type.read(row.id),
      storedTime: storedTimeOf(row),
      unpaid: Number(row.unpaid) === 1,
      time: deadlines.timeOf(row),
      deadline: deadlines.of(row, timeouts),
    }));
  }

  /** Forgets the unreadable orders that have been mended. */
  async recheckUnreadable(): Promise<void> {
    const ids = [...this.unreadable.keys()];
    this.unreadable.clear();
    await this.readEach(ids);
  }

  /** For a range in which a predicate fails on some row: all orders of that time by id, and then those that can be read. */
  private async *carefulPages({ from, to, timeouts }: Range): AsyncGenerator<DueRow[]> {
    const { keyed, deadlines } = this.orders;
    const all = `FROM ${this.table} WHERE ${deadlines.around(from, to, timeouts)} AND LENGTH(${keyed.key}) > 0`;
    const pages = paged<string>(PAGE_SIZE, (last) => {
      const after = last ? `AND ${keyed.key} > ${keyed.type.list([last])}` : '';
      return this.idsIn(`${all} ${after} ORDER BY ${keyed.key} LIMIT ${PAGE_SIZE}`);
    });
    for await (const ids of pages) yield (await this.readEach(ids)).filter(({ unpaid }) => Number(unpaid) === 1);
  }

  private async idsIn(rest: string): Promise<string[]> {
    const { key, type } = this.orders.keyed;
    return (await this.reader.select<{ id: unknown }>(`SELECT ${key} AS id ${rest}`)).map(({ id }) => type.read(id));
  }

  private async readEach(ids: string[]): Promise<DueRow[]> {
    const { from, key, type } = this.orders.keyed;
    const rows = await readSparing(
      ids,
      (some) => this.reader.select<DueRow>(`SELECT ${this.columns} FROM ${from} WHERE ${key} IN (${type.list(some)})`),
      (id, { reason }) => this.unreadable.size < MAX_NAMED && this.unreadable.set(id, reason),
    );
    return rows.toSorted((a, b) => ids.indexOf(type.read(a.id)) - ids.indexOf(type.read(b.id)));
  }

  /** Random ids say nothing of age, and the scan's own index has only the unpaid orders in the order of their time. */
  private get newestFirst(): string {
    const { keyed, age } = this.orders;
    const sorted = keyed.table.indexes.some(({ columns }) => identifier(`${keyed.table.name}.${columns[0]}`) === age);
    return `FROM ${this.table} ${sorted ? '' : `WHERE ${this.unpaid}`} ORDER BY ${age} DESC`;
  }

  private get columns(): string {
    return `${this.orders.keyed.key} AS id, ${this.orders.deadlines.columns}, ${this.unpaid} IS TRUE AS unpaid`;
  }

  /** Asked afresh each time, so that an index added to a running shop is used. */
  async usesTimeIndex(range: Range): Promise<boolean> {
    if (!this.orders.deadlines.time.column) return false;
    const plan = await this.planFor(this.pageStatement(range, true));
    return (await this.timeIndexes()).some((index) => index === plan?.key);
  }

  /** How many rows the server expects to read for the range. */
  async rowsToRead(range: Range): Promise<number> {
    return Number((await this.planFor(this.query(range)))?.rows ?? 0);
  }

  private async planFor(sql: string): Promise<PlanRow | undefined> {
    const name = this.orders.mapping.table.split('.').at(-1);
    return (await planOf(this.db, sql)).find(({ table }) => table === name);
  }

  /** The names of the indexes that can serve the scan. */
  async timeIndexes(): Promise<string[]> {
    return scanIndexes(this.orders, await indexesOf(this.db, this.orders.mapping.table)).map(({ name }) => name);
  }

  private pageStatement(range: Range, byTime: boolean, last?: DueRow): string {
    const { keyed, deadlines } = this.orders;
    const conditions = [this.within(range)];
    if (last) {
      const laterId = `${keyed.key} > ${keyed.type.literalOf(last.id)}`;
      conditions.push(byTime ? deadlines.time.past(String(last.position), laterId) : laterId);
    }
    return `SELECT ${keyed.key} AS id, ${deadlines.time.position} AS position, ${deadlines.columns} FROM ${this.table}
      WHERE ${conditions.join(' AND ')} ORDER BY ${byTime ? `${deadlines.time.sql}, ` : ''}${keyed.key} LIMIT ${PAGE_SIZE}`;
  }

  private within({ from, to, timeouts }: Range): string {
    const { keyed, deadlines } = this.orders;
    // A row whose id is NULL or empty cannot be named, and would fail the group that it is in.
    return `${this.unpaid} AND ${deadlines.between(from, to, timeouts)} AND LENGTH(${keyed.key}) > 0`;
  }

  private dueWithin({ from, to, timeouts }: Range, rows: DueRow[]): UnpaidOrder[] {
    const { deadlines, keyed } = this.orders;
    return rows.flatMap((row) => {
      const deadline = deadlines.of(row, timeouts);
      if (deadline === null || deadline < from || deadline > to) return [];
      return { id: keyed.type.read(row.id), storedTime: storedTimeOf(row), deadline };
    });
  }
}

const unlessBadRow = (error: unknown): undefined => void badRowIn(error);
