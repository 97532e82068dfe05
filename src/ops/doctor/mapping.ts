/** The mapping and its steps, held up against the shop's tables. */
import { brakeOfRestore, isAccepted } from '../../cancel/brakes/life-cycle.ts';
import { checkRestore, countTargets, restoresOf } from '../../cancel/brakes/missing-targets.ts';
import { openShop } from '../../cancel/shop.ts';
import type { Config } from '../../config/config.ts';
import { readBrakes } from '../../db/journal/brakes.ts';
import { latestOrders } from '../../db/shop/latest-orders.ts';
import { afterCancel } from '../../db/shop/trial.ts';
import { versionColumnOf } from '../../db/tables.ts';
import { messageOf } from '../../lib/errors.ts';
import { groupBy } from '../../lib/lists.ts';
import { say, tell } from '../../lib/words/text.ts';
import { unlessUnreadable } from '../adoption.ts';
import { type Finding, failed, hasFailed, ok, type Subject, type Verdict, warning } from '../checks/check.ts';
import { tablesWithHiddenTriggers } from '../rehearsal/limits.ts';

/** Opens each step apart, and leaves those that fail out of the shop. */
export async function openTables(subject: Subject<'journal'>): Promise<Verdict[]> {
  const { journal, config } = subject;
  await openShop(journal.db, { ...config, sqlSteps: [] });
  const faults: Verdict[] = [];
  const sqlSteps: Config['sqlSteps'] = [];
  for (const step of config.sqlSteps) {
    await openShop(journal.db, { ...config, sqlSteps: [step] }).then(
      () => sqlSteps.push(step),
      (error: unknown) => faults.push(failed(messageOf(error))),
    );
  }
  subject.shop = await openShop(journal.db, { ...config, sqlSteps });
  subject.orders = subject.shop.orders;
  return faults.length > 0 ? faults : [ok('The tables and columns exist, and have transactions.')];
}

export async function readLatest(subject: Subject<'journal' | 'orders'>, earlier: Finding[]): Promise<[]> {
  const reading = latestOrders(subject.journal.db, subject.orders);
  // A fragment that the server refuses has been named already.
  subject.latest = await (hasFailed(earlier, 'sql') ? reading.catch(() => undefined) : reading);
  return [];
}

/** Says that the schema holds no surprise, as far as this user can see. */
export async function sumUpSchema(
  { journal, shop }: Subject<'journal' | 'shop'>,
  earlier: Finding[],
): Promise<Verdict[]> {
  if (earlier.some(({ check }) => check === 'schema')) return [];
  const hidden = await tablesWithHiddenTriggers(journal.db, shop);
  const but =
    hidden.length > 0 ? ` Without the TRIGGER privilege, this user cannot see triggers on ${hidden.join(', ')}.` : '';
  return [ok(`No ENUM, trigger, key or rewritten time changes what the mapping says.${but}`)];
}

/** A shop that locks optimistically writes back what it has read, unless the row's version has moved meanwhile. */
export function checkVersions({ shop }: Subject<'shop'>): Verdict[] {
  const updates = shop.writes.flatMap(({ name, written }) =>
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

export function checkSteps({ config: { orders, sqlSteps, followUps } }: Subject): Verdict {
  const names = [...sqlSteps, ...followUps].map(({ name }) => name).join(', ');
  if (names) return ok(`A cancellation also runs ${names}.`);
  if (orders.cancel.kind === 'via') return ok("The shop's own code gives back what an order holds.");
  return warning(
    'There are no steps, so nothing is given back: no stock, no coupon, no points.',
    'If the shop takes any of them when an order is placed, add a restore or an sql step.',
  );
}

/** A `restore` that finds nothing would make orders wait. One that finds little may match by chance. */
export async function checkTargets({
  journal,
  shop,
  latest,
}: Subject<'journal' | 'shop' | 'latest'>): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  const ids = latest.flatMap(({ id, unpaid }) => (unpaid ? id : []));
  const rows = (await readBrakes(journal).catch(unlessUnreadable)) ?? [];
  for (const restore of restoresOf(shop)) {
    const answer = await checkRestore({ ...shop, journal }, restore);
    const { count: targets, missing } = await countTargets(journal.db, restore, ids);
    if (answer.kind === 'harm' && !isAccepted(rows, brakeOfRestore(restore.step))) {
      verdicts.push(failed(say(answer.evidence)));
    } else if (missing > targets / 2) {
      const { detail, advice } = tell({
        kind: 'missing-targets',
        step: restore.name,
        table: restore.step.table,
        missing,
        targets,
      });
      verdicts.push(warning(`${restore.name}: ${detail}`, advice));
    }
  }
  return verdicts;
}

export async function checkCancel({
  journal,
  orders,
  latest,
}: Subject<'journal' | 'orders' | 'latest'>): Promise<Verdict[]> {
  const { cancel } = orders.mapping;
  const both = latest.find(({ unpaid, paid }) => unpaid && paid);
  const overlap = both && `Order ${both.id} matches both orders.unpaid and orders.paid, so it would be a dead letter.`;
  const verdicts = overlap ? [warning(overlap, 'Narrow orders.unpaid, unless that order is wrong in the shop.')] : [];

  const id = latest.find(({ unpaid, paid }) => unpaid && !paid)?.id;
  if (id === undefined) {
    const message = 'None of the newest orders matches orders.unpaid, so nothing was tried on one.';
    return [...verdicts, warning(message, 'Place an order, leave it unpaid, and run this again.')];
  }
  const after = cancel.kind === 'set' ? await afterCancel(journal.db, orders, id, cancel.set) : undefined;
  if (after?.unpaid) {
    const message = `Order ${id} would still match orders.unpaid after orders.cancel, and be rolled back.`;
    verdicts.push(failed(message, 'Have orders.cancel change a column that orders.unpaid tests.'));
  } else if (after?.paid) {
    const message = `Order ${id} would match orders.paid after orders.cancel, and be taken for a late payment.`;
    verdicts.push(failed(message, 'Narrow orders.paid, so that it leaves out cancelled orders.'));
  } else if (after) {
    verdicts.push(ok(`Tried by SELECT on order ${id}: it would no longer be unpaid.`));
  }
  return verdicts;
}
