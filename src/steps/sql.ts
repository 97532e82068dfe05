/**
 * The shop's own statement. An UPDATE or a DELETE must not wait for a row, because by then the transaction is heavier
 * than a checkout, and a deadlock would kill that. So its rows are found by a SELECT of the same tables and WHERE, they
 * are locked without waiting, and the statement is confined to them.
 */

import type { Knex } from 'knex';
import type { StatementStep } from '../config/config.ts';
import { withoutWaiting } from '../db/dialect.ts';
import type { KeyType } from '../db/key-type.ts';
import { execute, ROW_LIMIT, type Row, select, selectBounded } from '../db/query.ts';
import { type Footprint, footprintOf } from '../db/shop/footprint.ts';
import { requireTransactions } from '../db/shop/locate.ts';
import { OrderSql } from '../db/shop/order-sql.ts';
import { shareLocks } from '../db/shop/share-locks.ts';
import { Busy, keyedBy, type Locks, type Target, type TargetTable } from '../db/shop/targets.ts';
import { describeTable, primaryKeyOf, type Table } from '../db/tables.ts';
import { chunksOf } from '../lib/lists.ts';
import { identifier, predicate } from '../lib/sql/literals.ts';
import { isLimited, isSubquery, type Statement } from '../lib/sql/statement.ts';
import { type Edit, flatten, type Token } from '../lib/sql/tokens.ts';
import { Parents } from './parents.ts';
import { groupColumnOf } from './shapes.ts';

type Joined = { alias: string; table: TargetTable };
/** One row of the statement's join: a target in each table, or none where an outer join found nothing. */
type Match = (Target | undefined)[];

/** MySQL's time for a UNION grows with the square of its length. */
const ORDERS_A_UNION = 16;

export class SqlStatement {
  readonly kind = 'sql';
  readonly name: string;
  /** The tables of an UPDATE or a DELETE. None if one of them cannot be addressed by its primary key. */
  readonly joined: Joined[];
  /** Whether it is an UPDATE or a DELETE, whose rows a SELECT can find. */
  readonly findsRows: boolean;
  /** Of an INSERT. */
  private parents: Parents[] = [];
  private readonly statement: Statement;
  private readonly groupColumn?: Token;
  /** The server locks all that a DELETE or a joined UPDATE reads, and would wait for it. */
  private readonly serverLocks?: Edit;

  private constructor(
    db: Knex,
    readonly step: StatementStep,
    readonly sql: OrderSql,
    readonly footprint: Footprint,
    tables: (Table | undefined)[],
  ) {
    const { statement, reads, written } = footprint;
    this.name = step.name;
    this.statement = statement;
    this.findsRows = ['UPDATE', 'DELETE'].includes(statement.verb);
    this.groupColumn = groupColumnOf(footprint, tables);
    const plainUpdate = statement.verb === 'UPDATE' && tables.length === 1 && !statement.from.some(isSubquery);
    this.serverLocks = plainUpdate ? undefined : shareLocks(db, reads);
    const joined = statement.tables.flatMap(({ alias }, at) => {
      const own = tables[at];
      const changed = written.some((one) => one.table === own);
      const table = own && keyedBy(own, primaryKeyOf(own), changed);
      return table ? { alias, table } : [];
    });
    this.joined = this.findsRows && written.length > 0 && joined.length === tables.length ? joined : [];
  }

  static async open(
    db: Knex,
    step: StatementStep,
    source: string,
    orders: { table: Table; type: KeyType },
  ): Promise<SqlStatement> {
    const sql = await OrderSql.open(db, step.sql, orders.type);
    const tables = await Promise.all(sql.statement.tables.map(({ name }) => describeTable(db, name)));
    const footprint = footprintOf(sql.statement, tables);
    for (const { table } of footprint.written)
      if (table.engine) requireTransactions(table, `${source}: ${step.path}.sql`);
    const opened = new SqlStatement(db, step, sql, footprint, tables);
    if (tables[0] && !opened.findsRows)
      opened.parents = await Parents.of(db, sql, tables[0], orders.table, opened.groupColumn);
    return opened;
  }

  /** Whether running it once for a group leaves what running it for each order would. */
  get takesGroups(): boolean {
    return this.groupColumn !== undefined;
  }

  /** By order, the rows that it would lock if it ran now. */
  async targetsOf(db: Knex, ids: string[]): Promise<Map<string, Target[]>> {
    const targets = new Map(ids.map((id): [string, Target[]] => [id, []]));
    if (ids.length === 0) return targets;
    for (const parents of this.parents)
      for (const [id, parent] of await parents.find(db, ids)) targets.get(id)?.push(parent);
    if (this.joined.length === 0) return targets;
    const column = this.groupColumn?.text;
    for (const some of chunksOf(ids, column ? ids.length : ORDERS_A_UNION)) {
      const sql = column
        ? this.query(some, [`${column} AS owner`])
        : some.map((id, index) => `(${this.query([id], [`${index} AS owner`])})`).join(' UNION ALL ');
      for (const row of await selectBounded(db, sql + ROW_LIMIT)) {
        const id = column ? this.sql.idType.read(row.owner) : String(some[Number(row.owner)]);
        targets.get(id)?.push(...this.matchIn(row).filter((target) => target !== undefined));
      }
    }
    return targets;
  }

  /**
   * `readLocks` make it lock what other cancellations change. `foreseen` are the rows of each order, if the writes since
   * they were found cannot have added to them. Returns how many rows matched.
   */
  async apply(
    trx: Knex,
    ids: string[],
    locks: Locks,
    readLocks?: Edit,
    foreseen?: Map<string, Target[]>,
  ): Promise<number> {
    let matched = 0;
    for (const some of this.takesGroups ? [ids] : ids.map((id) => [id])) {
      if (this.joined.length > 0) {
        const known = this.takesGroups ? undefined : foreseen?.get(String(some[0]));
        matched += await this.findAndApply(trx, some, locks, readLocks, known);
        continue;
      }
      if (this.findsRows) await select(trx, this.lockingQuery(some, readLocks));
      const sql = this.sql.for(some, this.statement.tokens, this.findsRows ? undefined : readLocks);
      matched += await execute(trx, withoutWaiting(trx, sql));
    }
    return matched;
  }

  private async findAndApply(
    trx: Knex,
    ids: string[],
    locks: Locks,
    readLocks?: Edit,
    known?: Target[],
  ): Promise<number> {
    if (known?.length === 0) return 0;
    // The one row that it has found before will do, unless that no longer matches.
    const holdsOne = known?.length === 1 && known.every((row) => locks.stateOf(row) === 'held');
    if (holdsOne && !this.serverLocks && (await this.applyTo(trx, ids, [known]))) return 1;
    const limited = isLimited(this.statement);
    const rows = await selectBounded(trx, this.lockingQuery(ids, readLocks) + (limited ? '' : ROW_LIMIT));
    if (rows.length === 0) return 0;
    const matches = rows.map((row) => this.matchIn(row));
    await locks.retakeMissing(matches.flat().filter((target) => target !== undefined));
    const matched = await this.applyTo(trx, ids, matches);
    // A row that changed before it was locked would have given its place under a LIMIT to another.
    if (limited && matched < rows.length) throw new Busy([]);
    return matched;
  }

  /** Runs the statement on these rows alone, which must be locked. */
  private applyTo(trx: Knex, ids: string[], matches: Match[]): Promise<number> {
    const { prelude, verb, head, where, tail } = this.statement;
    const text = (tokens: Token[]): string => this.sql.for(ids, tokens);
    const conditions = [predicate(text(where) || 'TRUE')];
    const hints: string[] = [];
    for (const [index, { alias, table }] of this.joined.entries()) {
      const keys = [...new Set(matches.flatMap((match) => match[index]?.key ?? []))];
      const unmatched = matches.some((match) => !match[index]) && `${table.columnsAs(alias)[0]} IS NULL`;
      conditions.push(predicate([keys.length > 0 && table.among(keys, alias), unmatched].filter(Boolean).join(' OR ')));
      // Through another index, or none, it would meet rows that it does not hold.
      if (!unmatched) hints.push(`INDEX(${identifier(String(alias.split('.').at(-1)))} PRIMARY)`);
    }
    const start = `${text(prelude)} ${verb} /*+ ${hints.join(' ')} */ ${text(head.slice(1))}`;
    return execute(trx, withoutWaiting(trx, `${start} WHERE ${conditions.join(' AND ')} ${text(tail)}`));
  }

  /** Runs just before an UPDATE or a DELETE. It locks what subqueries read, and rows that no primary key can name. */
  lockingQuery(ids: string[], readLocks?: Edit, only = 'TRUE'): string {
    const locks = this.serverLocks ?? readLocks;
    const values = this.statement.assignments
      .filter(({ tokens }) => locks && flatten(tokens).some(isSubquery))
      .map(({ tokens }) => predicate(this.sql.for(ids, tokens, locks)));
    const query = this.query(ids, ['1', ...values], locks, only);
    return this.joined.length > 0 ? query : `${query} FOR UPDATE NOWAIT`;
  }

  /** Selects the `columns` and the keys of its rows. */
  private query(ids: string[], columns: string[], locks?: Edit, only = 'TRUE'): string {
    const { prelude, from, where, tail } = this.statement;
    const text = (tokens: Token[]): string => this.sql.for(ids, tokens, locks);
    const keys = this.joined.flatMap(({ alias, table }, index) =>
      table.columnsAs(alias).map((column, part) => `${column} AS k${index}_${part}`),
    );
    const condition = `${only} AND ${predicate(text(where) || 'TRUE')}`;
    return `${text(prelude)} SELECT ${[...columns, ...keys].join(', ')} FROM ${text(from)} WHERE ${condition} ${text(tail)}`;
  }

  private matchIn(row: Row): Match {
    return this.joined.map(({ table }, index) => {
      const values = table.columns.map((_, part) => row[`k${index}_${part}`]);
      return values[0] === null ? undefined : { table, key: table.keyOf(values) };
    });
  }
}
