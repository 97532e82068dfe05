/** How much work waits, by step. */
import { stepAt } from '../../config/config.ts';
import { groupBy } from '../../lib/lists.ts';
import { entriesBy, WAITING_STATES, type WaitingState } from './entries.ts';
import type { Journal } from './journal.ts';

export type Waiting = { step: string; state: WaitingState; count: number };

export async function waitingWork(journal: Journal): Promise<Waiting[]> {
  const lanes: Waiting[] = await entriesBy(journal, 'by_due')
    .whereIn('state', WAITING_STATES)
    .groupBy('state', 'lane')
    .select('state', { step: 'lane' })
    .count({ count: '*' });
  return [...groupBy(lanes, ({ step, state }) => `${state} ${stepAt(step)}`).values()].map((own) => ({
    step: stepAt(own[0].step),
    state: own[0].state,
    count: own.reduce((sum, { count }) => sum + count, 0),
  }));
}

export type Compensation = { step: string; count: number; reason: string };

/** Each step's entries on the slow retries, with the reason of one of them. */
export async function compensations(journal: Journal): Promise<Compensation[]> {
  const groups = entriesBy(journal, 'by_due')
    .where({ state: 'compensating' })
    .groupBy('lane')
    .count({ count: '*' })
    .max({ latest: 'id' });
  const lanes: Compensation[] = await journal.db
    .from(groups.as('g'))
    .join('order_timeout_journal as j', 'j.id', 'g.latest')
    .select({ step: 'j.lane' }, 'g.count', 'j.reason');
  return lanes.map((one) => ({ ...one, step: stepAt(one.step) }));
}
