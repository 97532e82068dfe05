/** Where the worker's care begins, read by SELECT alone and also before its first start. */
import { propertyOf } from '../errors.ts';
import { findState, type MappingState } from '../journal/mapping-state.ts';
import { select } from '../sql/query.ts';
import { NOW_MS } from '../time/clock.ts';
import type { JournalContext } from './context.ts';

export type Adoption = {
  /** The database's time. */
  now: number;
  /** The stored time, or the one that a first start now would store. */
  adoptedAt: number;
  /** `undefined` before the first start, and for a user who may not read the worker's own tables. */
  state?: MappingState;
};

const NO_SUCH_TABLE = 1146;
const DENIED = 1142;

export async function readAdoption({ config, journal }: JournalContext): Promise<Adoption> {
  const state = await findState(journal).catch((error: unknown) => {
    if ([NO_SUCH_TABLE, DENIED].includes(Number(propertyOf(error, 'errno')))) return undefined;
    throw error;
  });
  if (state) return { now: state.now, adoptedAt: state.adoptedAt, state };
  const [row] = await select<{ now: string }>(journal.db, `SELECT ${NOW_MS} AS now`);
  const now = Number(row?.now);
  return { now, adoptedAt: now - config.scan.window };
}
