/** The adoption time: orders that were due before it are left to `backfill`. It can be read before the first start. */
import { findState, type MappingState, requireOwnName } from '../db/journal/mapping-state.ts';
import { readNow } from '../db/query.ts';
import { UnpaidOrders } from '../db/shop/unpaid-orders.ts';
import { propertyOf } from '../lib/errors.ts';
import { DENIED, NO_SUCH_COLUMN, NO_SUCH_TABLE } from '../lib/failure.ts';
import type { JournalContext, OrdersContext } from './context.ts';

export type Adoption = {
  /** The database's time. */
  now: number;
  /** The stored time, or the one that a first start now would store. */
  adoptedAt: number;
  /** `undefined` before the first start of this release, and for a user who may not read the worker's own tables. */
  state?: MappingState;
};

export async function readAdoption({ config, journal }: JournalContext): Promise<Adoption> {
  const state = await findState(journal).catch(unlessUnreadable);
  if (state) await requireOwnName(journal, config);
  const now = state?.now ?? (await readNow(journal.db));
  return { now, adoptedAt: state?.adoptedAt ?? now - config.scan.window, state };
}

/** The unpaid orders whose deadlines lie from `from` to just short of `before`. */
export async function countDue({ journal, orders }: OrdersContext, from: number, before: number): Promise<number> {
  const unpaid = new UnpaidOrders(journal.db, orders);
  return from < before ? unpaid.count({ from, to: before - 1, timeouts: await unpaid.timeouts() }) : 0;
}

/** The worker's own tables may be missing, out of date, or closed to this user. */
export function unlessUnreadable(error: unknown): undefined {
  if (![NO_SUCH_TABLE, NO_SUCH_COLUMN, DENIED].includes(Number(propertyOf(error, 'errno')))) throw error;
}
