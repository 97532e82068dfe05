/**
 * Most shops' payment callbacks overwrite a cancelled order, and no worker can stop that. This watch finds such orders,
 * and notes those that the shop has reopened, whose payment is no late one.
 * It keeps no state per order: each run looks at the fresh cancellations, and at those whose age has crossed one of a
 * few marks since the run before.
 */

import type { Config } from '../config/config.ts';
import { addAlert } from '../db/journal/alerts.ts';
import { cancelledIn, type Span, WATCHED_FOR } from '../db/journal/cancellations.ts';
import { giveCause, QUESTIONS } from '../db/journal/dead-letters.ts';
import { addEntries, type Entry, entriesOfOrders, type NewEntry, recordOf } from '../db/journal/entries.ts';
import { inTransaction, type Journal } from '../db/journal/journal.ts';
import { lockState, readState, saveState } from '../db/journal/mapping-state.ts';
import { readSparing } from '../db/query.ts';
import type { Order, Orders } from '../db/shop/orders.ts';
import { Failure } from '../lib/failure.ts';
import { MINUTE } from '../lib/time/units.ts';
import type { Alerts } from '../observe/alerts/alerts.ts';
import { problemOf } from '../observe/problems/problem.ts';
import { latePayment } from '../observe/problems/steps.ts';

type Context = { config: Config; journal: Journal; orders: Orders; alerts: Alerts };

const UNSURE = new Failure(
  'unknown',
  'The order was cancelled and is paid now, and its time cannot show whether the shop reopened it in between. If it ' +
    'did, ignore this letter. If the payment came late, replay it.',
  { reason: QUESTIONS.lateOrReopened },
);
const FRESH = 10 * MINUTE;
/** From 15 minutes, each half as much again as the one before. */
const MARKS = Array.from({ length: 15 }, (_, index) => Math.min(Math.round(FRESH * 1.5 ** (index + 1)), WATCHED_FOR));

/** Returns the time up to which it has watched. */
export async function watchLatePayments(context: Context, stop: AbortSignal): Promise<number | undefined> {
  const { journal, orders } = context;
  const { now, watchedAt } = await readState(journal);
  for await (const page of cancelledIn(journal, spansToWatch(watchedAt ?? now - WATCHED_FOR, now), ['orderId'])) {
    if (stop.aborted) return undefined;
    const ids = page.map(({ orderId }) => orderId);
    const alive = await readSparing(ids, async (some) => (await orders.readAlive(journal.db, some)).keys());
    if (alive.length > 0) await report(context, alive, now);
  }
  await saveState(journal, { watchedAt: now });
  return now;
}

/** Spans of cancellation times, newest first, that do not overlap. */
export function spansToWatch(lastRun: number, now: number): Span[] {
  // Without an end, since a clock that was put back leaves cancellations in the future.
  const spans: Span[] = [[lastRun - FRESH, Number.MAX_SAFE_INTEGER]];
  for (const age of MARKS) {
    const covered = spans.at(-1)?.[0] ?? now;
    spans.push([lastRun - age, Math.min(now - age, covered)]);
  }
  return spans.filter(([from, to]) => from < to);
}

type Finding = { kind: 'reopened' | 'late' | 'unsure'; cancellation: Entry };

async function report({ config, journal, orders, alerts }: Context, ids: string[], now: number): Promise<void> {
  async function find(db: Journal): Promise<Finding[]> {
    // The entries first, or an order that is being cancelled just now would look reopened.
    const entries = await entriesOfOrders(db, ids);
    const found = [...(await orders.read(db.db, ids)).values()];
    return found.flatMap((order) => findingOf(order, entries.get(order.id) ?? [], orders.timeMoves) ?? []);
  }
  if ((await find(journal)).length === 0) return;

  await inTransaction(journal, async (trx) => {
    // A worker that lost the lease while frozen may be here too, or a person who resolves one of these.
    await lockState(trx);
    const findings = await find(trx);
    const steps = config.onLatePayment.map(({ name }) => name);
    const entries = findings.map(({ kind, cancellation }): NewEntry => {
      const { orderId, stamp, deadlineAt } = cancellation;
      const entry = { orderId, stamp, deadlineAt, createdAt: now, foundBy: 'scan' } as const;
      if (kind === 'reopened')
        return { ...entry, kind, state: 'dropped', waitsAt: '', note: 'the shop has reopened it' };
      const record = JSON.stringify({ ...recordOf(cancellation), gave: undefined, steps });
      const state = steps.length === 0 ? 'unresolved' : kind === 'unsure' ? 'dead' : 'open';
      return { ...entry, record, kind: 'late_payment', state, waitsAt: steps[0] ?? '' };
    });
    await addEntries(trx, entries, 'keep');
    const idsOf = (which: Finding['kind']): string[] =>
      findings.flatMap(({ kind, cancellation }) => (kind === which ? cancellation.orderId : []));
    await giveCause(trx, idsOf('unsure'), UNSURE);
    for (const kind of ['late', 'unsure'] as const) {
      const found = idsOf(kind);
      if (found.length === 0) continue;
      // Each is news, also while the alert for an earlier one stands.
      const alert = problemOf(
        latePayment(config, {
          count: found.length,
          orderIds: found.slice(0, 20),
          unsure: kind === 'unsure',
          stuck: false,
        }),
      );
      await addAlert(trx, alert);
      await alerts.notify(trx, alert);
    }
  });
}

/** What is new about an order that this worker has cancelled, and that is unpaid or paid now. */
export function findingOf(order: Order, entries: Entry[], timeMoves: boolean): Finding | undefined {
  // Ids do not tell what came last: a note on one cancellation can be written while the next is under way.
  const [cancellation, ...others] = entries.toSorted((a, b) => (b.cancelledAt ?? 0) - (a.cancelledAt ?? 0));
  if (!cancellation?.cancelledAt || recordOf(cancellation).resolved) return undefined;
  const { stamp, cancelledAt } = cancellation;
  const unpaidSince = others.some((other) => other.kind === 'cancellation' && other.createdAt > cancelledAt);
  const noted = others.some((other) => ['reopened', 'late_payment'].includes(other.kind) && other.stamp === stamp);
  if (unpaidSince || noted) return undefined;
  if (!order.paid) return order.unpaid ? { kind: 'reopened', cancellation } : undefined;
  if (order.stamp === stamp) return { kind: 'late', cancellation };
  // With a new time the shop has reopened it, and the buyer paid as invited. A time that is gone, or moves anyway, hides that.
  return timeMoves || order.deadline === null ? { kind: 'unsure', cancellation } : undefined;
}
