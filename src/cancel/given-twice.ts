/**
 * If a trigger of the shop's gives stock back, a step that does so too doubles it. The catalogue may hide that trigger,
 * and cannot tell whether its condition holds. So the columns that the steps add to are read around each write.
 */
import type { Knex } from 'knex';
import { select } from '../db/query.ts';
import { KEYS_A_STATEMENT, type TargetTable } from '../db/shop/targets.ts';
import { bareName, columnNamed } from '../db/tables.ts';
import { Failure } from '../lib/failure.ts';
import { chunksOf } from '../lib/lists.ts';
import { namesIn } from '../lib/sql/assignments.ts';
import { identifier } from '../lib/sql/literals.ts';
import { SECOND } from '../lib/time/units.ts';
import type { Message } from '../lib/words/text.ts';
import type { OpenedStep, Shop, Write } from './shop.ts';
import type { Around, Needs } from './writes.ts';

/** A column that a step adds to, or takes from. */
type Balance = { step: OpenedStep; table: TargetTable; column: string };
/** `others` are the steps that moved it too. With none, it was a trigger or a routine. */
export type GivenTwice = { step: string; others: string[]; evidence: Message };

export const GIVEN_TWICE = 'given back twice';
/** Every writer raises such a column, and raising it twice does no harm. */
const VERSION = /version|revision/;

function balancesOf({ sqlSteps }: Shop): Balance[] {
  return sqlSteps.flatMap((step) => {
    const tables = step.kind === 'restore' ? [step.table] : step.joined.map(({ table }) => table);
    return step.footprint.statement.assignments
      .filter(({ column, tokens }) => namesIn(tokens).includes(column) && !VERSION.test(column))
      .flatMap(({ column }) =>
        tables.flatMap((table) => (table.changed && columnNamed(table.table, column) ? { step, table, column } : [])),
      );
  });
}

/** The triggers and routines that can be seen to touch such a column. */
export function rivalsOf(shop: Shop): string[] {
  const balances = balancesOf(shop);
  const rivals = shop.programs.filter(({ events }) =>
    balances.some(({ table, column }) =>
      events.some((one) => one.table === bareName(table.table) && (one.columns?.includes(column) ?? true)),
    ),
  );
  return rivals.map(({ name }) => name);
}

/** How far each write of one transaction has moved each balance. The targets must be locked. */
export class Movements {
  /** By the row's key, and then by the write. */
  private readonly moved: Map<Balance, Map<string, Map<Write, number>>>;

  constructor(
    private readonly trx: Knex,
    shop: Shop,
    private readonly needs: Needs,
  ) {
    this.moved = new Map(balancesOf(shop).map((balance) => [balance, new Map()]));
  }

  get measuredAny(): boolean {
    return [...this.moved.values()].some((rows) => rows.size > 0);
  }

  readonly around: Around = async (write, ids, run) => {
    const before = new Map<Balance, Map<string, number>>();
    for (const balance of this.moved.keys()) before.set(balance, await this.read(balance, ids));
    const matched = await run();
    for (const [balance, rows] of this.moved) {
      for (const [key, value] of await this.read(balance, ids)) {
        const byWrite = rows.get(key) ?? new Map<Write, number>();
        const change = value - (before.get(balance)?.get(key) ?? value);
        rows.set(key, byWrite.set(write, (byWrite.get(write) ?? 0) + change));
      }
    }
    return matched;
  };

  /** The rows that a step has moved, and that another write has moved the same way. */
  *givenTwice(): Generator<GivenTwice> {
    for (const [{ step, table, column }, rows] of this.moved) {
      const namesColumn = ({ written }: Write): boolean =>
        written.some((one) => one.table.name === table.table.name && (one.columns?.includes(column) ?? true));
      for (const [key, byWrite] of rows) {
        const own = [...byWrite].find(([write]) => write.step === step)?.[1] ?? 0;
        const alike = [...byWrite].filter(([write, change]) => write.step !== step && change * own > 0);
        if (alike.length === 0) continue;
        const total = alike.reduce((sum, [, change]) => sum + change, own);
        const [by = 0, amount = 0] = [total, own].map((one) => Number(Math.abs(one).toFixed(6)));
        yield {
          step: step.name,
          others: alike.every(([write]) => namesColumn(write)) ? alike.map(([{ name }]) => name) : [],
          evidence: { code: 'moved too far', column, row: table.showRow(key), by, step: step.name, amount },
        };
      }
    }
  }

  private async read({ step, table, column }: Balance, ids: string[]): Promise<Map<string, number>> {
    const targets = ids.flatMap((id) => this.needs.get(step)?.get(id) ?? []);
    const keys = new Set(targets.flatMap((target) => (target.table === table ? target.key : [])));
    const values = new Map<string, number>();
    for (const some of chunksOf([...keys], KEYS_A_STATEMENT)) {
      const sql = `SELECT ${identifier(column)} AS \`:value\`, ${table.columnsAs().join()} FROM ${table.from} WHERE ${table.among(some)}`;
      for (const { ':value': value, ...key } of await select(this.trx, sql))
        values.set(table.keyOf(Object.values(key)), Number(value));
    }
    return values;
  }
}

export function givenTwiceFailure(shop: Shop, { step, evidence }: GivenTwice): Failure {
  const failure = new Failure('permanent', { code: GIVEN_TWICE, rivals: rivalsOf(shop), quote: evidence });
  return Object.assign(failure, { step });
}

/** Measures a group every 10 s. It measures all if stored code is known to touch a balance, or after a finding. */
export class GivenTwiceGuard {
  private lookAt = 0;
  private betweenLooks: number;

  constructor(private readonly shop: Shop) {
    this.betweenLooks = rivalsOf(shop).length > 0 ? 0 : 10 * SECOND;
  }

  /** Throws if something besides a step has given back what that step does. */
  async watch(trx: Knex, needs: Needs, write: (around?: Around) => Promise<unknown>): Promise<void> {
    const movements = performance.now() >= this.lookAt ? new Movements(trx, this.shop, needs) : undefined;
    await write(movements?.around);
    const twice = [...(movements?.givenTwice() ?? [])].find(({ others }) => others.length === 0);
    if (twice) {
      this.betweenLooks = 0;
      throw givenTwiceFailure(this.shop, twice);
    }
    if (movements?.measuredAny) this.lookAt = performance.now() + this.betweenLooks;
  }
}
