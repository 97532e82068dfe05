/**
 * An order changes only while its row is locked and MySQL finds it unpaid and due. Its SQL steps and its journal entry
 * commit with it. Nothing here calls an outside service.
 *
 * In a deadlock InnoDB kills the lighter transaction, which would be the shop's checkout. So every group locks in one
 * order, and skips what is busy: its orders, then their targets. It waits for a row of the shop's only before all that.
 */
import type { Knex } from 'knex';
import { CANCEL_STEP, type Config, cancelLane, cancellingSteps } from '../config/config.ts';
import { Counts } from '../db/journal/counts.ts';
import { addEntries, entriesOfOrders, type NewEntry, placeAt, removeEntries } from '../db/journal/entries.ts';
import type { Journal } from '../db/journal/journal.ts';
import { pausesOver } from '../db/journal/pauses.ts';
import { awaitTurn } from '../db/journal/turns.ts';
import { execute } from '../db/query.ts';
import type { Order } from '../db/shop/orders.ts';
import { Locks } from '../db/shop/targets.ts';
import { asStep } from '../lib/failure.ts';
import type { Candidate, Outcome } from './candidate.ts';
import { decide } from './decide.ts';
import type { Guards } from './guards.ts';
import { type Missing, noteRestored, readRecords, recordAfterWrites } from './record.ts';
import type { Shop } from './shop.ts';
import type { Waits } from './waits.ts';
import { type Around, readNeeds, targetsOf, writeShop } from './writes.ts';

type Context = Shop & Guards & { config: Config; journal: Journal; workerId: string };
type Outcomes = Map<string, Outcome>;
/** `known` is whether the journal has an entry for this very cancellation already. */
type Due = { candidate: Candidate; order: Order; deadline: number; known: boolean };

/** Each candidate's outcome by id, how long checkouts may have had to wait, and whether any was `met`. */
export type Committed = { outcomes: Outcomes; heldMs: number; met: boolean; missing: Missing[] };
type Hold = { since: number; met: boolean; missing?: Missing[] };

const BUSY: Outcome = { kind: 'busy', targets: [] };

export async function cancelUnderLock(context: Context, group: Candidate[], waits?: Waits): Promise<Committed> {
  const outcomes: Outcomes = new Map();
  const {
    since,
    met,
    missing = [],
  }: Hold = await context.journal.db.transaction(async (trx) => {
    const inside = { ...context, journal: { ...context.journal, db: trx } };
    await waits?.waitForRows(trx);
    const due = await lockAndDecide(inside, trx, group, outcomes);
    if (due.length === 0) return { since: performance.now(), met: false };
    return context.atomicity.watch(trx, idsOf(due), () => cancelDue(inside, trx, due, outcomes));
  });
  return { outcomes, heldMs: performance.now() - since, met, missing };
}

/** Returns the orders to cancel here and now. It gives all others their outcome. */
async function lockAndDecide(context: Context, trx: Knex, group: Candidate[], outcomes: Outcomes): Promise<Due[]> {
  const { config, orders, journal } = context;
  const candidates = new Map(group.map((candidate) => [candidate.id, candidate]));
  const locked = await orders.lockUnpaid(trx, [...candidates.keys()]);
  const others = group.filter(({ id }) => !locked.has(id));
  const unlocked = await orders.read(
    trx,
    others.map(({ id }) => id),
  );
  for (const { id, clearance } of others) {
    const decision = decide({ order: unlocked.get(id), entries: [], own: clearance?.entry });
    // If it is due all the same, somebody else holds it.
    outcomes.set(id, 'order' in decision ? BUSY : outcomeOf(decision));
  }
  if (locked.size === 0) return [];

  // Locked, so that retention cannot delete a cancellation while its reopening is being written down.
  const allEntries = await entriesOfOrders(journal, [...locked.keys()], { lock: true });
  const pauses = await pausesOver(journal, cancellingSteps(config));
  const due: Due[] = [];
  const deferred: NewEntry[] = [];
  for (const [id, order] of locked) {
    const candidate = candidates.get(id);
    // The collation matched a look-alike.
    if (!candidate) continue;
    const { clearance } = candidate;
    const entries = allEntries.get(id) ?? [];
    const own = entries.find(
      (entry) => entry.id === clearance?.entry.id && entry.claimedBy === clearance.entry.claimedBy,
    );
    // A clearance may be a breaker's probe, for which that pause does not count.
    const paused = pauses.some(({ by }) => by !== 'breaker' || !clearance);
    const decision = decide({ order, entries, own, closedAt: clearance?.channel, paused });
    if (!('order' in decision)) {
      outcomes.set(id, outcomeOf(decision));
    } else if (decision.kind === 'cancel' && config.orders.cancel.kind !== 'via' && (own || !clearance)) {
      due.push({
        candidate,
        order,
        deadline: decision.deadline,
        known: entries.some(({ stamp }) => stamp === order.stamp),
      });
    } else if (clearance) {
      // Something has changed since its attempt began, so that must look again.
      outcomes.set(id, BUSY);
    } else if (decision.kind === 'parked') {
      outcomes.set(id, { kind: 'settled', why: 'it is in the journal already' });
    } else {
      const reopened = decision.kind === 'suspect' && decision.reopened;
      deferred.push(waitingEntry(candidate, order, decision.deadline, reopened ? 'reopened' : 'cancellation'));
      outcomes.set(id, { kind: 'journalled' });
    }
  }
  await addEntries(journal, deferred, 'restart');
  return due;
}

/** Cancels those that get all their targets. Returns since when it holds them. */
async function cancelDue(context: Context, trx: Knex, due: Due[], outcomes: Outcomes): Promise<Hold> {
  const { config, journal, pace, givenTwice } = context;
  // No lock covers a row that is yet to match, so two such orders could each miss the other's cancellation.
  if (context.oneAtATime) await awaitTurn(trx, context.turn);
  const needs = await readNeeds(trx, context, idsOf(due));
  const records = await readRecords(trx, context, idsOf(due));
  const locks = new Locks(trx);
  const { state, waitsAt } = placeAt(config.followUps[0]?.name);
  const missing: Missing[] = [];
  const entryOf = ({ candidate, order, deadline }: Due): NewEntry => {
    const record = records.get(order.id) ?? {};
    const own = noteRestored(record, needs, order.id, locks);
    missing.push(...own);
    return {
      orderId: order.id,
      stamp: order.stamp,
      kind: 'cancellation',
      deadlineAt: deadline,
      createdAt: order.readAt,
      foundBy: candidate.trigger,
      state,
      waitsAt,
      cancelledAt: order.readAt,
      payment: candidate.clearance?.payment,
      record: JSON.stringify(record),
      note: own
        .map(({ note }) => note)
        .join('; ')
        .slice(0, 2000),
    };
  };
  // The journal is half of the work, so it is written before a checkout can be kept waiting, for all that should win.
  const early = new Set(due.filter(({ candidate, known }) => !known && !candidate.losses));
  await addEntries(journal, [...early].map(entryOf), 'fail');
  const measured = givenTwice.due;
  const ahead = measured ? [] : await writeAhead(context, trx, idsOf([...early]));

  const targets = new Map(due.map((one) => [one, targetsOf(needs, one.order.id)]));
  if (needs.size > 0) await awaitTurn(trx, context.turn);
  const since = performance.now();
  await locks.take([...targets.values()].flat());
  if (ahead.length > 0) await locks.insistOn([...early].flatMap((one) => targets.get(one) ?? []));
  const [won, lost, rewritten]: [Due[], Due[], Set<Due>] = [[], [], new Set()];
  for (const [one, own] of targets) {
    const busy = locks.busyAmong(own);
    outcomes.set(
      one.order.id,
      busy[0] ? { kind: 'busy', targets: busy } : { kind: 'cancelled', deadline: one.deadline },
    );
    if (busy[0] && early.has(one)) lost.push(one);
    if (busy[0]) continue;
    won.push(one);
    if (!early.has(one) || own.some((target) => locks.stateOf(target) === 'missing')) rewritten.add(one);
  }

  if (ahead.length > 0) pace.wroteAhead(lost.length === 0);
  if (ahead.length > 0 && lost.length > 0) await execute(trx, 'ROLLBACK TO ahead');
  const cancelled = new Set(lost.length > 0 ? [] : ahead);
  const write = (around?: Around): Promise<unknown> =>
    writeShop(trx, context, idsOf(won), { needs, locks, cancelled, around });
  if (won.length > 0) await (measured ? givenTwice.watch(trx, needs, write) : write());
  const changed = await recordAfterWrites(trx, context, idsOf(won), records);
  await addEntries(
    journal,
    won.filter((one) => rewritten.has(one) || changed.has(one.order.id)).map(entryOf),
    'restart',
  );
  await removeEntries(
    journal,
    lost.map(({ order }) => ({ orderId: order.id, stamp: order.stamp, kind: 'cancellation' })),
  );
  await count(context, won);
  return { since, met: locks.metBusy, missing };
}

async function count({ journal, workerId }: Context, cancelled: Due[]): Promise<void> {
  const counts = new Counts();
  for (const { candidate } of cancelled) {
    counts.add('cancelled', '', candidate.trigger);
    // The runner that has given the clearance knows which attempt this is.
    if (!candidate.clearance) counts.add('succeeded', CANCEL_STEP, 1);
  }
  await counts.write(journal, cancelled[0]?.order.readAt ?? 0, workerId);
}

/** In a burst, `cancel` too runs before a checkout can be kept waiting. It is undone if an order then loses a row. */
async function writeAhead({ orders, writes: [first], pace }: Context, trx: Knex, ids: string[]): Promise<string[]> {
  if (first?.step || first?.orderByOrder || !pace.writesAhead(ids.length)) return [];
  await execute(trx, 'SAVEPOINT ahead');
  await asStep(CANCEL_STEP, orders.cancel(trx, ids));
  return ids;
}

/** The entry of an order that waits to be cancelled. */
export function waitingEntry({ trigger }: Candidate, order: Order, deadline: number, kind: NewEntry['kind']): NewEntry {
  const { id: orderId, stamp, readAt } = order;
  return {
    orderId,
    stamp,
    kind,
    deadlineAt: deadline,
    createdAt: readAt,
    foundBy: trigger,
    ...placeAt(cancelLane(order.channel)),
  };
}

function outcomeOf(decision: Exclude<ReturnType<typeof decide>, { order: Order }>): Outcome {
  return decision.kind === 'notDue' ? { kind: 'notDue', until: decision.deadline } : decision;
}

function idsOf(due: Due[]): string[] {
  return due.map(({ order }) => order.id);
}
