/**
 * More time for an order is an entry of its journal, so the statement that a cancellation reads the journal with also
 * finds it. It holds the order until its `deadlineAt`. Write it under the order's lock.
 */
import { changeLocked } from './claims.ts';
import { addEntries, type Entry, type NewEntry } from './entries.ts';
import type { Journal } from './journal.ts';

/** `from` is the deadline that the order had before, which release 0.2 did not keep. */
type Given = { from?: number; until: number };

export type Extension = Given & { entry: Entry; takenBackAt: number | null };

/** Oldest first. */
export function extensionsIn(entries: Entry[]): Extension[] {
  return entries
    .filter(({ kind }) => kind === 'extension')
    .map((entry) => {
      const given = entry.record === null ? { until: entry.deadlineAt } : (JSON.parse(entry.record) as Given);
      return { ...given, entry, takenBackAt: entry.deadlineAt < given.until ? entry.deadlineAt : null };
    });
}

/** The latest that has neither run out nor been taken back. */
export function extensionInForce(entries: Entry[], now: number): Extension | undefined {
  return extensionsIn(entries).findLast(({ until, takenBackAt }) => until > now && takenBackAt === null);
}

export async function addExtension(trx: Journal, orderId: string, now: number, given: Given): Promise<void> {
  const entry: NewEntry = {
    orderId,
    // It tells one order's extensions apart, and is no time that an order could have.
    storedTime: `+${now}`,
    kind: 'extension',
    state: 'extended',
    waitsAt: '',
    createdAt: now,
    // Retention counts from here.
    dueAt: given.until,
    deadlineAt: given.until,
    foundBy: 'check',
    record: JSON.stringify(given),
  };
  await addEntries(trx, [entry], 'fail');
}

/** It ends now, and not in the past, or the order would seem to have been overdue all the while. */
export async function endExtension(trx: Journal, { entry, from, until }: Extension, now: number): Promise<void> {
  await changeLocked(trx, entry, { deadlineAt: now, record: JSON.stringify({ from, until }) });
}
