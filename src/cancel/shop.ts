/** The configuration, bound to the shop's tables. Opening it reads the catalogue, and changes nothing. */
import { hash } from 'node:crypto';
import type { Knex } from 'knex';
import { builtInChannels, CANCEL_STEP, type Config, outsideSteps, queryOf } from '../config/config.ts';
import { ConfigError } from '../config/error.ts';
import { type Alteration, assigning, type Footprint, reading } from '../db/shop/footprint.ts';
import { OrderSql } from '../db/shop/order-sql.ts';
import { type Orders, openOrders } from '../db/shop/orders.ts';
import { shareLocks } from '../db/shop/share-locks.ts';
import { type StoredCode, storedCode } from '../db/stored-code.ts';
import { indexesOf } from '../db/tables.ts';
import { readStatement } from '../lib/sql/statement.ts';
import type { Edit } from '../lib/sql/tokens.ts';
import { Restore } from '../steps/restore.ts';
import { SqlStatement } from '../steps/sql.ts';
import { callsProcedure, refuseBrokenTransactions } from './brakes/atomicity.ts';
import { programsReached, type Reached } from './programs.ts';
import { Sequence } from './sequence.ts';

export type OpenedStep = Restore | SqlStatement;

/** One write of a cancellation. The one without a `step` is the SET clause of `cancel`. */
export type Write = Footprint & {
  name: string;
  step?: OpenedStep;
  orderByOrder: boolean;
  /** Whether it will find no row that it could not have found before the first write. */
  foreseen: boolean;
  /** Makes its statement, or its `from`, lock the rows that the cancellation of another order could change. */
  readLocks?: Edit;
};

export type Shop = {
  orders: Orders;
  /** A `cancel` that is a whole statement is the last of these, since it may delete what the others read. */
  sqlSteps: OpenedStep[];
  /** The `from` or `items` of each follow-up that has one, by the step's name, and each channel's `trades`, by its path. */
  queries: Map<string, OrderSql>;
  /** In their sequence. */
  writes: Write[];
  /** The triggers and routines that the writes run, as far as this user can see. */
  programs: Reached[];
  code: StoredCode;
  /**
   * Whether each order needs a transaction of its own: a procedure might commit, or the last check or a `from` may read
   * what another order's cancellation changes.
   */
  oneAtATime: boolean;
  /** The name under which groups take turns. Mappings of one database share it if their first `restore` has the same table. */
  turn: string;
};

/** Throws a `ConfigError` for the first table or column that is wrong. */
export async function openShop(db: Knex, config: Config): Promise<Shop> {
  const { cancel } = config.orders;
  const orders = await openOrders(db, config);
  const sqlSteps = await openSqlSteps(db, config, orders);
  const queries = new Map<string, OrderSql>();
  for (const step of outsideSteps(config)) {
    const query = queryOf(step);
    if (query) queries.set(step.name, await OrderSql.open(db, query, orders.keyed.type));
  }
  for (const { path, trades } of builtInChannels(config))
    if (trades) queries.set(path, await OrderSql.open(db, trades, orders.keyed.type));

  const { keyed } = orders;
  const footprints: (Footprint & Pick<Write, 'name' | 'step'>)[] = [
    ...(cancel.kind === 'set' ? [{ name: CANCEL_STEP, ...assigning(keyed.table, cancel.set, keyed.name) }] : []),
    ...sqlSteps.map((step) => ({ name: step.name, step, ...step.footprint })),
  ];
  const froms = [
    ...sqlSteps.flatMap((step) => (step.kind === 'restore' ? step.from : [])),
    ...config.followUps.flatMap(({ kind, name }) => (kind === 'redis' && queries.get(name)) || []),
  ].map(({ statement }) => reading(statement));
  const code = await storedCode(
    db,
    [...footprints, ...froms, orders.reading('unpaid'), orders.reading('paid')].map(({ statement }) => statement),
  );
  const programs = programsReached(footprints, code);
  if (cancel.kind !== 'via') refuseUnlockableReads(config, orders, code);
  if (cancel.kind === 'statement') refuseIdleCancel(config, orders, footprints.at(-1)?.written ?? [], code);
  refuseBrokenTransactions(programs, code, config.source);

  const sequence = new Sequence(footprints, code);
  const writes = footprints.map((write): Write => {
    const contested = sequence.contested(write.step?.kind === 'restore' ? reading(write.step.from.statement) : write);
    return {
      ...write,
      orderByOrder: sequence.runsInStep(write),
      foreseen: sequence.foresees(write),
      readLocks: contested.length > 0 ? shareLocks(db, contested) : undefined,
    };
  });
  const oneAtATime =
    writes.some(callsProcedure) ||
    !sequence.decidesAlike(orders.lastCheck) ||
    !froms.every((from) => sequence.readsAlike(from));
  return { orders, sqlSteps, queries, writes, programs, code, oneAtATime, turn: turnOf(config) };
}

async function openSqlSteps(db: Knex, config: Config, { keyed }: Orders): Promise<OpenedStep[]> {
  const { source, retry, orders } = config;
  const steps = [...config.sqlSteps];
  if (orders.cancel.kind === 'statement')
    steps.push({ kind: 'sql', name: CANCEL_STEP, path: 'orders.cancel', retry, sql: orders.cancel.sql });
  const opened: OpenedStep[] = [];
  for (const step of steps) {
    opened.push(
      await (step.kind === 'sql'
        ? SqlStatement.open(db, step, source, keyed)
        : Restore.open(db, step, source, keyed.type)),
    );
  }
  return opened;
}

function turnOf({ name, sqlSteps }: Config): string {
  const table = sqlSteps.find((step) => step.kind === 'restore')?.table;
  return table ? `::${hash('md5', table)}` : name;
}

/** No lock reaches into a function, nor into a view that groups or has a subquery. */
function refuseUnlockableReads({ source }: Config, orders: Orders, code: StoredCode): void {
  for (const key of ['unpaid', 'paid'] as const) {
    const footprint = orders.reading(key);
    const views = code.views.filter(({ name }) => footprint.reads.some(({ table }) => table === name));
    const reader =
      programsReached([footprint], code).find(
        ({ access, readsTables }) => readsTables || access === 'READS SQL DATA',
      ) ?? views.find(({ updatable, body }) => updatable === 'NO' || readStatement(body).subqueries.length > 0);
    if (!reader) continue;
    throw new ConfigError(
      `${source}: orders.${key} uses ${reader.name}, whose reads cannot be locked, so a payment could slip past. ` +
        'Write its SELECT there instead, as a subquery.',
    );
  }
}

/** Refuses a statement that cannot change `unpaid`. A trigger or a view is left to the check after each cancellation. */
function refuseIdleCancel({ source }: Config, orders: Orders, written: Alteration[], code: StoredCode): void {
  const tested = orders.reading('unpaid').reads.map(({ table }) => table);
  const tables = written.map(({ name }) => name);
  if (tables.length === 0 || tables.some((name) => tested.includes(name) || code.triggered.includes(name))) return;
  if (code.views.some(({ name }) => tested.includes(name) || tables.includes(name))) return;
  throw new ConfigError(
    `${source}: orders.cancel.sql changes no order, since orders.unpaid does not read ${tables.join(' or ')}. ` +
      'Have it change what orders.unpaid tests, or make it one of the steps.',
  );
}

/** Statements name the index that they lock through, and a DBA may rename it. */
export async function lookUpIndexes(db: Knex, { orders, sqlSteps }: Shop): Promise<void> {
  const targets = sqlSteps.flatMap((step) => (step.kind === 'sql' ? step.joined : [step]).map(({ table }) => table));
  for (const { table } of [orders.keyed, ...targets]) table.indexes = await indexesOf(db, table.name);
}
