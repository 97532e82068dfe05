/**
 * Locks and writes as the worker does, on real orders, due or not, and rolls back. It leaves out the journal and the
 * key check, so it needs no migration and no Redis.
 */
import type { Knex } from 'knex';
import { givenTwiceFailure, Movements } from '../../cancel/given-twice.ts';
import { noteRestored, readRecords } from '../../cancel/record.ts';
import type { Shop } from '../../cancel/shop.ts';
import { readNeeds, targetsOf, writeShop } from '../../cancel/writes.ts';
import { CANCEL_STEP, type Config } from '../../config/config.ts';
import { execute } from '../../db/query.ts';
import { Busy, Locks } from '../../db/shop/targets.ts';
import { messageOf } from '../../lib/errors.ts';
import { asStep, classifySql, Failure, isLockConflict } from '../../lib/failure.ts';
import { redactor } from '../../lib/secrets.ts';
import { sleep } from '../../lib/time/wait.ts';
import { counted } from '../../lib/wording.ts';
import { say } from '../../lib/words/text.ts';
import { type JournalContext, UsageError } from '../context.ts';
import { callsAfter, callsBefore, type PlannedCall } from '../effects.ts';
import { idMeant } from '../look-up.ts';
import { chooseOrders } from './choose.ts';
import { requireRollback, tablesWithHiddenTriggers, unseenBy } from './limits.ts';
import { type Area, areasOf, areasToSearch, changesBetween, type RowChange, snapshot } from './watch.ts';

type Context = JournalContext & Shop;

/** `reason` is a few words that stay the same. */
export type Flag = { level: 'warning' | 'failed'; reason: string; step?: string; message: string };
/** One transaction. It has no `rows` if it failed. */
export type Run = { orderIds: string[]; rows: RowChange[]; calls: PlannedCall[]; lockedMs: number };
export type Rehearsal = { passed: boolean; runs: Run[]; findings: Flag[]; unseen: string[] };
type Played = { run: Run; flags: Flag[]; matched: Map<string, number> };

const MAX_ORDERS = 50;
const BUSY_DELAYS = [5, 20, 50, 100, 200, 500];

export async function rehearse(context: Context, named: string[] = []): Promise<Rehearsal> {
  const { config, journal, oneAtATime } = context;
  const { db } = journal;
  if (named.length > MAX_ORDERS) throw new UsageError(`A rehearsal takes ${MAX_ORDERS} orders at most.`);
  const hidden = await tablesWithHiddenTriggers(db, context);
  requireRollback(context, hidden);

  const flags: Flag[] = [];
  const ids = named.length > 0 ? await unpaidAmong(context, named, flags) : await chooseOrders(db, context);
  const areas = await areasToSearch(db, context, ids);
  const played: Played[] = [];
  const groups = oneAtATime ? ids.map((id) => [id]) : ids.length > 0 ? [ids] : [];
  for (let group = groups.shift(); group; group = groups.shift()) {
    const result = await playWhenFree(context, group, areas);
    if (!(result instanceof Error)) played.push(result);
    else if (group.length > 1) groups.push(...group.map((id) => [id]));
    else flags.push(flagOf(result, group));
  }
  flags.push(...played.flatMap((one) => one.flags), ...idleSteps(context, played));
  if (ids.length === 0)
    flags.push({
      level: 'failed',
      reason: 'no order',
      message: 'No unpaid order with a deadline was found, so nothing was tried. Place one.',
    });

  const redact = redactor(config.secrets);
  return {
    passed: flags.every(({ level }) => level !== 'failed'),
    runs: played.map(({ run }) => run),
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
    if (why)
      flags.push({ level: 'failed', reason: 'not unpaid', message: `Order ${text} ${why}, so it was left out.` });
    else if (order) ids.add(order.id);
  }
  return [...ids];
}

/** It never waits for a row, so a checkout loses nothing to it. */
async function playWhenFree(context: Context, ids: string[], areas: Area[]): Promise<Played | Error> {
  for (let tries = 0; ; tries++) {
    const result = await play(context, ids, areas).catch(classifySql);
    const delay = BUSY_DELAYS[tries];
    if (!(result instanceof Failure && isLockConflict(result)) || delay === undefined) return result;
    await sleep(delay);
  }
}

async function play(context: Context, ids: string[], areas: Area[]): Promise<Played> {
  const { db } = context.journal;
  const earlier = await snapshot(db, areas);
  const trx = await db.transaction();
  try {
    const began = performance.now();
    const { calls, flags, matched, touched } = await cancelLocked(context, trx, ids);
    const after = [await snapshot(trx, areas), await snapshot(trx, touched)] as const;
    // The locks stay, so these rows now read as they were just before the writes.
    await execute(trx, 'ROLLBACK TO rehearsal');
    const before = [await snapshot(trx, areas), await snapshot(trx, touched)] as const;
    const lockedMs = Math.ceil(performance.now() - began);
    const byOthers = changesBetween(earlier, before[0]);
    const rows = new Map([...changesBetween(before[1], after[1]), ...changesBetween(before[0], after[0], byOthers)]);
    const run = { orderIds: ids, rows: [...rows.values()], calls, lockedMs };
    return { run, flags: [...flags, ...otherOrders(context, run), ...belowZero(context, run)], matched };
  } finally {
    await trx.rollback();
  }
}

async function cancelLocked(
  context: Context,
  trx: Knex,
  wanted: string[],
): Promise<Omit<Played, 'run'> & { calls: PlannedCall[]; touched: Area[] }> {
  const { config, orders, writes } = context;
  const locked = await orders.lockUnpaid(trx, wanted);
  if (wanted.some((id) => !locked.has(id))) throw new Busy([]);
  const needs = await readNeeds(trx, context, wanted);
  await readRecords(trx, context, wanted);
  const locks = new Locks(trx);
  const targets = wanted.flatMap((id) => targetsOf(needs, id));
  await locks.take(targets);
  if (locks.busyAmong(targets).length > 0) throw new Busy([]);

  await execute(trx, 'SAVEPOINT rehearsal');
  const movements = new Movements(trx, context, needs);
  const followUps = (): Promise<PlannedCall[]> => plan(context, config, trx, wanted);
  const planned = config.orders.cancel.kind === 'statement' ? await followUps() : undefined;
  const matched =
    writes.length > 0 ? await writeShop(trx, context, wanted, { needs, locks, around: movements.around }) : new Map();
  const flags = [
    ...[...movements.givenTwice()].map((twice): Flag => {
      const { step, reason, message } = givenTwiceFailure(context, twice);
      if (twice.others.length === 0) return { level: 'failed', reason, step, message };
      return {
        level: 'warning',
        reason,
        step,
        message: `${say(twice.evidence)} Check ${twice.others.join(' and ')}, which set it too.`,
      };
    }),
    ...wanted
      .flatMap((id) => noteRestored({}, needs, id, locks))
      .map(
        (target): Flag => ({
          level: 'warning',
          reason: 'missing target',
          step: target.step,
          message: `${say({ code: 'targets without a row', targets: [target] })}, so that amount would go nowhere.`,
        }),
      ),
  ];
  const own = { table: orders.keyed.table, conditions: [`${orders.keyed.key} IN (${orders.keyed.type.list(wanted)})`] };
  const calls = [
    ...[...locked.values()].flatMap((order) => callsBefore(config, order)),
    ...(planned ?? (await followUps())),
  ];
  return { calls, flags, matched, touched: [own, ...areasOf(locks.held())] };
}

async function plan(shop: Shop, { followUps }: Config, trx: Knex, ids: string[]): Promise<PlannedCall[]> {
  const calls: PlannedCall[] = [];
  for (const step of followUps) calls.push(...(await asStep(step.name, callsAfter(shop, trx, step, ids))));
  return calls;
}

function flagOf(error: Error, [id]: string[]): Flag {
  if (!(error instanceof Failure))
    return { level: 'failed', reason: 'refused', message: `Order ${id}: ${messageOf(error)}` };
  const { reason, step = CANCEL_STEP, message } = error;
  return isLockConflict(error)
    ? { level: 'failed', reason, message: `Order ${id}, or a row that it needs, stayed locked. Try again.` }
    : { level: 'failed', reason, step, message: `Order ${id} would be a dead letter at ${step}: ${message}` };
}

/** The worker checks only the orders that it names, so a statement that reaches further could cancel a paid one. */
function otherOrders({ orders }: Shop, { orderIds, rows }: Run): Flag[] {
  const { name } = orders.keyed.table;
  const count = rows.filter(({ table, kind }) => table === name && kind !== 'inserted').length;
  if (count <= orderIds.length) return [];
  const message = `${count} rows of ${name} changed for ${counted(orderIds.length, 'order')}. Unless the others belong to them, narrow the statement's WHERE.`;
  return [{ level: 'warning', reason: 'changed other orders', message }];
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
    return { level: 'warning', reason: 'was below zero', step, message };
  });
}

/** A statement may also match rows and leave them as they were. */
function idleSteps({ writes }: Shop, played: Played[]): Flag[] {
  const changed = played.flatMap(({ run }) => run.rows);
  const idle = writes.filter((write) => {
    if (played.length === 0 || write.written.length === 0) return false;
    const shows = ({ table, kind, changes }: RowChange): boolean =>
      write.written.some(
        ({ table: own, columns }) =>
          own.name === table &&
          (!columns || (kind === 'updated' && changes.some(({ column }) => columns.includes(column.toLowerCase())))),
      );
    const named = write.step?.kind !== 'sql' || write.step.joined.length > 0;
    return played.every(({ matched }) => !matched.get(write.name)) || (named && !changed.some(shows));
  });
  return idle.map(({ name }) => ({
    level: 'warning',
    reason: 'changed no row',
    step: name,
    message: `${name} changed no row. If that is right for these orders, name one for which it should.`,
  }));
}
