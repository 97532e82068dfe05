/** Which entries a runner takes next. While its breaker is open, that is one at a time, as a probe. */
import { CLAIM_MS, claim, type Holder, lockDue } from '../db/journal/claims.ts';
import { type Entry, WAITING_STATES } from '../db/journal/entries.ts';
import type { Journal } from '../db/journal/journal.ts';
import { moveProbe, type Pause, pausesOver } from '../db/journal/pauses.ts';

/** `probeOf` are the pauses that these entries put to the test. With `full`, more may be due than there was room for. */
export type Claimed = { entries: Entry[]; probeOf: Pause[]; full: boolean };
/** `passes` are the steps whose pauses count. `running` are the ids of the entries that the runner has already. */
type Wanted = { passes: string[]; room: number; running: Set<number> };

export async function claimDue(trx: Journal, holder: Holder, wanted: Wanted, now: number): Promise<Claimed> {
  const probeOf = await pausesOver(trx, wanted.passes, holder.step);
  const none = { entries: [], probeOf, full: false };
  if (probeOf.some(({ by, probeAt }) => by !== 'breaker' || probeAt > now)) return none;

  const limit = probeOf.length > 0 ? 1 : wanted.room;
  const due: Entry[] = [];
  // Compensation goes first: it has waited longest, and a burst of fresh work must not starve it. A probe takes either
  // by chance, so that bad orders in one state cannot keep those in the other from probing.
  for (const state of probeOf[0] && Math.random() < 0.5 ? WAITING_STATES : WAITING_STATES.toReversed()) {
    if (due.length < limit) due.push(...(await lockDue(trx, holder.step, state, now, limit - due.length)));
  }
  // After a long freeze, an entry that is still running here is due as well.
  const entries = due.filter(({ id }) => !wanted.running.has(id));
  // Of all workers, the one that moves a pause's time may probe.
  for (const { step, cause, probeAt } of entries.length > 0 ? probeOf : [])
    if (!(await moveProbe(trx, { step, cause, probe_at: probeAt }, now + CLAIM_MS))) return none;
  await claim(trx, holder, entries, now);
  return { entries, probeOf, full: due.length === wanted.room };
}
