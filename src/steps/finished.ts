/** Writes finished attempts into the journal, and reports them once that has committed. */
import { addExchanges } from '../db/journal/attempts.ts';
import { changeClaimed, type EntryChange, type Holder } from '../db/journal/claims.ts';
import { Counts } from '../db/journal/counts.ts';
import { traceId } from '../db/journal/entries.ts';
import type { Journal } from '../db/journal/journal.ts';
import type { Pause } from '../db/journal/pauses.ts';
import { countAttempt } from '../db/journal/totals.ts';
import { groupBy } from '../lib/lists.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Attempt, Result } from './attempt.ts';

export type Finished = { attempt: Attempt; result: Result; probeOf: Pause[]; change?: EntryChange };

/** Returns the counts to write last, since the cancelling transaction needs their rows too. */
export async function recordFinished(trx: Journal, holder: Holder, finished: Finished[]): Promise<Counts> {
  const counts = new Counts();
  const kindOf = ({ change, attempt }: Finished): string =>
    JSON.stringify([change, change?.cancelledAt && attempt.entry.foundBy]);
  for (const alike of groupBy(finished, kindOf).values()) {
    const [{ change, attempt }] = alike;
    const ids = alike.map((one) => one.attempt.entry.id);
    const changed = change ? await changeClaimed(trx, holder, ids, { ...change, claimedBy: '' }) : 0;
    if (change?.cancelledAt) counts.add('cancelled', '', attempt.entry.foundBy, changed);
  }
  for (const { attempt, result } of finished) {
    const inProgress = result.kind === 'pending' || (result.kind === 'unsettled' && result.payment === 'processing');
    for (const exchange of attempt.exchanges) {
      const { step, class: failed } = exchange;
      countAttempt(counts, holder.step, exchange);
      if (!failed && !inProgress) counts.add('succeeded', step, attempt.earlierAttempts(step) + 1);
    }
  }
  const exchanges = finished.flatMap(({ attempt }) => attempt.exchanges);
  await addExchanges(trx, exchanges);
  return counts;
}

/** To the metrics and the log. */
export function reportFinished({ config, meter, log }: Runtime, { attempt, change }: Finished): void {
  for (const { step, class: failed } of attempt.exchanges) {
    if (failed) meter.failed(step, failed);
    else meter.succeeded(step);
  }
  if (!change?.error) return;
  const { entry, step } = attempt;
  // The error itself may quote a buyer's details, and stays in the letter.
  const { attempts, reason } = change;
  const about = { orderId: entry.orderId, step, attempt: attempts, reason, traceId: traceId(config.name, entry) };
  if (change.state === 'dead') log.warn({ ...about, letter: entry.id, class: change.class }, 'dead letter');
  else log.debug(about, 'attempt failed');
}
