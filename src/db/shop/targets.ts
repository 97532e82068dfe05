/** The rows that a cancellation needs besides the order's own: a SKU, a member, a coupon. Checkouts want them too. */

import type { Knex } from 'knex';
import { Failure } from '../../lib/failure.ts';
import { parseJson } from '../../lib/http.ts';
import { chunksOf, groupBy } from '../../lib/lists.ts';
import { identifier } from '../../lib/sql/literals.ts';
import { forShare } from '../dialect.ts';
import { type KeyType, keyTypeOf } from '../key-type.ts';
import { select } from '../query.ts';
import { columnNamed, type Table } from '../tables.ts';
import { forcing } from './locate.ts';

/** `key` is the value of the key column, or a JSON array of the values if there are several. */
export type Target = { table: TargetTable; key: string };
export type KeyColumn = { name: string; type: KeyType };

/** Keeps each statement short, so that the time for many targets grows with their number and no faster. */
export const KEYS_A_STATEMENT = 1000;

/** Somebody else holds these rows. */
export class Busy extends Failure {
  constructor(readonly targets: Target[]) {
    super('transient', 'A row that the order needs is locked.', { reason: 'locked' });
  }
}

export class TargetTable {
  /** The same for the same table and key, whichever step names them. */
  readonly id: string;

  /** Rows that are only read, and not `changed`, get a shared lock. */
  constructor(
    readonly table: Table,
    readonly columns: KeyColumn[],
    readonly changed = true,
  ) {
    this.id = [table.name, ...columns.map(({ name }) => name), changed].join();
  }

  get from(): string {
    const names = this.columns.map(({ name }) => name);
    return forcing(this.table, names);
  }

  /** The key in the values that the driver returned for its columns. */
  keyOf(values: unknown[]): string {
    const { columns } = this;
    if (columns.length === 1) return String(columns[0]?.type.read(values[0]));
    return JSON.stringify(columns.map(({ type }, index) => (values[index] === null ? null : type.read(values[index]))));
  }

  /** For people, such as `skus 7`. */
  showRow(key: string): string {
    return `${this.table.name} ${showKey(key)}`;
  }

  columnsAs(alias = this.table.name): string[] {
    return this.columns.map(({ name }) => identifier(`${alias}.${name}`));
  }

  /** SQL that holds for the rows with these keys. */
  among(keys: string[], alias?: string): string {
    const names = this.columnsAs(alias);
    const oneOf = (values: string[], at: number): string => `${names[at]} IN (${this.columns[at]?.type.list(values)})`;
    if (names.length === 1) return oneOf(keys, 0);
    const matching = (parts: (string | null)[]): string =>
      parts.map((part, at) => (part === null ? `${names[at]} IS NULL` : oneOf([part], at))).join(' AND ');
    return `(${keys.map((key) => matching(JSON.parse(key) as (string | null)[])).join(' OR ')})`;
  }

  /** Those of the keys that have a row, as the table spells them. */
  async find(db: Knex, keys: string[], lock?: 'wait' | 'skip'): Promise<Set<string>> {
    const clause = lock ? `${this.changed ? 'FOR UPDATE' : forShare(db)} ${lock === 'skip' ? 'SKIP LOCKED' : ''}` : '';
    const found = new Set<string>();
    for (const some of chunksOf(keys, KEYS_A_STATEMENT)) {
      const sql = `SELECT ${this.columnsAs().join()} FROM ${this.from} WHERE ${this.among(some)} ${clause}`;
      for (const row of await select(db, sql)) found.add(this.keyOf(Object.values(row)));
    }
    return found;
  }

  /** To most collations `red-m` and `RED-M` are one row. Gives the table's own spelling of keys that have another. */
  async spellings(db: Knex, targets: Iterable<Target[]>): Promise<Map<string, string>> {
    const spellings = new Map<string, string>();
    if (!this.columns.some(({ type }) => type.kind === 'text')) return spellings;
    const keys = [...new Set([...targets].flat().map(({ key }) => key))];
    const exact = await this.find(db, keys);
    const others = keys.filter((key) => !exact.has(key));
    for (const some of chunksOf(others, KEYS_A_STATEMENT / 10)) {
      const each = some.map(
        (key, index) =>
          `SELECT ${index} AS \`:index\`, ${this.columnsAs().join()} FROM ${this.from} WHERE ${this.among([key])}`,
      );
      for (const { ':index': index, ...row } of await select(db, each.join(' UNION ALL '))) {
        spellings.set(String(some[Number(index)]), this.keyOf(Object.values(row)));
      }
    }
    return spellings;
  }
}

/** `undefined` unless these columns can be a key. */
export function keyedBy(table: Table, names: string[], changed: boolean): TargetTable | undefined {
  const columns = names.flatMap((name) => {
    const column = columnNamed(table, name);
    const type = column && keyTypeOf(column);
    return type ? [{ name, type }] : [];
  });
  return columns.length > 0 && columns.length === names.length ? new TargetTable(table, columns, changed) : undefined;
}

export function nameOf({ table, key }: Target): string {
  return `${table.id} ${key}`;
}

/** A key for people: `7`, or `east, tea`. */
export function showKey(key: string): string {
  const parts = /^\[("|null,)/.test(key) ? parseJson(key) : undefined;
  return Array.isArray(parts) ? parts.map((part) => String(part ?? 'NULL')).join(', ') : key;
}

/** What one transaction knows about the targets that it has tried to lock. It never waits for one. */
export class Locks {
  metBusy = false;
  private readonly known = new Map<TargetTable, Map<string, 'held' | 'busy' | 'missing'>>();

  constructor(private readonly trx: Knex) {}

  async take(targets: Target[]): Promise<void> {
    const untried = targets.filter((target) => !this.stateOf(target));
    for (const [table, own] of groupBy(untried, (target) => target.table)) {
      const keys = [...new Set(own.map(({ key }) => key))];
      const held = await table.find(this.trx, keys, 'skip');
      // To SKIP LOCKED, a missing row looks just like a busy one.
      const others = keys.filter((key) => !held.has(key));
      const busy = await table.find(this.trx, others);
      this.metBusy ||= busy.size > 0;
      const states = this.known.get(table) ?? new Map();
      for (const key of keys) states.set(key, held.has(key) ? 'held' : busy.has(key) ? 'busy' : 'missing');
      this.known.set(table, states);
    }
  }

  /** For targets whose rows may have been added since. Throws if one is busy. */
  async retakeMissing(targets: Target[]): Promise<void> {
    for (const target of targets)
      if (this.stateOf(target) === 'missing') this.known.get(target.table)?.delete(target.key);
    await this.takeAll(targets);
  }

  /** Throws if one is busy. */
  async takeAll(targets: Target[]): Promise<void> {
    await this.take(targets);
    const busy = this.busyAmong(targets);
    if (busy.length > 0) throw new Busy(busy);
  }

  stateOf({ table, key }: Target): 'held' | 'busy' | 'missing' | undefined {
    return this.known.get(table)?.get(key);
  }

  held(): Target[] {
    return [...this.known].flatMap(([table, states]) =>
      [...states].flatMap(([key, state]) => (state === 'held' ? { table, key } : [])),
    );
  }

  busyAmong(targets: Target[]): Target[] {
    return targets.filter((target) => this.stateOf(target) === 'busy');
  }
}
