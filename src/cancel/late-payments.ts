/**
 * Most shops' payment callbacks overwrite a cancelled order, and no worker can stop that. This watch finds such orders,
 * and notes those that the shop has reopened, whose payment is no late one.
 * It keeps no state per order: each run looks at the fresh cancellations, and at those whose age has crossed one of a
 * few marks since the run before.
 */
import type { Config, Mapping } from '../config/config.ts';
import { addAlert } from '../db/journal/alerts.ts';
import { cancelledIn, type Span, WATCHED_FOR } from '../db/journal/cancellations.ts';
import { giveCause } from '../db/journal/dead-letters.ts';
import { addEntries, type Entry, entriesOfOrders, type NewEntry, placeAt, recordOf } from '../db/journal/entries.ts';
import { inTransaction, type Journal, type JournalContext } from '../db/journal/journal.ts';
import { readWatchTerms, saveWatchTerms, type WatchTerms } from '../db/journal/late-payments.ts';
import { lockState, readState, saveState } from '../db/journal/mapping-state.ts';
import { readSparing } from '../db/query.ts';
import type { Order, Orders } from '../db/shop/orders.ts';
import { groupBy } from '../lib/lists.ts';
import { MINUTE } from '../lib/time/units.ts';
import type { Alerts } from '../observe/alerts/alerts.ts';
import { problemOf } from '../observe/problems/problem.ts';
import { latePayment } from '../observe/problems/steps.ts';
import { provesLate, UNPROVEN } from '../steps/late-payment.ts';
import { watchTermsOf } from './watch-terms.ts';

type WatchedOrders = { journal: Journal; orders: Orders };
type WatchContext = JournalContext & { orders: Orders; alerts: Alerts };

const FRESH = 10 * MINUTE;
/** The ages at which a cancellation is looked at again: 15 minutes, and then each time half as much again. */
const MARKS = Array.from({ length: 15 }, (_, index) => Math.min(Math.round(FRESH * 1.5 ** (index + 1)), WATCHED_FOR));

/** Returns the time up to which it has watched. */
export async function watchLatePayments(context: WatchContext, stop: AbortSignal): Promise<number | undefined> {
  const { config, journal } = context;
  const { now, watchedAt } = await readState(journal);
  const { changed, ...terms } = watchTermsOf(config, await readWatchTerms(journal), now);
  const lastRun = watchedAt ?? now - WATCHED_FOR;
  // All that new terms bring to light must be found in this run, where it waits for a person.
  for await (const ids of unpaidOrPaid(context, changed ? allWatched(lastRun) : spansToWatch(lastRun, now))) {
    if (stop.aborted) return undefined;
    if (ids.length > 0) await report(context, ids, { ...terms, changed }, now);
  }
  if (changed) await saveWatchTerms(journal, terms);
  await saveState(journal, { watchedAt: now });
  return now;
}

/** How many late payments a run on new terms would report. Writes nothing. */
export async function countUnreported(context: WatchedOrders, terms: WatchTerms, lastRun: number): Promise<number> {
  let count = 0;
  for await (const ids of unpaidOrPaid(context, allWatched(lastRun)))
    count += (await findingsOn(context, ids, terms)).filter(({ kind }) => kind !== 'reopened').length;
  return count;
}

/** The orders cancelled in these spans that are not cancelled any more, or are paid all the same, a page at a time. */
async function* unpaidOrPaid({ journal, orders }: WatchedOrders, spans: Span[]): AsyncGenerator<string[]> {
  if (!orders.mapping.paid) return;
  for await (const page of cancelledIn(journal, spans, ['orderId'])) {
    const ids = page.map(({ orderId }) => orderId);
    yield await readSparing(ids, async (some) => (await orders.readAlive(journal.db, some)).keys());
  }
}

function allWatched(lastRun: number): Span[] {
  return [[lastRun - WATCHED_FOR, Number.MAX_SAFE_INTEGER]];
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

/** Of an `unsure` payment, nothing shows that the shop has not reopened or honoured the order. */
type PaymentFinding = { kind: 'reopened' | 'late' | 'unsure'; cancellation: Entry };

async function findingsOn(
  { journal, orders }: WatchedOrders,
  ids: string[],
  { timeSince }: WatchTerms,
): Promise<PaymentFinding[]> {
  // The entries first, or an order that is being cancelled just now would look reopened.
  const entries = await entriesOfOrders(journal, ids);
  const found = [...(await orders.read(journal.db, ids)).values()];
  return found.flatMap((order) => findingOf(order, entries.get(order.id) ?? [], orders.mapping, timeSince) ?? []);
}

async function report(
  context: WatchContext,
  ids: string[],
  terms: WatchTerms & { changed: boolean },
  now: number,
): Promise<void> {
  const { config, alerts } = context;
  if ((await findingsOn(context, ids, terms)).length === 0) return;

  await inTransaction(context.journal, async (journal) => {
    // A worker that lost the lease while frozen may be here too, or a person who resolves one of these.
    await lockState(journal);
    const findings = await findingsOn({ ...context, journal }, ids, terms);
    for (const [kind, own] of groupBy(findings, (one) => one.kind)) {
      const cancellations = own.map(({ cancellation }) => cancellation);
      const waits = kind === 'unsure' || terms.changed;
      const entries = cancellations.map((one) =>
        kind === 'reopened' ? reopening(one, now) : latePaymentOf(one, config, now, waits),
      );
      await addEntries(journal, entries, kind === 'reopened' ? 'keep' : 'restartDropped');
      if (kind === 'reopened') continue;
      const orderIds = cancellations.map(({ orderId }) => orderId);
      if (kind === 'unsure') await giveCause(journal, orderIds, UNPROVEN);
      // Each is news, also while the alert for an earlier one stands.
      const late = { count: own.length, orderIds: orderIds.slice(0, 20), unsure: kind === 'unsure', stuck: waits };
      const alert = problemOf(latePayment(config, late));
      await addAlert(journal, alert);
      await alerts.notify(journal, alert);
    }
  });
}

function reopening({ orderId, storedTime, deadlineAt }: Entry, now: number): NewEntry {
  const ended = { state: 'dropped', waitsAt: '', note: 'the shop has reopened it' } as const;
  return { orderId, storedTime, deadlineAt, createdAt: now, foundBy: 'scan', kind: 'reopened', ...ended };
}

/** The entry for a payment after this cancellation. If it `waits`, or there are no steps, it is left to a person. */
export function latePaymentOf(cancellation: Entry, { onLatePayment }: Config, now: number, waits: boolean): NewEntry {
  const { orderId, storedTime, deadlineAt } = cancellation;
  const { fields, items } = recordOf(cancellation);
  const steps = onLatePayment.map(({ name }) => name);
  const place = waits || !steps[0] ? ({ state: 'unresolved', waitsAt: '' } as const) : placeAt(steps[0]);
  const record = JSON.stringify({ fields, items, steps });
  return { orderId, storedTime, deadlineAt, createdAt: now, foundBy: 'scan', kind: 'late_payment', record, ...place };
}

/** What is new about an order that this worker has cancelled, and that is unpaid or paid now. Pure. */
export function findingOf(order: Order, entries: Entry[], mapping: Mapping, timeSince = 0): PaymentFinding | undefined {
  // Ids do not tell what came last: a note on one cancellation can be written while the next is under way.
  const [cancellation, ...others] = entries.toSorted((a, b) => (b.cancelledAt ?? 0) - (a.cancelledAt ?? 0));
  if (!cancellation?.cancelledAt || recordOf(cancellation).resolved) return undefined;
  const { storedTime, cancelledAt } = cancellation;
  const unpaidSince = others.some((other) => other.kind === 'cancellation' && other.createdAt > cancelledAt);
  const noted = others.filter(
    (other) => ['reopened', 'late_payment'].includes(other.kind) && other.storedTime === storedTime,
  );
  if (unpaidSince || noted.some(({ kind, state }) => kind === 'reopened' || state !== 'dropped')) return undefined;
  if (!order.paid) return order.unpaid ? { kind: 'reopened', cancellation } : undefined;
  // It seemed refunded, and is paid again. Somebody is at it by hand.
  if (noted.length > 0) return { kind: 'unsure', cancellation };
  if (provesLate(order, cancellation, mapping)) return { kind: 'late', cancellation };
  // The file says that only a reopening writes a new time, so the buyer has paid as invited.
  const reopened = mapping.reopens === 'with-new-time' && order.deadline !== null && cancelledAt >= timeSince;
  return reopened ? undefined : { kind: 'unsure', cancellation };
}
