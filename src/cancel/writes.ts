/** What a cancellation does to the shop's tables. Nothing here touches the journal, or waits for a target. */
import type { Knex } from 'knex';
import { lockIndexEntries } from '../db/shop/index-entries.ts';
import type { Locks, Target } from '../db/shop/targets.ts';
import { asStep } from '../lib/failure.ts';
import type { TargetAmount } from '../steps/restore.ts';
import type { OpenedStep, Shop, Write } from './shop.ts';

/** By step and order: what each `restore` gives back, and the rows that each statement names. */
export type Needs = Map<OpenedStep, Map<string, (TargetAmount | Target)[]>>;

type Prepared = { needs: Needs; locks: Locks; around?: Around };
/** Wraps each run of a write, to measure it. */
export type Around = (write: Write, ids: string[], run: () => Promise<number>) => Promise<number>;

/** In a transaction, a `from` locks the rows that the cancellation of another order could change. */
export async function readNeeds(db: Knex, { writes }: Shop, ids: string[]): Promise<Needs> {
  const needs: Needs = new Map();
  for (const { step, readLocks } of writes) {
    if (!step) continue;
    const reading = step.targetsOf(db, ids, db.isTransaction ? readLocks : undefined);
    needs.set(step, await asStep<Map<string, Target[]>>(step.name, reading));
  }
  return needs;
}

export function targetsOf(needs: Needs, id: string): Target[] {
  let targets: Target[] = [];
  for (const byOrder of needs.values()) targets = targets.concat(byOrder.get(id) ?? []);
  return targets;
}

/** For orders that are locked, with all their targets that exist. Returns how many rows each write has matched. */
export async function writeShop(
  trx: Knex,
  shop: Shop,
  ids: string[],
  prepared: Prepared,
): Promise<Map<string, number>> {
  const { orders, writes } = shop;
  const { needs, locks, around = (_write, _ids, run) => run() } = prepared;

  async function apply({ step, foreseen, readLocks, written }: Write, some: string[]): Promise<number> {
    await lockIndexEntries(trx, orders, some, written);
    if (!step) return orders.cancel(trx, some);
    if (step.kind === 'sql') {
      // The writes before an INSERT may have changed which rows its foreign keys name.
      if (!foreseen && !step.findsRows) await locks.takeAll([...(await step.targetsOf(trx, some)).values()].flat());
      return step.apply(trx, some, locks, readLocks, foreseen ? needs.get(step) : undefined);
    }
    const lines = some.flatMap((id) => needs.get(step)?.get(id) ?? []) as TargetAmount[];
    if (!foreseen) await locks.retakeMissing(lines);
    const held = lines.filter((line) => locks.stateOf(line) === 'held');
    return step.apply(trx, held, ids.length === 1);
  }

  const matched = new Map<string, number>();
  if (ids.length === 0) return matched;
  async function run(part: Write[], some: string[]): Promise<void> {
    for (const write of part) {
      const rows = await around(write, some, () => asStep(write.name, apply(write, some)));
      matched.set(write.name, rows + (matched.get(write.name) ?? 0));
    }
  }
  const bound = writes.map(({ orderByOrder }) => orderByOrder);
  const [from, to] = [Math.max(bound.indexOf(true), 0), bound.lastIndexOf(true) + 1];
  await run(writes.slice(0, from), ids);
  for (const id of to > 0 ? ids : []) await run(writes.slice(from, to), [id]);
  await run(writes.slice(to), ids);
  await orders.proveCancelled(trx, ids);
  return matched;
}
