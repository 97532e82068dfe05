/** How the shop's schema can make valid SQL give a wrong result. A worker refuses to start on a failure here. */

import { checkMovingTime } from '../../cancel/brakes/moving-time.ts';
import { GIVEN_TWICE, rivalsOf } from '../../cancel/given-twice.ts';
import { badRowIn, select } from '../../db/query.ts';
import { latestIds, latestOrders } from '../../db/shop/latest-orders.ts';
import { compositeKeyAdvice } from '../../db/shop/locate.ts';
import { writersOfTime } from '../../db/shop/time-writers.ts';
import { primaryKeyOf } from '../../db/tables.ts';
import { predicate } from '../../lib/sql/literals.ts';
import { isNow } from '../../lib/sql/trigger.ts';
import { say } from '../../lib/words/text.ts';
import { wrongUnit } from '../../schedule/doubts.ts';
import { UsageError } from '../context.ts';
import { type Context, failed, type Result, warning } from './check.ts';
import { checkEnums } from './enums.ts';

export async function checkSchema(context: Context): Promise<Result[]> {
  const results: Result[] = [];
  for (const check of [checkEnums, checkTime, checkId, checkTriggers]) results.push(...(await check(context)));
  return results;
}

async function checkTime(context: Context): Promise<Result[]> {
  const { config, journal, orders } = context;
  const { source, orders: mapping } = config;
  const latest = (await latestOrders(journal.db, orders).catch((error: unknown) => void badRowIn(error))) ?? [];
  const times = latest.map(({ reading }) => orders.deadlines.timeOf({ storedTime: reading || null, rule: null }));
  const ids = latest.map(({ id }) => id);
  const moving = await checkMovingTime(journal.db, context, ids);
  const wrong = wrongUnit(orders, times) ?? (moving.kind === 'harm' && moving.evidence);
  if (wrong) return [failed(`${source}: ${say(wrong)}`)];

  return writersOfTime(orders, context.code).flatMap(({ column, writer, afterEdit = '' }) => {
    const about = `${source}: orders.${mapping.time.key} uses ${column}, which ${WRITERS[writer]}`;
    const fix = `Use a column that stays as it was written, or take that off ${column}.`;
    if (mapping.reopens === 'with-new-time')
      return failed(
        `${source}: orders.reopens is with-new-time, but ${writer === 'cancel' ? 'orders.cancel' : 'the server'} writes ${column} too, so a late payment would pass for a reopening.`,
        'Remove orders.reopens, and a person decides. If the shop never reopens an order, set it to never.',
      );
    if (writer === 'cancel') return [];
    return mapping.time.key === 'deadline' && orders.deadlines.time.column?.name === column && isNow(afterEdit)
      ? failed(`${about}, so any change to an order would make it due at once.`, fix)
      : warning(`${about}, so a change to an order can move its deadline.`, fix);
  });
}

const WRITERS = { server: 'has ON UPDATE CURRENT_TIMESTAMP', trigger: 'a trigger sets', cancel: 'orders.cancel sets' };

async function checkId({ config, journal: { db }, orders }: Context): Promise<Result[]> {
  const { keyed, mapping } = orders;
  if (orders.sharing.unique) return [];
  const duplicates = await select<{ id: unknown }>(
    db,
    `SELECT ${keyed.key} AS id FROM ${keyed.from} ${orders.where(await latestIds(db, orders, 1000))}
     AND ${predicate(mapping.unpaid)} GROUP BY ${keyed.key} HAVING COUNT(*) > 1 LIMIT 1`,
  ).catch((error: unknown) => void badRowIn(error));
  const key = primaryKeyOf(keyed.table);
  const fix = [
    'Name a unique column, or have orders.unpaid leave out the other rows, as in version = 0 AND ….',
    ...(key.length > 1 ? compositeKeyAdvice(keyed.table.name, key) : []),
  ].join('\n');
  if (!duplicates?.[0]) {
    const message = `No key makes ${keyed.name} unique. Rows that share it would have their steps run as one order's.`;
    return [warning(message, `If that can happen: ${fix}`)];
  }
  const shared = `${keyed.name} ${keyed.type.read(duplicates[0].id)}`;
  return [failed(`${config.source}: orders.id is not unique: several unpaid rows have the ${shared}.`, fix)];
}

async function checkTriggers(context: Context): Promise<Result[]> {
  const rivals = rivalsOf(context);
  if (rivals.length > 0) {
    // Only a rehearsal can tell whether a trigger's condition holds for a cancellation.
    const { rehearse } = await import('../rehearsal/rehearse.ts');
    const rehearsal = await rehearse(context).catch((error: unknown) => {
      if (!(error instanceof UsageError)) throw error;
    });
    const twice = rehearsal?.findings.find(({ reason, level }) => reason === GIVEN_TWICE && level === 'failed');
    if (twice) return [failed(`${context.config.source}: ${twice.message}`, 'See it with `order-timeout rehearse`.')];
  }
  return context.programs
    .filter(({ table }) => table !== null)
    .map(({ name, table, writes }) =>
      warning(
        `A cancellation fires the trigger ${name} on ${table}${writes.length > 0 ? `, which writes to ${writes.join(', ')}` : ''}.` +
          (rivals.includes(name) ? ' If it gives back what a step does, that order becomes a dead letter.' : ''),
        'See what it does with `order-timeout rehearse`.',
      ),
    );
}
