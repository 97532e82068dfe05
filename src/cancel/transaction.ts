/**
 * An order changes only while its row is locked and MySQL finds it unpaid and due. Its SQL steps and its journal entry
 * commit with it. Nothing here calls an outside service.
 *
 * In a deadlock InnoDB kills the lighter transaction, which would be the shop's checkout. So a group skips every row
 * that is busy. It waits for a row of the shop's only at its very start, while it is the lighter one.
 */
import { CANCEL_STEP } from '../config/config.ts';
import { Counts } from '../db/journal/counts.ts';
import { inTransaction } from '../db/journal/journal.ts';
import { awaitTurn } from '../db/journal/turns.ts';
import { Locks } from '../db/shop/targets.ts';
import { sleep } from '../lib/time/wait.ts';
import type { Candidate, Outcomes } from './candidate.ts';
import { draftEntries } from './draft.ts';
import type { GroupContext } from './guards.ts';
import { type Due, idsOf, lockAndDecide } from './last-check.ts';
import type { Missing } from './record.ts';
import type { Waits } from './waits.ts';
import { type Needs, readNeeds, targetsOf, writeShop } from './writes.ts';

/** Since when a group has held its targets, whether a checkout held one, and those that have no row. */
type TargetHold = { since: number; metCheckout: boolean; missing: Missing[] };

/** From this size on, groups come one straight after another. */
const BURST_GROUP = 50;
const FOR_CHECKOUTS_MS = 3;

export async function cancelUnderLock(
  pooled: GroupContext,
  group: Candidate[],
  waits?: Waits,
): Promise<{ outcomes: Outcomes; hold?: TargetHold }> {
  const outcomes: Outcomes = new Map();
  const hold = await inTransaction(pooled.journal, async (journal) => {
    const context = { ...pooled, journal };
    await waits?.waitForRows(journal.db);
    const due = await lockAndDecide(context, group, outcomes);
    if (due.length === 0) return undefined;
    return context.atomicity.watch(journal.db, idsOf(due), () => cancelDue(context, due, outcomes));
  });
  return { outcomes, hold };
}

async function cancelDue(context: GroupContext, due: Due[], outcomes: Outcomes): Promise<TargetHold> {
  const trx = context.journal.db;
  const locks = new Locks(trx);
  // No lock covers a row that does not match yet, so two such orders at once could each miss the other's cancellation.
  if (context.oneAtATime) await awaitTurn(trx, context.turn);
  const needs = await readNeeds(trx, context, idsOf(due));
  const draft = await draftEntries(context, due, needs, locks);
  if (needs.size > 0) await awaitTargets(context, due.length);

  // From here to the commit, a checkout may have to wait.
  const since = performance.now();
  const won = await takeTargets(due, needs, locks, outcomes);
  await context.givenTwice.watch(trx, needs, (around) => writeShop(trx, context, idsOf(won), { needs, locks, around }));
  const missing = await draft.confirm(won);
  await count(context, won);
  return { since, metCheckout: locks.metBusy, missing };
}

/**
 * The group before has only just let its targets go. A checkout that has waited for one of them gets a moment to take
 * the rest of its cart, or it would wait again for each SKU.
 */
async function awaitTargets({ journal, turn }: GroupContext, orders: number): Promise<void> {
  await awaitTurn(journal.db, turn);
  if (orders >= BURST_GROUP) await sleep(FOR_CHECKOUTS_MS);
}

/** Returns the orders that have got all their targets. The others are left for a later group. */
async function takeTargets(due: Due[], needs: Needs, locks: Locks, outcomes: Outcomes): Promise<Due[]> {
  await locks.take(due.flatMap(({ order }) => targetsOf(needs, order.id)));
  return due.filter(({ order, deadline }) => {
    const targets = locks.metBusy ? locks.busyAmong(targetsOf(needs, order.id)) : [];
    outcomes.set(order.id, targets.length > 0 ? { kind: 'busy', targets } : { kind: 'cancelled', deadline });
    return targets.length === 0;
  });
}

async function count({ journal, workerId }: GroupContext, cancelled: Due[]): Promise<void> {
  const counts = new Counts();
  for (const { candidate } of cancelled) {
    counts.add('cancelled', '', candidate.trigger);
    // An order that comes from the journal is counted by its runner, which knows the number of the attempt.
    if (!candidate.clearance) counts.add('succeeded', CANCEL_STEP, 1);
  }
  await counts.write(journal, cancelled[0]?.order.readAt ?? 0, workerId);
}
