/**
 * One entry for each reminder of each deadline of an order. Its `storedTime` names the two, so the journal's unique key
 * allows it once, and its idempotency key never changes.
 *
 *   open ◄─► compensating ─► reminded ─► done        `reminded` until it is known whether the buyer then paid
 *     └─► dropped                                     its note says why
 */
import { hash } from 'node:crypto';
import type { Knex } from 'knex';
import { type Entry, entriesBy, type NewEntry, recordOf } from './entries.ts';
import { type Journal, table } from './journal.ts';

export function newReminder(orderId: string, step: string, deadlineAt: number, createdAt: number): NewEntry {
  const storedTime = `${deadlineAt} ${hash('sha256', step).slice(0, 12)}`;
  const record = JSON.stringify({ steps: [step] });
  return {
    orderId,
    storedTime,
    kind: 'reminder',
    state: 'open',
    waitsAt: step,
    deadlineAt,
    createdAt,
    foundBy: 'wheel',
    record,
  };
}

export function stepOf(reminder: Pick<Entry, 'record'>): string {
  return recordOf(reminder).steps?.[0] ?? '';
}

/** The extensions that end within these times. */
export function extensionsEnding(journal: Journal, from: number, to: number): Knex.QueryBuilder {
  return entriesBy(journal, 'by_due').where({ state: 'extended', lane: '' }).whereBetween('due_at', [from, to]);
}

export function awaitingPayment(journal: Journal): Knex.QueryBuilder {
  return entriesBy(journal, 'by_due').where({ state: 'reminded', lane: '' });
}

/** Returns how many had not been closed yet. */
export async function closeReminded(journal: Journal, ids: number[], note: 'paid' | null): Promise<number> {
  if (ids.length === 0) return 0;
  return table(journal, 'journal').whereIn('id', ids).where({ state: 'reminded' }).update({ state: 'done', note });
}
