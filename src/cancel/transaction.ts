/**
 * An order changes only while its row is locked and MySQL finds it unpaid and due. Its SQL steps and its journal entry
 * commit with it. Nothing here calls an outside service, and after its first statement nothing but a free-form `sql`
 * step waits for a row.
 */
import type { Knex } from 'knex';
import { CANCEL_STEP, type Config, PAYMENT_STEP } from '../config/config.ts';
import type { PaymentState } from '../config/functions.ts';
import { asStep, type Failure } from '../failure.ts';
import { type Entry, entriesOfOrders, type NewEntry, placeAt, type Trigger, writeEntries } from '../journal/entries.ts';
import type { Journal } from '../journal/journal.ts';
import { pausesOver } from '../journal/pauses.ts';
import type { Order, Orders } from '../shop/orders.ts';
import type { Reservation, Restore } from '../steps/restore.ts';
import type { FreeSql } from '../steps/sql.ts';
import { judge, parkedIn } from './judge.ts';

export type TransactionParts = { config: Config; journal: Journal; orders: Orders; sqlSteps: (Restore | FreeSql)[] };

export type Candidate = {
  id: string;
  trigger: Trigger;
  /** Set by the cancel lane: the entry that it has claimed, and what the channel has just answered. */
  claim?: { entry: Entry; channel: number | null; payment: PaymentState | null };
  /** It has failed alone. The lane takes it from here, since that is where attempts are counted. */
  faulty?: boolean;
};

export type Target = { restore: Restore; key: string };

export type Outcome =
  | { kind: 'cancelled'; deadline: number }
  /** It now has an entry in the cancel lane. */
  | { kind: 'deferred' }
  | { kind: 'settled'; why: string }
  | { kind: 'notDue'; deadline: number }
  /** Somebody holds its row, or these rows that it gives back to. */
  | { kind: 'busy'; targets: Target[] }
  | { kind: 'failed'; failure: Failure };

type Due = { candidate: Candidate; order: Order; deadline: number };
type Verdict = Outcome | ({ kind: 'cancel' | 'defer' | 'reopened' } & Due);

/** The steps whose pause stops cancelling. */
export function cancellingSteps(config: Config): string[] {
  return [PAYMENT_STEP, CANCEL_STEP, ...config.sqlSteps.map(({ name }) => name)];
}

/** Returns each candidate's outcome, by id. */
export function cancelUnderLock(
  parts: TransactionParts,
  group: Candidate[],
  waitFor?: Target,
): Promise<Map<string, Outcome>> {
  return parts.journal.db.transaction(async (trx) => {
    await waitFor?.restore.waitFor(trx, waitFor.key);
    const outcomes = new Map<string, Outcome>();
    const todo: Record<'cancel' | 'defer' | 'reopened', Due[]> = { cancel: [], defer: [], reopened: [] };
    for (const [id, verdict] of await lockAndJudge(parts, trx, group)) {
      if ('candidate' in verdict) todo[verdict.kind].push(verdict);
      outcomes.set(id, 'candidate' in verdict ? { kind: 'deferred' } : verdict);
    }

    const waiting = { state: 'open', lane: CANCEL_STEP, cancelled: false } as const;
    await journalAll(parts, trx, todo.defer, { ...waiting, kind: 'cancellation' });
    await journalAll(parts, trx, todo.reopened, { ...waiting, kind: 'reopened' });

    const reservations = await reserveTargets(parts, trx, todo.cancel);
    const won = todo.cancel.filter(({ order, deadline }) => {
      const targets = targetsOf(order.id, reservations, 'busy');
      outcomes.set(order.id, targets.length > 0 ? { kind: 'busy', targets } : { kind: 'cancelled', deadline });
      return targets.length === 0;
    });
    await cancelAll(parts, trx, won, reservations);
    return outcomes;
  });
}

async function lockAndJudge(
  parts: TransactionParts,
  trx: Knex.Transaction,
  group: Candidate[],
): Promise<Map<string, Verdict>> {
  const { config, orders } = parts;
  const journal = { ...parts.journal, db: trx };
  const ids = group.map(({ id }) => id);
  const locked = await orders.lockUnpaid(trx, ids);
  const others = await orders.read(
    trx,
    ids.filter((id) => !locked.has(id)),
  );
  const entries = await entriesOfOrders(journal, [...locked.keys()]);
  const paused = locked.size > 0 && (await pausesOver(journal, cancellingSteps(config))).length > 0;
  const direct = !paused && config.orders.cancel.kind === 'sql';

  return new Map(
    group.map((candidate): [string, Verdict] => {
      const { id } = candidate;
      const order = locked.get(id);
      if (order) return [id, triage(candidate, order, entries.get(id) ?? [], direct)];
      const standing = judge(others.get(id), []);
      return [id, 'order' in standing ? { kind: 'busy', targets: [] } : standing];
    }),
  );
}

function triage(candidate: Candidate, order: Order, entries: Entry[], direct: boolean): Verdict {
  const standing = judge(order, entries);
  if (!('order' in standing)) return standing;
  const due = { candidate, order, deadline: standing.deadline };
  const parked = parkedIn(entries, order.stamp);
  const { claim } = candidate;

  if (claim) {
    // If anything has changed since the lane looked, it must look again.
    const unchanged =
      parked?.id === claim.entry.id && parked.claimedBy === claim.entry.claimedBy && order.channel === claim.channel;
    return unchanged && standing.kind === 'due' ? { kind: 'cancel', ...due } : { kind: 'busy', targets: [] };
  }
  if (parked) return { kind: 'settled', why: 'it is in the journal already' };
  if (entries.some(({ stamp, cancelledAt }) => stamp === order.stamp && cancelledAt !== null))
    return { kind: 'reopened', ...due };
  const simple = direct && standing.kind === 'due' && order.channel === null && !candidate.faulty;
  return { kind: simple ? 'cancel' : 'defer', ...due };
}

/** All lines are read before any target is locked, to keep those locks short. */
async function reserveTargets(
  parts: TransactionParts,
  trx: Knex.Transaction,
  due: Due[],
): Promise<Map<Restore, Reservation>> {
  const ids = due.map(({ order }) => order.id);
  const wanted = [];
  for (const step of parts.sqlSteps) {
    if (step.kind === 'restore') wanted.push({ step, lines: await asStep(step.name, step.readLines(trx, ids)) });
  }
  const reservations = new Map<Restore, Reservation>();
  for (const { step, lines } of wanted) reservations.set(step, await asStep(step.name, step.reserve(trx, lines)));
  return reservations;
}

function targetsOf(id: string, reservations: Map<Restore, Reservation>, which: 'busy' | 'missing'): Target[] {
  const targets: Target[] = [];
  for (const [restore, { lines, [which]: keys }] of reservations) {
    for (const { target } of lines.get(id) ?? []) if (keys.has(target)) targets.push({ restore, key: target });
  }
  return targets;
}

async function cancelAll(
  parts: TransactionParts,
  trx: Knex.Transaction,
  won: Due[],
  reservations: Map<Restore, Reservation>,
): Promise<void> {
  const { config, orders, sqlSteps } = parts;
  if (won.length === 0 || config.orders.cancel.kind !== 'sql') return;
  const ids = won.map(({ order }) => order.id);
  await orders.cancel(trx, ids, config.orders.cancel.set);
  for (const step of sqlSteps) {
    const reservation = step.kind === 'restore' && reservations.get(step);
    if (step.kind === 'sql') await asStep(step.name, step.apply(trx, ids));
    else if (reservation) await asStep(step.name, step.apply(trx, reservation, ids));
  }
  const noteOf = (id: string): string =>
    targetsOf(id, reservations, 'missing')
      .map(({ restore, key }) => `${restore.name}: ${restore.step.table} has no row ${key}`)
      .join('; ')
      .slice(0, 2000);
  await journalAll(parts, trx, won, { kind: 'cancellation', ...placeAt(config.followUps), cancelled: true }, noteOf);
}

async function journalAll(
  { journal }: TransactionParts,
  trx: Knex.Transaction,
  due: Due[],
  place: Pick<Entry, 'kind' | 'state' | 'lane'> & { cancelled: boolean },
  noteOf?: (id: string) => string,
): Promise<void> {
  const entries = due.map(
    ({ candidate, order, deadline }): NewEntry => ({
      orderId: order.id,
      stamp: order.stamp,
      deadlineAt: deadline,
      foundBy: candidate.trigger,
      payment: candidate.claim?.payment,
      note: noteOf?.(order.id),
    }),
  );
  if (due[0]) await writeEntries({ ...journal, db: trx }, entries, { ...place, at: due[0].order.readAt });
}
