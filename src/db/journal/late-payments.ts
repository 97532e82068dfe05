/** A late payment is open until its steps are done, or a person has said what became of it. */
import type { Knex } from 'knex';
import type { Config } from '../../config/config.ts';
import { sum } from '../../lib/lists.ts';
import { QUESTIONS } from './dead-letters.ts';
import { type Entry, entriesBy, WAITING_STATES } from './entries.ts';
import { type Journal, rowsOf } from './journal.ts';
import { NAMED_ORDERS, type SomeOrders } from './mapping-state.ts';
import { pageAfter } from './pages.ts';

export const OPEN_STATES: Entry['state'][] = [...WAITING_STATES, 'dead', 'unresolved'];

/** The `reason` of one whose steps have refunded it, while the order still says paid. */
export const DO_NOT_SHIP = 'refunded, do not ship';

export function isRefunded({ state, reason }: Pick<Entry, 'state' | 'reason'>): boolean {
  return state === 'unresolved' && reason === DO_NOT_SHIP;
}

function open(journal: Journal, { onLatePayment }: Config): Knex.QueryBuilder {
  // Naming the lanes spares it the dead letters of all other steps.
  return entriesBy(journal, 'by_due')
    .whereIn('state', OPEN_STATES)
    .whereIn('lane', ['', ...onLatePayment.map(({ name }) => name)])
    .where({ kind: 'late_payment' });
}

export function openLatePayments(journal: Journal, config: Config, after: number, limit: number): Promise<Entry[]> {
  return pageAfter(open(journal, config), after, limit);
}

/** Of some it may be `unsure` whether the shop has reopened them instead. `stuck` ones wait for a person. */
export type LatePayments = SomeOrders & { unsure: boolean; stuck: boolean };

export async function countLatePayments(
  journal: Journal,
  config: Config,
): Promise<{ latePayments: LatePayments; refunded: SomeOrders }> {
  const all: (Pick<Entry, 'state' | 'reason'> & { count: number })[] = await open(journal, config)
    .groupBy('state', 'reason')
    .select('state', 'reason')
    .count({ count: '*' });
  const named = async (kinds: typeof all, query: Knex.QueryBuilder): Promise<SomeOrders> => ({
    count: sum(kinds),
    orderIds: kinds[0] ? await query.limit(NAMED_ORDERS).pluck('order_id') : [],
  });
  const others = all.filter((kind) => !isRefunded(kind));
  return {
    latePayments: {
      ...(await named(others, open(journal, config).whereRaw('NOT reason <=> ?', [DO_NOT_SHIP]))),
      unsure: others.some(isUnsure),
      stuck: others.some(({ state }) => state === 'dead' || state === 'unresolved'),
    },
    refunded: await named(all.filter(isRefunded), open(journal, config).where({ reason: DO_NOT_SHIP })),
  };
}

/** Whether it still asks if the order was reopened. Once it is replayed, that has been answered. */
export function isUnsure({ state, reason }: Pick<Entry, 'state' | 'reason'>): boolean {
  return reason === QUESTIONS.lateOrReopened && (state === 'dead' || state === 'unresolved');
}

/** Whether its steps wait for a person's word, and not for a service. */
export function awaitsApproval(entry: Entry): boolean {
  return entry.kind === 'late_payment' && (entry.state === 'unresolved' || isUnsure(entry)) && !isRefunded(entry);
}

/** Digests of the configuration that the last watch went by: of all that matters to it, and of the order's time. */
export type WatchTerms = {
  all: string;
  time: string;
  /** Cancellations before this have recorded another time of the order, which cannot be compared with the present one. */
  timeSince: number;
};

export async function readWatchTerms(journal: Journal): Promise<WatchTerms | undefined> {
  const [terms]: (string | null)[] = await rowsOf(journal, 'mappings').pluck('watch_terms');
  return terms ? (JSON.parse(terms) as WatchTerms) : undefined;
}

export async function saveWatchTerms(journal: Journal, terms: WatchTerms): Promise<void> {
  await rowsOf(journal, 'mappings').update({ watch_terms: JSON.stringify(terms) });
}
