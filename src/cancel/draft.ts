/**
 * The journal is half of a group's work, so its entries are written before any target is held, as if every order would
 * be cancelled. Before the commit, the few that have turned out otherwise are put right.
 */
import { addEntries, type NewEntry, placeAt, removeEntries } from '../db/journal/entries.ts';
import type { Locks } from '../db/shop/targets.ts';
import { stored } from '../lib/words/text.ts';
import type { GroupContext } from './guards.ts';
import { type Due, idsOf } from './last-check.ts';
import { type Missing, noteRestored, readRecords, recordAfterWrites } from './record.ts';
import { type Needs, targetsOf } from './writes.ts';

/** `confirm` leaves entries for the `cancelled` alone. It returns their targets that have no row. */
type DraftEntries = { confirm(cancelled: Due[]): Promise<Missing[]> };

/** The record has them all. */
const NOTED_TARGETS = 20;

export async function draftEntries(
  context: GroupContext,
  due: Due[],
  needs: Needs,
  locks: Locks,
): Promise<DraftEntries> {
  const { journal, config } = context;
  const records = await readRecords(journal.db, context, idsOf(due));
  const { state, waitsAt } = placeAt(config.followUps[0]?.name);
  const missing: Missing[] = [];

  function entryOf({ candidate, order, deadline }: Due): NewEntry {
    const record = records.get(order.id) ?? {};
    const own = noteRestored(record, needs, order.id, locks);
    missing.push(...own);
    return {
      orderId: order.id,
      storedTime: order.storedTime,
      kind: 'cancellation',
      deadlineAt: deadline,
      createdAt: order.readAt,
      foundBy: candidate.trigger,
      state,
      waitsAt,
      cancelledAt: order.readAt,
      payment: candidate.clearance?.payment,
      record: JSON.stringify(record),
      note: own[0] && stored({ code: 'targets without a row', targets: own.slice(0, NOTED_TARGETS) }),
    };
  }

  // An entry that exists already could not be taken back, so it is left until the end.
  const drafts = due.filter(({ known }) => !known).map(entryOf);
  await addEntries(journal, drafts, 'fail');

  async function confirm(cancelled: Due[]): Promise<Missing[]> {
    const ids = new Set(idsOf(cancelled));
    const changed = await recordAfterWrites(journal.db, context, [...ids], records);
    const missesRow = (id: string): boolean => targetsOf(needs, id).some((row) => locks.stateOf(row) === 'missing');
    const outdated = cancelled.filter(({ known, order: { id } }) => known || changed.has(id) || missesRow(id));
    const unused = drafts.filter(({ orderId }) => !ids.has(orderId));
    await addEntries(journal, outdated.map(entryOf), 'restart');
    await removeEntries(journal, unused);
    return missing;
  }
  return { confirm };
}
