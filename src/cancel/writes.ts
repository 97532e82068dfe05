/** What a cancellation does to the shop's tables. Nothing here touches the journal, or waits for a target. */
import type { Knex } from 'knex';
import { CANCEL_STEP } from '../config/config.ts';
import type { Locks, Target } from '../db/shop/targets.ts';
import { asStep } from '../lib/failure.ts';
import type { Line } from '../steps/restore.ts';
import type { Shop, SqlStep } from './shop.ts';

/** By step and order: what each `restore` gives back, and the rows that each statement names. */
export type Needs = Map<SqlStep, Map<string, (Line | Target)[]>>;

/** `cancelled` are the orders for which `cancel` has run already. */
type Prepared = { needs: Needs; locks: Locks; cancelled: Set<string> };

export async function readNeeds(db: Knex, { sqlSteps }: Shop, ids: string[]): Promise<Needs> {
  const needs: Needs = new Map();
  for (const step of sqlSteps) needs.set(step, await asStep<Map<string, Target[]>>(step.name, step.targetsOf(db, ids)));
  return needs;
}

export function targetsOf(needs: Needs, id: string): Target[] {
  let targets: Target[] = [];
  for (const byOrder of needs.values()) targets = targets.concat(byOrder.get(id) ?? []);
  return targets;
}

/** For orders that are locked, with all their targets that exist. */
export async function writeShop(
  trx: Knex,
  shop: Shop,
  ids: string[],
  { needs, locks, cancelled }: Prepared,
): Promise<void> {
  const { orders, sqlSteps, orderByOrder, foreseen } = shop;
  const writes = [
    (some: string[]) =>
      asStep(
        CANCEL_STEP,
        orders.cancel(
          trx,
          some.filter((id) => !cancelled.has(id)),
        ),
      ),
    ...sqlSteps.map((step, index) => (some: string[]) => {
      if (step.kind === 'sql') {
        // Where it runs once an order, those for which it has found no row are left out.
        const sure = step.joined.length > 0 && !step.takesGroups && foreseen[index + 1] && !orderByOrder[index + 1];
        const concerned = sure ? some.filter((id) => needs.get(step)?.get(id)?.length) : some;
        return asStep(step.name, step.apply(trx, concerned, locks));
      }
      const lines = some.flatMap((id) => needs.get(step)?.get(id) ?? []) as Line[];
      const held = lines.filter((line) => locks.stateOf(line) === 'held');
      return asStep(step.name, step.apply(trx, held));
    }),
  ];
  const [from, to] = [orderByOrder.indexOf(true), orderByOrder.lastIndexOf(true) + 1];
  for (const write of writes.slice(0, Math.max(from, 0))) await write(ids);
  for (const id of to > 0 ? ids : []) for (const write of writes.slice(from, to)) await write([id]);
  for (const write of writes.slice(to)) await write(ids);
  await orders.proveCancelled(trx, ids);
}
