/**
 * When the database's clock is put back, the times that work waits for lie too far ahead. This brings them near again.
 * It errs on the early side, so it is safe to repeat. The times of what has happened stay as they were recorded.
 */
import { CLAIM_MS } from './claims.ts';
import { WAITING_STATES } from './entries.ts';
import { type Journal, now, rowsOf, table } from './journal.ts';
import { LEASE_MS } from './mapping-state.ts';

/** `by` is how far the clock went back, and `window` the scan's. */
export async function rewind(journal: Journal, by: number, window: number): Promise<void> {
  const { db } = journal;
  const atMost = (column: string, ms = 0): object => ({ [column]: db.raw('LEAST(??, ?)', [column, now(journal, ms)]) });
  const earlier = (column: string, ms: number): object => ({
    [column]: db.raw('LEAST(??, GREATEST(?? - ?, ?))', [column, column, by, now(journal, ms)]),
  });
  await rowsOf(journal, 'mappings').update({
    ...atMost('lease_ends_at', LEASE_MS),
    ...atMost('adopted_at', -window),
    ...atMost('watched_at'),
  });
  await rowsOf(journal, 'workers').update(atMost('seen_at'));
  await rowsOf(journal, 'pauses').update({ ...atMost('probe_at'), ...atMost('resumed_at') });
  // Whoever holds a turn or a claim keeps it for long enough to finish, or to renew it.
  await table(journal, 'calls').update(earlier('ends_at', CLAIM_MS));
  const unfinished = rowsOf(journal, 'journal').whereIn('state', [...WAITING_STATES, 'dead']);
  const asked = { ...atMost('asked_at'), ...atMost('intent_at') };
  for (const [claimed, kept] of [['<>', CLAIM_MS] as const, ['=', 0] as const])
    await unfinished
      .clone()
      .where('claimed_by', claimed, '')
      .update({ ...earlier('due_at', kept), ...asked });
}
