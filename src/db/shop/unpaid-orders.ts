/** Unpaid orders by deadline. Plain reads: nothing here takes a lock. */
import type { Knex } from 'knex';
import { predicate } from '../../lib/sql/fragments.ts';
import { identifier } from '../../lib/sql/literals.ts';
import { select } from '../query.ts';
import { SlowReader } from '../slow-reader.ts';
import { indexesOf } from '../tables.ts';
import type { DeadlineColumns, Timeouts } from './deadlines.ts';
import type { Orders } from './orders.ts';
import { scanIndexes } from './scan-index.ts';

export type UnpaidOrder = { id: string; stamp: string; deadline: number };
export type NewestOrder = { id: string; unpaid: boolean; deadline: number | null };
/** Deadlines from `from` to `to`, both included. */
export type Range = { from: number; to: number; timeouts: Timeouts };

type DueRow = DeadlineColumns & { id: unknown; position: string | number };

const PAGE_SIZE = 1000;
/** How many of the latest rows `newest` looks at. */
const NEWEST_ROWS = 200;

export class UnpaidOrders {
  readonly reader: SlowReader;
  /** Whether the latest pages came in the order of their time. */
  byTime = false;
  private readonly table: string;
  private readonly time: string;
  private readonly unpaid: string;

  constructor(
    private readonly db: Knex,
    private readonly orders: Orders,
  ) {
    this.reader = new SlowReader(db);
    this.table = identifier(orders.mapping.table);
    this.time = `${this.table}.${identifier(orders.timeColumn.name)}`;
    this.unpaid = predicate(orders.mapping.unpaid);
  }

  timeouts(): Promise<Timeouts> {
    return this.orders.deadlines.timeouts(this.db);
  }

  /** Without an index, each page by time would walk the whole table. Pages by id walk it once in all. */
  async *pages(range: Range): AsyncGenerator<UnpaidOrder[]> {
    const byTime = (this.byTime = await this.usesTimeIndex(range));
    let last: DueRow | undefined;
    do {
      const rows = await this.reader.select<DueRow>(this.pageStatement(range, byTime, last));
      yield this.withDeadlines(rows, range.timeouts).filter(
        ({ deadline }) => deadline >= range.from && deadline <= range.to,
      );
      last = rows[PAGE_SIZE - 1];
    } while (last);
  }

  /** Near a clock change it may include up to an hour more at either end. */
  async count(range: Range): Promise<number> {
    const [row] = await this.reader.select<{ n: string }>(
      `SELECT COUNT(*) AS n FROM ${this.table} WHERE ${this.within(range)}`,
    );
    return Number(row?.n);
  }

  /** The latest orders, unpaid or not, newest first. */
  async newest(timeouts: Timeouts): Promise<NewestOrder[]> {
    const { keyed, deadlines } = this.orders;
    const rows = await this.reader.select<DueRow & { unpaid: unknown }>(
      `SELECT ${keyed.key} AS id, ${deadlines.columns}, ${this.unpaid} IS TRUE AS unpaid FROM ${this.table}
       ORDER BY ${keyed.type.kind === 'integer' ? keyed.key : this.time} DESC LIMIT ${NEWEST_ROWS}`,
    );
    return rows.map((row) => ({
      id: keyed.type.read(row.id),
      unpaid: Number(row.unpaid) === 1,
      deadline: deadlines.of(row, timeouts),
    }));
  }

  /** Asked afresh each time, so that an index added to a running shop is used. */
  async usesTimeIndex(range: Range): Promise<boolean> {
    const plan = await select<{ key: string | null; table: string | null }>(
      this.db,
      `EXPLAIN ${this.pageStatement(range, true)}`,
    );
    const name = this.orders.mapping.table.split('.').at(-1);
    const key = plan.find(({ table }) => table === name)?.key;
    return (await this.timeIndexes()).some((index) => index === key);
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
      WHERE ${conditions.join(' AND ')} ORDER BY ${byTime ? `${this.time}, ` : ''}${keyed.key} LIMIT ${PAGE_SIZE}`;
  }

  private within({ from, to, timeouts }: Range): string {
    const { keyed, deadlines } = this.orders;
    // A row whose id is NULL or empty cannot be named, and would fail the group that it is in.
    return `${this.unpaid} AND ${deadlines.between(from, to, timeouts)} AND LENGTH(${keyed.key}) > 0`;
  }

  private withDeadlines(rows: DueRow[], timeouts: Timeouts): UnpaidOrder[] {
    const { deadlines, keyed } = this.orders;
    const orders: UnpaidOrder[] = [];
    for (const row of rows) {
      const deadline = deadlines.of(row, timeouts);
      if (deadline !== null) orders.push({ id: keyed.type.read(row.id), stamp: String(row.stamp), deadline });
    }
    return orders;
  }
}
