/**
 * The journal is half of a group's work, so its entries are written before any target is held, as if every order would
 * be cancelled. Before the commit, the few that have turned out otherwise are put right.
 */
import { addEntries, type NewEntry, placeAt, removeEntries } from '../db/journal/entries.ts';
import type { Locks } from '../db/shop/targets.ts';
import { stored } from '../lib/words/text.ts';
import type { GroupContext } from './guards.ts';
import { type Due, idsOf } from './last-check.ts';
import { type Missing, noteRestored, type Records, readRecords, recordAfterWrites } from './record.ts';
import { type Needs, targetsOf } from './writes.ts';

/** The record has them all. */
const NOTED_TARGETS = 20;

export class JournalDraft {
  private readonly missing: Missing[] = [];

  private constructor(
    private readonly context: GroupContext,
    private readonly drafted: Due[],
    private readonly records: Records,
    private readonly needs: Needs,
    private readonly locks: Locks,
  ) {}

  /** An entry that exists already could not be taken back, so it is left for `confirm`. */
  static async write(context: GroupContext, due: Due[], needs: Needs, locks: Locks): Promise<JournalDraft> {
    const records = await readRecords(context.journal.db, context, idsOf(due));
    const drafted = due.filter(({ known }) => !known);
    const draft = new JournalDraft(context, drafted, records, needs, locks);
    await addEntries(context.journal, drafted.map(draft.entryOf), 'fail');
    return draft;
  }

  /** Leaves the entries of the `cancelled` as they should be, and no others. Returns their targets that have no row. */
  async confirm(cancelled: Due[]): Promise<Missing[]> {
    const { context, needs, locks } = this;
    const changed = await recordAfterWrites(context.journal.db, context, idsOf(cancelled), this.records);
    const missesRow = (id: string): boolean => targetsOf(needs, id).some((row) => locks.stateOf(row) === 'missing');
    const outdated = cancelled.filter(({ known, order: { id } }) => known || changed.has(id) || missesRow(id));
    await addEntries(context.journal, outdated.map(this.entryOf), 'restart');

    const kept = new Set(cancelled);
    const dropped = this.drafted.filter((one) => !kept.has(one));
    await removeEntries(
      context.journal,
      dropped.map(({ order }) => ({ orderId: order.id, stamp: order.stamp, kind: 'cancellation' })),
    );
    return this.missing;
  }

  private readonly entryOf = ({ candidate, order, deadline }: Due): NewEntry => {
    const record = this.records.get(order.id) ?? {};
    const missing = noteRestored(record, this.needs, order.id, this.locks);
    this.missing.push(...missing);
    const { state, waitsAt } = placeAt(this.context.config.followUps[0]?.name);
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
      note: missing[0] && stored({ code: 'targets without a row', targets: missing.slice(0, NOTED_TARGETS) }),
    };
  };
}
