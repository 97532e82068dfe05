/** What the schema does to a mapping that the server accepts. A failure here is a wrong result, and ends a start. */
import type { Knex } from 'knex';
import { GIVEN_TWICE, rivalsOf } from '../../cancel/given-twice.ts';
import type { Shop } from '../../cancel/shop.ts';
import type { Config } from '../../config/config.ts';
import { badRowIn, select } from '../../db/query.ts';
import { latestIds } from '../../db/shop/latest-orders.ts';
import { compositeKeyAdvice } from '../../db/shop/locate.ts';
import type { Orders } from '../../db/shop/orders.ts';
import { bareName, primaryKeyOf } from '../../db/tables.ts';
import { predicate } from '../../lib/sql/fragments.ts';
import { flatten, is, tokenize } from '../../lib/sql/tokens.ts';
import { UsageError } from '../context.ts';
import { failed, type Subject, type Verdict, warning } from './check.ts';
import { enumHazards } from './enums.ts';

export async function checkSchema({ journal: { db }, config, shop }: Subject<'journal' | 'shop'>): Promise<Verdict[]> {
  return [
    ...(await enumHazards(db, config, shop)),
    ...timeHazards(config, shop),
    ...(await idHazards(db, config, shop.orders)),
    ...(await triggerHazards(db, config, shop)),
  ];
}

function timeHazards({ source, orders: mapping }: Config, { orders, code }: Shop): Verdict[] {
  const { column: own, inputs } = orders.deadlines.time;
  const triggers = code.programs.filter(
    ({ table, event }) => table === bareName(orders.keyed.table) && event === 'UPDATE',
  );
  return inputs.flatMap(({ name, autoUpdates }) => {
    const trigger = triggers.find(({ body }) => setsColumn(body, name));
    if (!autoUpdates && !trigger) return [];
    const cause = autoUpdates ? 'which has ON UPDATE CURRENT_TIMESTAMP' : `which the trigger ${trigger?.name} sets`;
    const about = `${source}: orders.${mapping.time.key} uses ${name}, ${cause}`;
    const fix = `Use a column that stays as it was written, or take that off ${name}.`;
    return autoUpdates && own && mapping.time.key === 'deadline'
      ? failed(`${about}, so any change to an order would make it due at once.`, fix)
      : warning(`${about}, so a change to an order can move its deadline.`, fix);
  });
}

function setsColumn(trigger: string, column: string): boolean {
  return flatten(tokenize(trigger)).some(
    ({ owner, name, previous, next }) =>
      owner === 'new' && name === column.toLowerCase() && is(previous, 'SET', ',') && is(next, '=', ':='),
  );
}

async function idHazards(db: Knex, { source }: Config, orders: Orders): Promise<Verdict[]> {
  const { keyed, mapping } = orders;
  if (orders.sharing.unique) return [];
  const twins = await select<{ id: unknown }>(
    db,
    `SELECT ${keyed.key} AS id FROM ${keyed.from} ${orders.where(await latestIds(db, orders, 1000))}
     AND ${predicate(mapping.unpaid)} GROUP BY ${keyed.key} HAVING COUNT(*) > 1 LIMIT 1`,
  ).catch((error: unknown) => void badRowIn(error));
  const key = primaryKeyOf(keyed.table);
  const fix = [
    'Name a unique column, or have orders.unpaid leave out the other rows, as in version = 0 AND ….',
    ...(key.length > 1 ? compositeKeyAdvice(keyed.table.name, key) : []),
  ].join('\n');
  return twins?.[0]
    ? [
        failed(
          `${source}: orders.id is not unique: several unpaid rows have the ${keyed.name} ${keyed.type.read(twins[0].id)}.`,
          fix,
        ),
      ]
    : [
        warning(
          `No key makes ${keyed.name} unique. Rows that share it would have their steps run as one order's.`,
          `If that can happen: ${fix}`,
        ),
      ];
}

/** Whether a trigger's condition holds for a cancellation, only a rehearsal can tell. */
async function triggerHazards(db: Knex, config: Config, shop: Shop): Promise<Verdict[]> {
  const rivals = rivalsOf(shop);
  const { rehearse } = rivals.length > 0 ? await import('../rehearsal/rehearse.ts') : {};
  const rehearsal = await rehearse?.({ config, journal: { db, name: config.name }, ...shop }).catch(
    (error: unknown) => {
      if (!(error instanceof UsageError)) throw error;
    },
  );
  const twice = rehearsal?.findings.find(({ reason, level }) => reason === GIVEN_TWICE && level === 'failed');
  if (twice) return [failed(`${config.source}: ${twice.message}`, 'See it with `order-timeout rehearse`.')];
  return shop.programs
    .filter(({ table }) => table !== null)
    .map(({ name, table, writes }) =>
      warning(
        `A cancellation fires the trigger ${name} on ${table}${writes.length > 0 ? `, which writes to ${writes.join(', ')}` : ''}.` +
          (rivals.includes(name) ? ' If it gives back what a step does, that order becomes a dead letter.' : ''),
        'See what it does with `order-timeout rehearse`.',
      ),
    );
}
