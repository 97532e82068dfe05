/** One group, from the look at its keys to its commit. Every cancellation by SQL comes through here. */
import { CANCEL_STEP } from '../config/config.ts';
import { addEntries } from '../db/journal/entries.ts';
import { Busy, showKey } from '../db/shop/targets.ts';
import { classifySql, type Failure, isLockConflict, Outage } from '../lib/failure.ts';
import { chunksOf } from '../lib/lists.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Candidate, Outcome } from './candidate.ts';
import type { Guards } from './guards.ts';
import { checkKeys } from './key-check.ts';
import type { Shop } from './shop.ts';
import { cancelUnderLock, waitingEntry } from './transaction.ts';
import { WaitFailed, type Waits } from './waits.ts';

type Context = Runtime & Shop & Guards;

/** A group that fails is tried in this many parts, and so on, until the order at fault stands alone. */
const PARTS = 8;
const MAX_LOGGED_IDS = 20;

/** Each candidate's outcome, by id. Throws in an outage. */
export async function cancelGroup(context: Context, group: Candidate[], waits?: Waits): Promise<Map<string, Outcome>> {
  const outcomes = new Map<string, Outcome>();
  const lefts = await checkKeys(
    context,
    group.map(({ id }) => id),
  );
  const clear = group.filter(({ id }, index) => {
    const left = lefts[index] ?? -1;
    if (left >= 0) outcomes.set(id, { kind: 'keyLive', until: context.clock.now() + left + 1 });
    return left < 0;
  });

  const unproven = await context.unproven.holdBack(clear.map(({ id }) => id));
  for (const id of unproven) outcomes.set(id, { kind: 'unproven' });
  const ready = clear.filter(({ id }) => !unproven.has(id));

  const parts = [...chunksOf(ready, context.oneAtATime ? 1 : ready.length)];
  for (let part = parts.shift(); part; part = parts.shift()) {
    try {
      const committed = await cancelUnderLock(context, part, waits).finally(() => context.atomicity.brakeOnSigns());
      for (const { step } of committed.missing) context.meter.missed(step);
      for (const [id, outcome] of committed.outcomes) outcomes.set(id, outcome);
      context.pace.observe(report(context, part, outcomes), committed.heldMs, committed.met);
    } catch (error) {
      const failure = classifySql(error);
      if (failure instanceof Outage) throw failure;
      if (part.length > 1 && !(failure instanceof WaitFailed)) {
        parts.push(...chunksOf(part, Math.ceil(part.length / PARTS)));
        continue;
      }
      for (const candidate of part) outcomes.set(candidate.id, await afterFailure(context, candidate, failure));
    }
  }
  noteLocks(context, outcomes);
  return outcomes;
}

function noteLocks({ lockedRows, config }: Context, outcomes: Map<string, Outcome>): void {
  for (const [id, outcome] of outcomes) {
    if (outcome.kind !== 'busy') lockedRows.passed(id);
    else
      lockedRows.met(
        id,
        outcome.targets.map(({ table, key }) => `${table.table.name} ${showKey(key)}`),
        `${config.orders.table} ${id}`,
      );
  }
}

async function afterFailure(
  { orders, journal, log }: Context,
  candidate: Candidate,
  failure: Failure,
): Promise<Outcome> {
  if (isLockConflict(failure)) return { kind: 'busy', targets: failure instanceof Busy ? failure.targets : [] };
  if (candidate.clearance) return { kind: 'failed', failure };
  // The journal takes it from here, since that is where attempts are counted.
  try {
    const order = (await orders.read(journal.db, [candidate.id])).get(candidate.id);
    if (!order?.deadline) return { kind: 'failed', failure };
    await addEntries(journal, [waitingEntry(candidate, order, order.deadline, 'cancellation')], 'restartDropped');
    return { kind: 'journalled' };
  } catch (error) {
    if (classifySql(error) instanceof Outage) throw error;
    log.error({ orderId: candidate.id, err: error }, 'an order cannot be read; the next scan tries again');
    return { kind: 'failed', failure };
  }
}

/** Returns how many were cancelled. */
function report({ meter, log, outages }: Context, group: Candidate[], outcomes: Map<string, Outcome>): number {
  const ids: string[] = [];
  let atFirstAttempt = 0;
  for (const { id, trigger, keyEndedAt = 0, clearance } of group) {
    const outcome = outcomes.get(id);
    if (outcome?.kind !== 'cancelled') continue;
    meter.cancelled(trigger, Math.max(outcome.deadline, keyEndedAt));
    ids.push(id);
    if (!clearance) atFirstAttempt++;
  }
  if (ids.length === 0) return 0;
  if (atFirstAttempt > 0) meter.succeeded(CANCEL_STEP, atFirstAttempt);
  log.info({ count: ids.length, orderIds: ids.slice(0, MAX_LOGGED_IDS) }, 'orders cancelled');
  // Only a cancellation runs every statement, so only that proves an outage over.
  outages.clear(CANCEL_STEP);
  return ids.length;
}
