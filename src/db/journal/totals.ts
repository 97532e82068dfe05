/** How much work waits, by step. */
import { entriesBy, WAITING_STATES, type WaitingState } from './entries.ts';
import { countOf, type Journal } from './journal.ts';

export type Waiting = { step: string; state: WaitingState; count: number };

export async function waitingWork(journal: Journal): Promise<Waiting[]> {
  return entriesBy(journal, 'by_due')
    .whereIn('state', WAITING_STATES)
    .groupBy('state', 'lane')
    .select('state', { step: 'lane' })
    .count({ count: '*' });
}

export type Compensation = { step: string; count: number; error: string };

/** Each step's entries on the slow retries, with the error of one of them. */
export async function compensations(journal: Journal): Promise<Compensation[]> {
  const groups = entriesBy(journal, 'by_due')
    .where({ state: 'compensating' })
    .groupBy('lane')
    .count({ count: '*' })
    .max({ latest: 'id' });
  return journal.db
    .from(groups.as('g'))
    .join('order_timeout_journal as j', 'j.id', 'g.latest')
    .select({ step: 'j.lane' }, 'g.count', 'j.error');
}

export async function countWaitingAt(journal: Journal, step: string): Promise<number> {
  return countOf(entriesBy(journal, 'by_due').whereIn('state', WAITING_STATES).where({ lane: step }));
}
