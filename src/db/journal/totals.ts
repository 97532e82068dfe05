/** How much work waits, and which of it is failing. */
import { CANCEL_STEP, stepAt } from '../../config/config.ts';
import { groupBy } from '../../lib/lists.ts';
import { DAY, SECOND } from '../../lib/time/units.ts';
import type { Message } from '../../lib/words/text.ts';
import type { Exchange } from './attempts.ts';
import { type Counts, readCounts } from './counts.ts';
import { entriesBy, WAITING_STATES, type WaitingState } from './entries.ts';
import { type Journal, now } from './journal.ts';
import { NAMED_ORDERS, type SomeOrders } from './mapping-state.ts';

/** For each lane and state. `forChannel` is whether it is a payment channel's lane. */
export type Waiting = {
  step: string;
  lane: string;
  forChannel: boolean;
  state: WaitingState;
  count: number;
  firstDueAt: number;
};

export async function waitingWork(journal: Journal): Promise<Waiting[]> {
  const lanes: Waiting[] = await entriesBy(journal, 'by_due')
    .whereIn('state', WAITING_STATES)
    .groupBy('state', 'lane')
    .select('state', 'lane')
    .count({ count: '*' })
    .min({ firstDueAt: 'due_at' });
  return lanes.map((one) => ({ ...one, step: stepAt(one.lane), forChannel: one.lane.startsWith(`${CANCEL_STEP}#`) }));
}

export type Failing = SomeOrders & { step: string; lane: string; reason: string };

/** A channel's answers that are no fault. */
const ANSWERS: Message['code'][] = ['payment in progress', 'paid at the channel'];
/** A failure that the first retries mend is nobody's problem. */
export const BLIP = 5 * SECOND;
/** Entries that wait for a retry are due last, so reading this many from the end finds them behind any fresh work. */
const LOOKED_AT = 500;

/** The work that has been failing for more than a moment, by lane and step. */
export async function failingWork(journal: Journal, waiting: Waiting[]): Promise<Failing[]> {
  const lasting = journal.db.raw(
    `attempts > 0 AND reason NOT IN (?) AND (state = 'compensating' OR EXISTS (SELECT 1 FROM order_timeout_attempts AS a
       WHERE a.entry_id = order_timeout_journal.id AND a.step = order_timeout_journal.step AND a.class IS NOT NULL
       AND a.started_at < ?))`,
    [ANSWERS, now(journal, -BLIP)],
  );
  const found: Failing[] = [];
  for (const { lane, state, count } of waiting) {
    const inLane = entriesBy(journal, 'by_due').where({ state, lane });
    const last: { orderId: string; step: string; reason: string; lasting: unknown }[] = await inLane
      .orderBy('due_at', 'desc')
      .limit(LOOKED_AT)
      .select('step', 'reason', { orderId: 'order_id', lasting });
    const failing = last.filter((entry) => Number(entry.lasting) === 1);
    for (const [step, own] of groupBy(failing, (entry) => entry.step)) {
      const orderIds = own.slice(0, NAMED_ORDERS).map(({ orderId }) => orderId);
      const all = state === 'compensating' && own.length === last.length;
      found.push({ step, lane, reason: own[0].reason, count: all ? count : own.length, orderIds });
    }
  }
  return found;
}

/** The payment channels share their steps, so their counts are told apart by the channel's number in the lane. */
const channelIn = (lane: string): string => lane.split('#')[1] ?? '';

export function countAttempt(counts: Counts, lane: string, { step, class: failed, startedAt }: Exchange): void {
  counts.add(failed ? 'lastFailure' : 'lastSuccess', step, channelIn(lane), startedAt);
}

/** When the latest attempts with each result began, or 0. */
export async function latestAttempts(
  journal: Journal,
  at: number,
): Promise<(where: Pick<Failing, 'step' | 'lane'>) => { successAt: number; failureAt: number }> {
  const read = (metric: 'lastSuccess' | 'lastFailure') => readCounts(journal, metric, at - DAY, 2 * DAY);
  const all = [await read('lastSuccess'), await read('lastFailure')];
  return ({ step, lane }) => {
    const [successAt = 0, failureAt = 0] = all.map(
      (counts) => counts.find((one) => one.step === step && one.label === channelIn(lane))?.count,
    );
    return { successAt, failureAt };
  };
}
