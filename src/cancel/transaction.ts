/**
 * An order changes only while its row is locked and MySQL finds it unpaid and due. Its SQL steps and its journal entry
 * commit with it. Nothing here calls an outside service. After its first statement it waits for a lock of the shop's
 * only in a free-form `sql` step, or for an index entry that `cancel` changes.
 */
import type { Knex } from 'knex';
import { CANCEL_STEP, type Config, cancellingSteps } from '../config/config.ts';
import { asStep, type Failure, type Outage } from '../failure.ts';
import { entriesOfOrders, type NewEntry, type Placement, placeAt, writeEntries } from '../journal/entries.ts';
import type { Journal } from '../journal/journal.ts';
import { pausesOver } from '../journal/pauses.ts';
import { awaitTurn } from '../journal/turns.ts';
import type { Shop } from '../preflight/open-shop.ts';
import { Contended, type Reservations, readWanted, reserve, type Target, targetsThatAre } from './targets.ts';
import { type Candidate, type Due, type Left, triage, triageUnlocked } from './triage.ts';

export type TransactionParts = Shop & { config: Config; journal: Journal };

/** How a group goes about it. The quickest way comes first, and a group that it fails is tried again with more care. */
export type Approach = {
  /** Whether to read the orders' journal entries. Most have none, and the journal's unique key stops any that has. */
  readEntries: boolean;
  /**
   * Targets are normally locked last, which holds them for the shortest time, but one that is busy then costs the whole
   * transaction. Locked first, it only puts off the orders that need it.
   */
  targetsFirst: boolean;
  /** The one target to wait for, before anything else is held. */
  waitFor?: Target;
  /** Two groups that share targets would take each other for checkouts, so in a burst they hold them in turn. */
  inTurn: boolean;
};

export type Outcome =
  | { kind: 'cancelled'; deadline: number }
  /** It now has an entry in the cancel lane. */
  | { kind: 'deferred' }
  | { kind: 'settled'; why: string }
  | { kind: 'notDue'; deadline: number }
  /** Somebody holds its row, or these rows that it gives back to. */
  | { kind: 'busy'; targets: Target[] }
  | { kind: 'failed'; failure: Failure }
  | { kind: 'outage'; outage: Outage };

/** The parts, with the journal on the transaction. */
type Inside = TransactionParts & Approach & { trx: Knex.Transaction };

/** Returns each candidate's outcome, by id. */
export function cancelUnderLock(
  parts: TransactionParts,
  group: Candidate[],
  approach: Approach,
): Promise<Map<string, Outcome>> {
  return parts.journal.db.transaction(async (trx) => {
    const inside = { ...parts, ...approach, trx, journal: { ...parts.journal, db: trx } };
    await approach.waitFor?.restore.waitFor(trx, approach.waitFor.key);
    const verdicts = await lockAndTriage(inside, group);
    const those = (kind: Due['kind']): Due[] =>
      [...verdicts.values()].filter((verdict): verdict is Due => verdict.kind === kind);

    const waiting = { state: 'open', lane: CANCEL_STEP, cancelled: false } as const;
    await journalAll(inside, those('defer'), { ...waiting, kind: 'cancellation' });
    await journalAll(inside, those('reopened'), { ...waiting, kind: 'reopened' });
    const busy = await cancelDue(inside, those('cancel'));

    const outcomes = new Map<string, Outcome>();
    for (const [id, verdict] of verdicts) outcomes.set(id, outcomeOf(verdict, busy.get(id)));
    return outcomes;
  });
}

async function lockAndTriage(
  { config, orders, journal, trx, readEntries }: Inside,
  group: Candidate[],
): Promise<Map<string, Due | Left>> {
  const ids = group.map(({ id }) => id);
  const locked = await orders.lockUnpaid(trx, ids);
  const others = await orders.read(
    trx,
    ids.filter((id) => !locked.has(id)),
  );
  // Locked, so that retention cannot delete a cancellation while its reopening is being written down.
  const entries = await entriesOfOrders(journal, readEntries ? [...locked.keys()] : [], { lock: true });
  const paused = locked.size > 0 && (await pausesOver(journal, cancellingSteps(config))).length > 0;
  const direct = !paused && config.orders.cancel.kind === 'sql';

  const verdicts = new Map<string, Due | Left>();
  for (const candidate of group) {
    const { id } = candidate;
    const order = locked.get(id);
    verdicts.set(id, order ? triage(candidate, order, entries.get(id) ?? [], direct) : triageUnlocked(others.get(id)));
  }
  return verdicts;
}

/** Returns the orders that it put off, each with the targets that were busy. */
async function cancelDue(inside: Inside, due: Due[]): Promise<Map<string, Target[]>> {
  const { config, orders, sqlSteps, journal, trx, targetsFirst, inTurn } = inside;
  if (due.length === 0 || config.orders.cancel.kind !== 'sql') return new Map();
  const wanted = await readWanted(trx, sqlSteps, idsOf(due));
  const lockTargets = async (): Promise<Reservations> => {
    if (inTurn && wanted.size > 0) await awaitTurn(journal);
    return reserve(trx, wanted);
  };

  const early = targetsFirst ? await lockTargets() : undefined;
  const busy = targetsThatAre('busy', early ?? new Map());
  const won = due.filter(({ order }) => !busy.has(order.id));
  if (won.length === 0) return busy;
  const ids = idsOf(won);
  const cancelled = { kind: 'cancellation', ...placeAt(config.followUps), cancelled: true } as const;
  await orders.cancel(trx, ids, config.orders.cancel.set);
  await journalAll(inside, won, cancelled);

  const reservations = early ?? (await lockTargets());
  if (!early && targetsThatAre('busy', reservations).size > 0) throw new Contended();
  for (const step of sqlSteps) {
    const reservation = step.kind === 'restore' && reservations.get(step);
    if (step.kind === 'sql') await asStep(step.name, step.apply(trx, ids));
    else if (reservation) await asStep(step.name, step.apply(trx, reservation, ids));
  }
  const missing = targetsThatAre('missing', reservations);
  await journalAll(
    inside,
    won.filter(({ order }) => missing.has(order.id)),
    cancelled,
    missing,
  );
  return busy;
}

async function journalAll(
  { journal, readEntries }: Inside,
  due: Due[],
  place: Omit<Placement, 'at' | 'replace'>,
  missing?: Map<string, Target[]>,
): Promise<void> {
  const entries = due.map(
    ({ candidate, order, deadline }): NewEntry => ({
      orderId: order.id,
      stamp: order.stamp,
      deadlineAt: deadline,
      foundBy: candidate.trigger,
      payment: candidate.claim?.payment,
      note: missing
        ?.get(order.id)
        ?.map(({ restore, key }) => `${restore.name}: ${restore.step.table} has no row ${key}`)
        .join('; ')
        .slice(0, 2000),
    }),
  );
  // Only an entry that was read, or that this transaction wrote, may be replaced. Any other must fail the group.
  const replace = readEntries || missing !== undefined;
  if (due[0]) await writeEntries(journal, entries, { ...place, at: due[0].order.readAt, replace });
}

function outcomeOf(verdict: Due | Left, busy: Target[] | undefined): Outcome {
  if (!('candidate' in verdict)) return verdict;
  if (verdict.kind !== 'cancel') return { kind: 'deferred' };
  return busy ? { kind: 'busy', targets: busy } : { kind: 'cancelled', deadline: verdict.deadline };
}

function idsOf(due: Due[]): string[] {
  return due.map(({ order }) => order.id);
}
