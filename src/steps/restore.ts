/**
 * Gives amounts back to rows, such as stock to SKUs. The sums are made here, because a joined UPDATE changes a row
 * once however many lines match it.
 *
 * In a deadlock InnoDB kills the lighter transaction, which is the shop's checkout. So `reserve` never waits: it takes
 * the rows that are free and names the others. Only `waitFor` waits, and it is called before anything else is held.
 */
import type { Knex } from 'knex';
import type { RestoreStep } from '../config/config.ts';
import { Failure } from '../failure.ts';
import { groupBy } from '../group-by.ts';
import { type KeyedTable, keyedBy, locateTable } from '../shop/locate.ts';
import type { Orders } from '../shop/orders.ts';
import { columnOf, rowsByOrder } from '../shop/rows-by-order.ts';
import { fill } from '../sql/fragments.ts';
import { execute, select } from '../sql/query.ts';
import { type Amount, formatAmount, type Line, parseAmount, sumByTarget } from './amounts.ts';

export type Reservation = {
  lines: Map<string, Line[]>;
  /** Targets that somebody else holds, and targets that have no row. */
  busy: Set<string>;
  missing: Set<string>;
};

export async function openRestore(db: Knex, orders: Orders, step: RestoreStep, source: string): Promise<Restore> {
  const setting = `${source}: ${step.path}.restore`;
  const table = await locateTable(db, step.table, `${setting}.table`);
  return new Restore(step, orders, keyedBy(table, step.key, `${setting}.key`));
}

export class Restore {
  readonly kind = 'restore';
  readonly name: string;

  constructor(
    readonly step: RestoreStep,
    private readonly orders: Orders,
    readonly targets: KeyedTable,
  ) {
    this.name = step.name;
  }

  /** What each order gives back. A row with a NULL target or amount gives nothing. */
  async readLines(db: Knex, ids: string[]): Promise<Map<string, Line[]>> {
    const lines = new Map<string, Line[]>();
    for (const [id, rows] of await rowsByOrder(db, this.orders, this.step.from, ids)) {
      const given: Line[] = [];
      for (const row of rows) {
        if (columnOf(row, 'target') === null || columnOf(row, 'amount') === null) continue;
        given.push({ target: this.targets.type.read(row.target), amount: parseAmount(row.amount) });
      }
      lines.set(id, given);
    }
    if (this.targets.type.kind === 'text') await this.respell(db, lines);
    return lines;
  }

  async reserve(trx: Knex.Transaction, lines: Map<string, Line[]>): Promise<Reservation> {
    const wanted = targetsOf(lines);
    const won = await this.find(trx, wanted, 'FOR UPDATE SKIP LOCKED');
    const rest = wanted.filter((target) => !won.has(target));
    // To SKIP LOCKED, a missing row looks just like a busy one.
    const busy = await this.find(trx, rest);
    return { lines, busy, missing: new Set(rest.filter((target) => !busy.has(target))) };
  }

  async waitFor(trx: Knex.Transaction, target: string): Promise<void> {
    await this.find(trx, [target], 'FOR UPDATE');
  }

  /** For orders whose targets were all won, or are missing. */
  async apply(trx: Knex.Transaction, { lines, missing }: Reservation, ids: string[]): Promise<void> {
    const sums = sumByTarget(ids.map((id) => lines.get(id) ?? []));
    for (const target of missing) sums.delete(target);
    if (sums.size === 0 || (await execute(trx, this.updateStatement(sums))) <= sums.size) return;
    throw new Failure(
      'permanent',
      `A target matches several rows of ${this.step.table}, and each would get the whole amount.`,
      {
        reason: 'key is not unique',
      },
    );
  }

  updateStatement(sums: Map<string, Amount>): string {
    const { from, key, type } = this.targets;
    // One branch per amount, not per target: the server tries the branches one by one for every row.
    const branches = [...groupBy(sums.keys(), (target) => sums.get(target) ?? 0n)].map(
      ([sum, targets]) => `WHEN ${key} IN (${type.list(targets)}) THEN ${formatAmount(sum)}`,
    );
    const set = fill(this.step.set, { amount: `(CASE ${branches.join(' ')} END)` });
    return `UPDATE ${from} SET ${set}\nWHERE ${key} IN (${type.list([...sums.keys()])})`;
  }

  /** Those of the targets that have a row, as the table spells them. */
  async find(db: Knex, targets: string[], lock = ''): Promise<Set<string>> {
    const { from, key, type } = this.targets;
    if (targets.length === 0) return new Set();
    const rows = await select<{ target: unknown }>(
      db,
      `SELECT ${key} AS target FROM ${from} WHERE ${key} IN (${type.list(targets)}) ${lock}`,
    );
    return new Set(rows.map(({ target }) => type.read(target)));
  }

  /** To most collations `red-m` and `RED-M` are one row, so they must be one sum. */
  private async respell(db: Knex, lines: Map<string, Line[]>): Promise<void> {
    const targets = targetsOf(lines);
    const exact = await this.find(db, targets);
    const all = [...lines.values()].flat();
    for (const target of targets.filter((other) => !exact.has(other))) {
      const [spelling = target] = await this.find(db, [target]);
      for (const line of all) if (line.target === target) line.target = spelling;
    }
  }
}

function targetsOf(lines: Map<string, Line[]>): string[] {
  const targets = new Set<string>();
  for (const own of lines.values()) for (const { target } of own) targets.add(target);
  return [...targets];
}
