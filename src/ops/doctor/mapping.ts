/** Checks the mapping and its steps against the shop's tables. */
import { brakeOfRestore, isAccepted } from '../../cancel/brakes/life-cycle.ts';
import { checkRestore, countTargets, restoresOf } from '../../cancel/brakes/missing-targets.ts';
import { openShop, type Shop } from '../../cancel/shop.ts';
import type { Config } from '../../config/config.ts';
import { readBrakes } from '../../db/journal/brakes.ts';
import type { Order } from '../../db/shop/orders.ts';
import { afterCancel } from '../../db/shop/trial.ts';
import { versionColumnOf } from '../../db/tables.ts';
import { groupBy } from '../../lib/lists.ts';
import { Cron } from '../../lib/time/cron.ts';
import { MINUTE, SECOND } from '../../lib/time/units.ts';
import { formatDuration } from '../../lib/wording.ts';
import { say, tell } from '../../lib/words/text.ts';
import { unlessUnreadable } from '../adoption.ts';
import { type Context, failed, ok, type Result, warning } from '../checks/check.ts';
import { checkSchema } from '../checks/schema.ts';
import type { JournalContext } from '../context.ts';
import { tablesWithHiddenTriggers } from '../rehearsal/limits.ts';
import type { Checklist } from './checklist.ts';

/** Opens each SQL step by itself, so that every faulty one is named. The later checks run without those. */
export async function openTables(checklist: Checklist, { journal, config }: JournalContext): Promise<Shop> {
  const openWith = (sqlSteps: Config['sqlSteps']): Promise<Shop> => openShop(journal.db, { ...config, sqlSteps });
  await openWith([]);
  const sound: Config['sqlSteps'] = [];
  for (const step of config.sqlSteps) if (await checklist.attempt('tables', openWith([step]))) sound.push(step);
  const shop = await openWith(sound);
  if (!checklist.hasFailed('tables'))
    await checklist.add('tables', ok('The tables and columns exist, and have transactions.'));
  return shop;
}

/** What a start checks, and the version columns. */
export async function checkWholeSchema(context: Context): Promise<Result[]> {
  const results = [...(await checkSchema(context)), ...checkVersions(context)];
  if (results.length > 0) return results;
  const hidden = await tablesWithHiddenTriggers(context.journal.db, context);
  const but =
    hidden.length > 0 ? ` Without the TRIGGER privilege, this user cannot see triggers on ${hidden.join(', ')}.` : '';
  return [ok(`No ENUM, trigger, key or rewritten time changes what the mapping says.${but}`)];
}

/** A shop that locks optimistically writes back what it has read, unless the row's version has moved meanwhile. */
function checkVersions({ writes }: Shop): Result[] {
  const updates = writes.flatMap(({ name, written }) =>
    written.flatMap(({ table, columns }) => (columns ? { name, table, columns } : [])),
  );
  return [...groupBy(updates, ({ table }) => table.name).values()].flatMap((own) => {
    const [{ name, table }] = own;
    const version = versionColumnOf(table.columns)?.name;
    if (!version || own.some(({ columns }) => columns.includes(version.toLowerCase()))) return [];
    return warning(
      `${name} changes ${table.name} without raising its ${version}. If the shop uses that for optimistic locking, a request that is under way overwrites the change.`,
      `Also set ${version} = ${version} + 1 there.`,
    );
  });
}

export function checkSteps({ orders, sqlSteps, followUps }: Config): Result {
  const names = [...sqlSteps, ...followUps].map(({ name }) => name).join(', ');
  if (names) return ok(`A cancellation also runs ${names}.`);
  if (orders.cancel.kind === 'via') return ok("The shop's own code gives back what an order holds.");
  return warning(
    'There are no steps, so nothing is given back: no stock, no coupon, no points.',
    'If the shop takes any of them when an order is placed, add a restore or an sql step.',
  );
}

/** A `restore` that finds nothing would make orders wait. One that finds little may match by chance. */
export async function checkTargets(context: Context, latest: Order[]): Promise<Result[]> {
  const { journal } = context;
  const results: Result[] = [];
  const ids = latest.flatMap(({ id, unpaid }) => (unpaid ? id : []));
  const rows = (await readBrakes(journal).catch(unlessUnreadable)) ?? [];
  for (const restore of restoresOf(context)) {
    const answer = await checkRestore(context, restore);
    const { count: targets, missing } = await countTargets(journal.db, restore, ids);
    if (answer.kind === 'harm' && !isAccepted(rows, brakeOfRestore(restore.step))) {
      results.push(failed(say(answer.evidence)));
    } else if (missing > targets / 2) {
      const { name: step, table } = restore.step;
      const { detail, advice } = tell({ kind: 'missing-targets', step, table, missing, targets });
      results.push(warning(`${step}: ${detail}`, advice));
    }
  }
  return results;
}

export async function checkCancel({ journal, orders }: Context, latest: Order[]): Promise<Result[]> {
  const { cancel } = orders.mapping;
  const both = latest.find(({ unpaid, paid }) => unpaid && paid);
  const overlap = both && `Order ${both.id} matches both orders.unpaid and orders.paid, so it would be a dead letter.`;
  const results = overlap ? [warning(overlap, 'Narrow orders.unpaid, unless that order is wrong in the shop.')] : [];

  const id = latest.find(({ unpaid, paid }) => unpaid && !paid)?.id;
  if (id === undefined) {
    const message = 'None of the newest orders matches orders.unpaid, so nothing was tried on one.';
    return [...results, warning(message, 'Place an order, leave it unpaid, and run this again.')];
  }
  const after = cancel.kind === 'set' ? await afterCancel(journal.db, orders, id, cancel.set) : undefined;
  if (after?.unpaid) {
    const message = `Order ${id} would still match orders.unpaid after orders.cancel, and be rolled back.`;
    results.push(failed(message, 'Have orders.cancel change a column that orders.unpaid tests.'));
  } else if (after?.paid) {
    const message = `Order ${id} would match orders.paid after orders.cancel, and be taken for a late payment.`;
    results.push(failed(message, 'Narrow orders.paid, so that it leaves out cancelled orders.'));
  } else if (after) {
    results.push(ok(`Tried by SELECT on order ${id}: it would no longer be unpaid.`));
  }
  return results;
}

/** A deadline column does not tell how long a buyer gets, so the cron is compared with a usual timeout. */
const USUAL_TIMEOUT = 15 * MINUTE;

export async function checkTimeouts({ journal, config, orders }: Context): Promise<Result> {
  const { scan, orders: mapping } = config;
  const timeouts = (await orders.deadlines.timeouts(journal.db)).filter((timeout) => timeout !== null);
  if (timeouts.length === 0) {
    const message = 'No order would ever be cancelled';
    return mapping.rules.every(({ after }) => after === 'never')
      ? failed(`${message}: orders.timeout is never.`, 'Set it to the time that a buyer has to pay, such as 30m.')
      : warning(`${message} just now: the setting is 0, NULL or missing.`, 'Check the SELECT of orders.timeout.');
  }
  const tick = new Cron(scan.cron).longestGap;
  const known = mapping.time.key === 'timeoutFrom';
  const shortest = known ? Math.min(...timeouts) : USUAL_TIMEOUT;
  const pace = `scan.cron waits up to ${formatDuration(tick)}`;
  const timeout = known ? `The shortest timeout is ${formatDuration(shortest)}` : 'Each order has its own deadline';
  if (shortest >= 2 * tick) return ok(`${timeout}, and ${pace}.`);
  const seconds = [30, 20, 15, 10, 5, 2].find((step) => 2 * step * SECOND <= shortest) ?? 1;
  return warning(
    `${timeout}, but ${pace}. An order that falls due before a scan has seen it can be late.`,
    `Set scan.cron to "*/${seconds} * * * * *".`,
  );
}
