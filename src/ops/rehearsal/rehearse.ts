/**
 * Locks and writes as the worker does, on real orders, due or not, and rolls back. It leaves out the journal and the
 * key check, so it needs no migration and no Redis.
 */
import type { Knex } from 'knex';
import { givenTwiceFailure, Movements } from '../../cancel/given-twice.ts';
import { noteRestored, readRecords } from '../../cancel/record.ts';
import type { Shop } from '../../cancel/shop.ts';
import { readNeeds, targetsOf, writeShop } from '../../cancel/writes.ts';
import { CANCEL_STEP } from '../../config/config.ts';
import { execute } from '../../db/query.ts';
import { Busy, Locks } from '../../db/shop/targets.ts';
import { messageOf } from '../../lib/errors.ts';
import { asStep, classifySql, Failure, isLockConflict } from '../../lib/failure.ts';
import { redactor } from '../../lib/secrets.ts';
import { sleep } from '../../lib/time/wait.ts';
import { counted } from '../../lib/wording.ts';
import { say } from '../../lib/words/text.ts';
import type { Context } from '../checks/check.ts';
import { UsageError } from '../context.ts';
import { callsAfter, callsBefore, type PlannedCall } from '../effects.ts';
import { idMeant } from '../look-up.ts';
import { chooseOrders } from './choose.ts';
import { requireRollback, tablesWithHiddenTriggers, unseenBy } from './limits.ts';
import { type Area, areasOf, areasToSearch, changesBetween, type RowChange, type Snapshot, snapshot } from './watch.ts';

/** `reason` is a few words that stay the same. */
export type Flag = { level: 'warning' | 'failed'; reason: string; step?: string; message: string };
/** One transaction. It has no `rows` if it failed. */
export type Run = { orderIds: string[]; rows: RowChange[]; calls: PlannedCall[]; lockedMs: number };
export type Rehearsal = { passed: boolean; runs: Run[]; findings: Flag[]; unseen: string[] };
/** `matched` is how many rows each write has matched. */
type RunResult = { run: Run; flags: Flag[]; matched: Map<string, number> };

const MAX_ORDERS = 50;
const BUSY_DELAYS = [5, 20, 50, 100, 200, 500];

const failed = (reason: string, message: string, step?: string): Flag => ({ level: 'failed', reason, step, message });
const warning = (reason: string, message: string, step?: string): Flag => ({ level: 'warning', reason, step, message });

export async function rehearse(context: Context, named: string[] = []): Promise<Rehearsal> {
  const { config, journal, oneAtATime } = context;
  const { db } = journal;
  if (named.length > MAX_ORDERS) throw new UsageError(`A rehearsal takes ${MAX_ORDERS} orders at most.`);
  const hidden = await tablesWithHiddenTriggers(db, context);
  requireRollback(context, hidden);

  const flags: Flag[] = [];
  const ids = named.length > 0 ? await unpaidAmong(context, named, flags) : await chooseOrders(db, context);
  const areas = await areasToSearch(db, context, ids);
  const results: RunResult[] = [];
  const groups = oneAtATime ? ids.map((id) => [id]) : ids.length > 0 ? [ids] : [];
  for (let group = groups.shift(); group; group = groups.shift()) {
    const result = await runWhenFree(context, group, areas);
    if (!(result instanceof Error)) results.push(result);
    else if (group.length > 1) groups.push(...group.map((id) => [id]));
    else flags.push(failureOf(result, group));
  }
  flags.push(...results.flatMap((one) => one.flags), ...idleSteps(context, results));
  if (ids.length === 0 && named.length === 0)
    flags.push(failed('no order', 'No unpaid order with a deadline was found, so nothing was tried. Place one.'));

  const redact = redactor(config.secrets);
  return {
    passed: flags.every(({ level }) => level !== 'failed'),
    runs: results.map(({ run }) => run),
    findings: flags.map((flag) => ({ ...flag, message: redact(flag.message) })),
    unseen: unseenBy(config, hidden, areas),
  };
}

async function unpaidAmong(context: Context, named: string[], flags: Flag[]): Promise<string[]> {
  const ids = new Set<string>();
  for (const text of named) {
    const id = await idMeant(context, text);
    const order = id === undefined ? undefined : (await context.orders.read(context.journal.db, [id])).get(id);
    const why = !order ? 'does not exist' : order.paid ? 'is paid' : !order.unpaid && 'does not match orders.unpaid';
    if (why) flags.push(failed('not unpaid', `Order ${text} ${why}, so it was left out.`));
    else if (order) ids.add(order.id);
  }
  return [...ids];
}

/** It tries again instead of waiting for a locked row, so that it cannot deadlock a checkout. */
async function runWhenFree(context: Context, ids: string[], areas: Area[]): Promise<RunResult | Error> {
  for (let tries = 0; ; tries++) {
    const result = await runGroup(context, ids, areas).catch(classifySql);
    const delay = BUSY_DELAYS[tries];
    if (!(result instanceof Failure && isLockConflict(result)) || delay === undefined) return result;
    await sleep(delay);
  }
}

async function runGroup(context: Context, ids: string[], areas: Area[]): Promise<RunResult> {
  const { config, journal, orders, writes } = context;
  const earlier = await snapshot(journal.db, areas);
  const trx = await journal.db.transaction();
  try {
    const began = performance.now();
    const locked = await orders.lockUnpaid(trx, ids);
    if (ids.some((id) => !locked.has(id))) throw new Busy([]);
    const needs = await readNeeds(trx, context, ids);
    await readRecords(trx, context, ids);
    const locks = new Locks(trx);
    const targets = ids.flatMap((id) => targetsOf(needs, id));
    await locks.take(targets);
    if (locks.busyAmong(targets).length > 0) throw new Busy([]);

    await execute(trx, 'SAVEPOINT rehearsal');
    // A `cancel` that is a whole statement may delete what the follow-ups read.
    let followUps = config.orders.cancel.kind === 'statement' ? await followUpCalls(context, trx, ids) : undefined;
    const movements = new Movements(trx, context, needs);
    const prepared = { needs, locks, around: movements.around };
    const matched = writes.length > 0 ? await writeShop(trx, context, ids, prepared) : new Map<string, number>();
    followUps ??= await followUpCalls(context, trx, ids);

    const own = { table: orders.keyed.table, conditions: [`${orders.keyed.key} IN (${orders.keyed.type.list(ids)})`] };
    const rows = await undoWrites(trx, [own, ...areasOf(locks.held())], areas, earlier);
    const calls = [...[...locked.values()].flatMap((order) => callsBefore(config, order)), ...followUps];
    const run = { orderIds: ids, rows, calls, lockedMs: Math.ceil(performance.now() - began) };
    const missing = ids.flatMap((id) => noteRestored({}, needs, id, locks));
    const flags = [
      ...givenTwice(context, movements),
      ...missing.map((target) => {
        const message = `${say({ code: 'targets without a row', targets: [target] })}, so that amount would go nowhere.`;
        return warning('missing target', message, target.step);
      }),
      ...otherOrders(context, run),
      ...belowZero(context, run),
    ];
    return { run, flags, matched };
  } finally {
    await trx.rollback();
  }
}

/** Returns the rows that the writes had changed. In the `searched` areas, it leaves out what others changed since `earlier`. */
async function undoWrites(trx: Knex, locked: Area[], searched: Area[], earlier: Snapshot): Promise<RowChange[]> {
  const after = { searched: await snapshot(trx, searched), locked: await snapshot(trx, locked) };
  // The locks stay, so these rows now read as they were just before the writes.
  await execute(trx, 'ROLLBACK TO rehearsal');
  const before = { searched: await snapshot(trx, searched), locked: await snapshot(trx, locked) };
  const byOthers = changesBetween(earlier, before.searched);
  const found = changesBetween(before.searched, after.searched, byOthers);
  return [...new Map([...changesBetween(before.locked, after.locked), ...found]).values()];
}

async function followUpCalls(context: Context, trx: Knex, ids: string[]): Promise<PlannedCall[]> {
  const calls: PlannedCall[] = [];
  for (const step of context.config.followUps)
    calls.push(...(await asStep(step.name, callsAfter(context, trx, step, ids))));
  return calls;
}

function givenTwice(context: Context, movements: Movements): Flag[] {
  return [...movements.givenTwice()].map((twice) => {
    const { step, reason, message } = givenTwiceFailure(context, twice);
    if (twice.others.length === 0) return failed(reason, message, step);
    return warning(reason, `${say(twice.evidence)} Check ${twice.others.join(' and ')}, which set it too.`, step);
  });
}

function failureOf(error: Error, [id]: string[]): Flag {
  if (!(error instanceof Failure))
    return failed('refused', `Order ${id}: ${messageOf(error)}. Run \`order-timeout doctor\`.`);
  const { reason, step = CANCEL_STEP, message } = error;
  return isLockConflict(error)
    ? failed(reason, `Order ${id}, or a row that it needs, stayed locked. Try again.`)
    : failed(reason, `Order ${id} would be a dead letter at ${step}: ${message}`, step);
}

/** The worker checks only the orders that it names, so a statement that reaches further could cancel a paid one. */
function otherOrders({ orders }: Shop, { orderIds, rows }: Run): Flag[] {
  const { name } = orders.keyed.table;
  const count = rows.filter(({ table, kind }) => table === name && kind !== 'inserted').length;
  if (count <= orderIds.length) return [];
  const message = `${count} rows of ${name} changed for ${counted(orderIds.length, 'order')}. Unless the others belong to them, narrow the statement's WHERE.`;
  return [warning('changed other orders', message)];
}

/** Some shops mark unlimited stock with -1. Adding to that makes it a small, real stock. */
function belowZero({ sqlSteps }: Shop, { rows }: Run): Flag[] {
  return rows.flatMap(({ table, key, changes }) => {
    const step = sqlSteps.find((one) => one.kind === 'restore' && one.table.table.name === table)?.name;
    const raised = changes.find(({ before, after }) => Number(before) < 0 && Number(after) > Number(before));
    if (!step || !raised) return [];
    const { column, before, after } = raised;
    const message =
      `${column} of ${table} ${key} would go from ${Number(before)} to ${Number(after)}. If the shop means "unlimited" by a ` +
      `value below zero, leave such rows alone: ${column} = IF(${column} < 0, ${column}, ${column} + :amount)`;
    return warning('was below zero', message, step);
  });
}

/** The steps that changed nothing. That includes a statement which matched rows and left them as they were. */
function idleSteps({ writes }: Shop, results: RunResult[]): Flag[] {
  const changed = results.flatMap(({ run }) => run.rows);
  const idle = writes.filter((write) => {
    if (results.length === 0 || write.written.length === 0) return false;
    const shows = ({ table, kind, changes }: RowChange): boolean =>
      write.written.some(
        ({ table: own, columns }) =>
          own.name === table &&
          (!columns || (kind === 'updated' && changes.some(({ column }) => columns.includes(column.toLowerCase())))),
      );
    const named = write.step?.kind !== 'sql' || write.step.joined.length > 0;
    return results.every(({ matched }) => !matched.get(write.name)) || (named && !changed.some(shows));
  });
  const advice = 'If that is right for these orders, name one for which it should.';
  return idle.map(({ name }) => warning('changed no row', `${name} changed no row. ${advice}`, name));
}
