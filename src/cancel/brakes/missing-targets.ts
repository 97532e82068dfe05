/**
 * A `restore` whose `key` names the wrong column finds no row, and would give nothing back without a word. One target
 * that has a row proves the step. Until then, the orders that it finds nothing for wait.
 */
import type { Knex } from 'knex';
import { readBrakes } from '../../db/journal/brakes.ts';
import { hasGiven } from '../../db/journal/cancellations.ts';
import type { Journal } from '../../db/journal/journal.ts';
import { readSparing } from '../../db/query.ts';
import { latestIds } from '../../db/shop/latest-orders.ts';
import type { Restore } from '../../steps/restore.ts';
import type { Shop } from '../shop.ts';
import { brakeOfRestore, type CheckAnswer, settle } from './life-cycle.ts';

type RestoreContext = Shop & { journal: Journal };
/** `orderIds` are the orders that have any target. A target counts once for each order that names it. */
type Targets = { orderIds: string[]; count: number; missing: number };

const RECENT = 500;

export function restoresOf({ sqlSteps }: Shop): Restore[] {
  return sqlSteps.filter((step) => step.kind === 'restore');
}

export async function countTargets(db: Knex, restore: Restore, ids: string[]): Promise<Targets> {
  const byOrder = (await readSparing(ids, (some) => restore.targetsOf(db, some))).filter(([, lines]) => lines[0]);
  const keys = byOrder.flatMap(([, lines]) => lines.map(({ key }) => key));
  const found = await restore.table.find(db, [...new Set(keys)]);
  const missing = keys.filter((key) => !found.has(key)).length;
  return { orderIds: byOrder.map(([id]) => id), count: keys.length, missing };
}

/** By the latest orders, paid or not. Writes nothing. */
export async function checkRestore({ journal, orders }: RestoreContext, restore: Restore): Promise<CheckAnswer> {
  const { count, missing } = await countTargets(journal.db, restore, await latestIds(journal.db, orders, RECENT));
  return missing < count ? { kind: 'clear' } : count > 0 ? harmOf(restore) : { kind: 'unknown' };
}

export class UnprovenRestores {
  private readonly left: Set<Restore>;

  constructor(private readonly context: RestoreContext) {
    this.left = new Set(restoresOf(context));
  }

  /** Those of these orders that must wait. It costs nothing once every step is proven. */
  async holdBack(ids: string[]): Promise<Set<string>> {
    const { journal } = this.context;
    const held = new Set<string>();
    for (const restore of this.left) {
      const { orderIds, count, missing } = await countTargets(journal.db, restore, ids);
      if (count === 0) continue;
      const proven = missing < count || (await this.provenElsewhere(restore));
      const answer = proven ? ({ kind: 'clear' } as const) : harmOf(restore);
      if (await settle(journal, brakeOfRestore(restore.step), answer)) for (const id of orderIds) held.add(id);
      else this.left.delete(restore);
    }
    return held;
  }

  private async provenElsewhere(restore: Restore): Promise<boolean> {
    const { journal } = this.context;
    if ((await checkRestore(this.context, restore)).kind === 'clear') return true;
    // Once the step has a brake's row, it may have changed since the journal's records were written.
    const judged = (await readBrakes(journal)).some(
      ({ step, cause }) => step === restore.name && cause === 'missing-targets',
    );
    return !judged && hasGiven(journal, restore.name);
  }
}

function harmOf({ step: { name, table, key } }: Restore): CheckAnswer {
  return { kind: 'harm', evidence: { code: 'no target has a row', step: name, table, key: String(key) } };
}
