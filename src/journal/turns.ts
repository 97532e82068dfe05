import { propertyOf } from '../errors.ts';
import { LOCK_TIMEOUT } from '../failure.ts';
import { type Journal, table } from './journal.ts';

/**
 * Waits until no other transaction of this mapping, on any worker, has the turn, and keeps it until the commit.
 * It is only a courtesy, so after a lock time-out the caller goes on without it.
 */
export async function awaitTurn(trx: Journal): Promise<void> {
  await table(trx, 'turns')
    .insert({ name: trx.name })
    .onConflict()
    .merge()
    .catch((error: unknown) => {
      if (propertyOf(error, 'errno') !== LOCK_TIMEOUT) throw error;
    });
}
