/** One group, from the look at its keys to its commit. Every cancellation by SQL comes through here. */
import { CANCEL_STEP, stepAt } from '../config/config.ts';
import { addEntries } from '../db/journal/entries.ts';
import { EntryBusy } from '../db/shop/index-entries.ts';
import { Busy } from '../db/shop/targets.ts';
import { classifySql, type Failure, isLockConflict, Outage } from '../lib/failure.ts';
import { chunksOf, splitOnFailure } from '../lib/lists.ts';
import type { Candidate, Outcome, Outcomes } from './candidate.ts';
import type { GroupContext } from './guards.ts';
import { checkKeys } from './key-check.ts';
import { waitingEntry } from './last-check.ts';
import { cancelUnderLock } from './transaction.ts';
import { WaitFailed, type Waits } from './waits.ts';

export type GroupResult = {
  outcomes: Outcomes;
  /** The orders that had each outcome. */
  ids: Partial<Record<Outcome['kind'], string[]>>;
  /** How long checkouts may have had to wait, and whether one held a target. */
  heldMs: number;
  metCheckout: boolean;
};

/** A group that fails is tried in this many parts, and so on, until the order at fault stands alone. */
const PARTS = 8;
const MAX_LOGGED_IDS = 20;

/** Throws in an outage. */
export async function runGroup(context: GroupContext, group: Candidate[], waits?: Waits): Promise<GroupResult> {
  const result: GroupResult = { outcomes: new Map(), ids: {}, heldMs: 0, metCheckout: false };
  try {
    const clear = await withoutLiveKeys(context, group, result.outcomes);
    const ready = await withoutUnproven(context, clear, result.outcomes);
    for (const part of chunksOf(ready, context.oneAtATime ? 1 : ready.length))
      await splitOnFailure(part, PARTS, (some) => cancelPart(context, some, result, waits));
  } catch (error) {
    context.outages.report(CANCEL_STEP, error);
    throw error;
  }
  for (const [id, { kind }] of result.outcomes) (result.ids[kind] ??= []).push(id);
  noteLocks(context, result.outcomes);
  wakeRunners(context, result);
  return result;
}

async function withoutLiveKeys(context: GroupContext, group: Candidate[], outcomes: Outcomes): Promise<Candidate[]> {
  const ids = group.map(({ id }) => id);
  const lefts = await checkKeys(context, ids);
  return group.filter(({ id }, index) => {
    const left = lefts[index] ?? -1;
    if (left >= 0) outcomes.set(id, { kind: 'keyLive', until: context.clock.now() + left + 1 });
    return left < 0;
  });
}

async function withoutUnproven(context: GroupContext, group: Candidate[], outcomes: Outcomes): Promise<Candidate[]> {
  const unproven = await context.unproven.holdBack(group.map(({ id }) => id));
  for (const id of unproven) outcomes.set(id, { kind: 'unproven' });
  return group.filter(({ id }) => !unproven.has(id));
}

/** Returns whether all have their outcome. */
async function cancelPart(
  context: GroupContext,
  part: Candidate[],
  result: GroupResult,
  waits?: Waits,
): Promise<boolean> {
  try {
    const { outcomes, hold } = await cancelUnderLock(context, part, waits).finally(() =>
      context.atomicity.brakeOnSigns(),
    );
    for (const [id, outcome] of outcomes) result.outcomes.set(id, outcome);
    if (!hold) return true;
    result.heldMs += performance.now() - hold.since;
    result.metCheckout ||= hold.metCheckout;
    for (const { step } of hold.missing) context.meter.missed(step);
    report(context, part, outcomes);
  } catch (error) {
    const failure = classifySql(error);
    if (failure instanceof Outage) throw failure;
    if (failure instanceof EntryBusy) context.callbackDelay.begin();
    if (part.length > 1 && !(failure instanceof WaitFailed)) return false;
    for (const candidate of part) result.outcomes.set(candidate.id, await afterFailure(context, candidate, failure));
  }
  return true;
}

function wakeRunners({ runners, config }: GroupContext, { ids }: GroupResult): void {
  if (ids.cancelled) runners.get(config.followUps[0]?.name ?? '')?.wake();
  for (const [lane, runner] of runners) if (ids.journalled && stepAt(lane) === CANCEL_STEP) runner.wake();
}

function noteLocks({ lockedRows, config }: GroupContext, outcomes: Outcomes): void {
  for (const [id, outcome] of outcomes) {
    const rows = outcome.kind === 'busy' && outcome.targets.map(({ table, key }) => table.showRow(key));
    if (rows) lockedRows.met(id, rows, `${config.orders.table} ${id}`);
    else lockedRows.passed(id);
  }
}

async function afterFailure(
  { orders, journal, log }: GroupContext,
  candidate: Candidate,
  failure: Failure,
): Promise<Outcome> {
  if (isLockConflict(failure)) return { kind: 'busy', targets: failure instanceof Busy ? failure.targets : [] };
  if (candidate.clearance) return { kind: 'failed', failure };
  // The journal takes it from here, since that is where attempts are counted.
  try {
    const order = await orders.readOne(journal.db, candidate.id);
    if (!order?.deadline) return { kind: 'failed', failure };
    await addEntries(journal, [waitingEntry(candidate, order, order.deadline, 'cancellation')], 'restartDropped');
    return { kind: 'journalled' };
  } catch (error) {
    if (classifySql(error) instanceof Outage) throw error;
    log.error({ orderId: candidate.id, err: error }, 'an order cannot be read; the next scan tries again');
    return { kind: 'failed', failure };
  }
}

function report({ meter, log, outages }: GroupContext, group: Candidate[], outcomes: Outcomes): void {
  const ids: string[] = [];
  let atFirstAttempt = 0;
  for (const { id, trigger, keyEndedAt = 0, clearance } of group) {
    const outcome = outcomes.get(id);
    if (outcome?.kind !== 'cancelled') continue;
    meter.cancelled(trigger, Math.max(outcome.deadline, keyEndedAt));
    ids.push(id);
    if (!clearance) atFirstAttempt++;
  }
  if (ids.length === 0) return;
  if (atFirstAttempt > 0) meter.succeeded(CANCEL_STEP, atFirstAttempt);
  log.info({ count: ids.length, orderIds: ids.slice(0, MAX_LOGGED_IDS) }, 'orders cancelled');
  // Only a cancellation runs every statement, so only that proves an outage over.
  outages.clear(CANCEL_STEP);
}
