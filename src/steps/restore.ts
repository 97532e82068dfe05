/** Gives amounts back to rows, such as stock to SKUs. */

import type { Knex } from 'knex';
import type { RestoreStep } from '../config/config.ts';
import { withoutWaiting } from '../db/dialect.ts';
import type { KeyType } from '../db/key-type.ts';
import { badRowIn, execute } from '../db/query.ts';
import { assigning, type Footprint } from '../db/shop/footprint.ts';
import { locateTable, locateTargetKey } from '../db/shop/locate.ts';
import { columnOf, OrderSql } from '../db/shop/order-sql.ts';
import { KEYS_A_STATEMENT, type Target, TargetTable } from '../db/shop/targets.ts';
import { columnNamed } from '../db/tables.ts';
import { Failure } from '../lib/failure.ts';
import { chunksOf, groupBy } from '../lib/lists.ts';
import { incrementOf, isAdditive } from '../lib/sql/assignments.ts';
import { type Edit, type Token, textOf } from '../lib/sql/tokens.ts';
import { type Amount, formatAmount, isWhole, parseAmount, sumByKey } from './amounts.ts';

/** What one order gives to one target, over all its rows of `from`. */
export type TargetAmount = Target & { amount: Amount };
/** What one UPDATE gives to one target, for one order or for several `orders`. */
type Sum = Omit<TargetAmount, 'table'> & { orders?: number };

export class Restore {
  readonly kind = 'restore';
  readonly name: string;
  /** The columns of `from` that name a target. */
  readonly keyColumns: string[];
  readonly footprint: Footprint;
  /** Whether a row may get the sum of several orders at once. */
  private readonly sums: boolean;
  /** What each order adds whatever its amount, such as the 1 of `version = version + 1`. */
  private readonly counters: Token[];

  private constructor(
    readonly step: RestoreStep,
    readonly from: OrderSql,
    readonly table: TargetTable,
  ) {
    this.name = step.name;
    this.keyColumns = Array.isArray(step.key) ? step.key : ['target'];
    this.footprint = assigning(table.table, step.set);
    const { statement, written } = this.footprint;
    this.sums = isAdditive(statement.assignments, written[0]?.columns ?? []);
    this.counters = statement.assignments
      .flatMap((one) => incrementOf(one) ?? [])
      .filter(({ kind }) => kind === 'number');
  }

  static async open(db: Knex, step: RestoreStep, source: string, idType: KeyType): Promise<Restore> {
    const setting = `${source}: ${step.path}.restore`;
    const table = await locateTable(db, step.table, `${setting}.table`);
    const key = [step.key].flat().map((column) => locateTargetKey(table, column, `${setting}.key`));
    return new Restore(step, await OrderSql.open(db, step.from, idType), new TargetTable(table, key));
  }

  /** By order. A row with a NULL target or amount gives nothing. */
  async targetsOf(db: Knex, ids: string[], readLocks?: Edit): Promise<Map<string, TargetAmount[]>> {
    const { table } = this;
    const lines = new Map<string, TargetAmount[]>();
    for (const [id, rows] of await this.from.rowsByOrder(db, ids, false, readLocks)) {
      const own: TargetAmount[] = [];
      for (const row of rows) {
        const [values, amount] = [this.keyColumns.map((name) => columnOf(row, name)), columnOf(row, 'amount')];
        if (amount !== null && this.namesRow(values))
          own.push({ table, key: table.keyOf(values), amount: parseAmount(amount) });
      }
      lines.set(id, own);
    }
    const spellings = await table.spellings(db, lines.values());
    for (const [id, own] of lines) {
      if (spellings.size > 0) for (const line of own) line.key = spellings.get(line.key) ?? line.key;
      lines.set(id, sumByKey(own));
    }
    return lines;
  }

  /** A part of a key may be NULL where its column may, as the variant is for a product that has none. */
  private namesRow(values: unknown[]): boolean {
    const { table, columns } = this.table;
    const fits = columns.every(({ name }, at) => values[at] !== null || columnNamed(table, name)?.nullable);
    return fits && values.some((value) => value !== null);
  }

  /**
   * `lines` are those of several orders, in the orders' sequence. Their rows must be locked. For an order that is
   * `alone`, a failure names its row. Returns how many rows matched.
   */
  async apply(trx: Knex, lines: TargetAmount[], alone = false): Promise<number> {
    // A column may round a fraction, and so make less or more of a sum than of its parts.
    const rounds: Sum[][] =
      this.sums && lines.every(({ amount }) => isWhole(amount)) ? [summed(lines)] : inRounds(lines);
    let total = 0;
    for (const some of rounds.flatMap((round) => [...chunksOf(round, KEYS_A_STATEMENT)])) {
      const matched = await execute(trx, withoutWaiting(trx, this.updateStatement(some))).catch((error: unknown) =>
        alone ? this.blame(trx, some, badRowIn(error)) : Promise.reject(error),
      );
      total += matched;
      if (matched <= some.length) continue;
      throw new Failure('permanent', { code: 'key is not unique', table: this.step.table });
    }
    return total;
  }

  /** The server names a column at best, so the lines are tried one by one. The transaction is lost anyway. */
  private async blame(trx: Knex, lines: Sum[], failure: Failure): Promise<never> {
    for (const line of lines) {
      const own = await execute(trx, this.updateStatement([line])).catch(badRowIn);
      if (!(own instanceof Failure)) continue;
      const [row, amount] = [this.table.showRow(line.key), formatAmount(line.amount)];
      throw new Failure(own.class, { code: 'target refused', row, amount, quote: own.text }, own);
    }
    throw failure;
  }

  updateStatement(sums: Sum[]): string {
    const among = (some: Sum[]): string => this.table.among(some.map(({ key }) => key));
    // One branch per value, not per target: the server tries the branches one by one for every row.
    function perRow(valueOf: (sum: Sum) => Amount): string {
      const branches = [...groupBy(sums, valueOf)].map(
        ([value, alike]) => `WHEN ${among(alike)} THEN ${formatAmount(value)}`,
      );
      return `(CASE ${branches.join(' ')} END)`;
    }
    const counts = this.counters.length > 0 && sums.some(({ orders = 1 }) => orders > 1);
    const set = this.set(
      perRow(({ amount }) => amount),
      counts ? perRow(({ orders = 1 }) => orders) : undefined,
    );
    return `UPDATE ${this.table.from} SET ${set} WHERE ${among(sums)}`;
  }

  /** The SET clause, with this SQL for `:amount`, and for the number of `orders` that it stands for. */
  set(amount: string, orders?: string): string {
    return textOf(this.footprint.statement.set, (token, text) => {
      if (token.kind === 'placeholder') return amount;
      return orders && this.counters.includes(token) ? `${text} * ${orders}` : text;
    }).trim();
  }
}

function summed(lines: TargetAmount[]): Sum[] {
  const byKey = groupBy(lines, ({ key }) => key);
  return sumByKey(lines).map(({ key, amount }) => ({ key, amount, orders: byKey.get(key)?.length }));
}

/** Each target's first line is in the first round, its second in the next, and so on. */
function inRounds(lines: TargetAmount[]): TargetAmount[][] {
  const rounds: TargetAmount[][] = [];
  for (const own of groupBy(lines, ({ key }) => key).values()) {
    for (const [index, line] of own.entries()) (rounds[index] ??= []).push(line);
  }
  return rounds;
}
