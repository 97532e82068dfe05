/** What an attempt at `cancel` has read about its order, and what may keep it from going on. */
import type { Entry } from '../db/journal/entries.ts';
import type { Row } from '../db/query.ts';
import type { Order } from '../db/shop/orders.ts';
import type { Result } from '../steps/attempt.ts';
import type { Decision } from './decide.ts';

export type Subject = { order: Order | undefined; entries: Entry[]; keyLeft?: number; fields: Row };

export function obstacleIn(decision: Decision): Result | undefined {
  if (decision.kind === 'cancel' || decision.kind === 'askChannel') return undefined;
  if (decision.kind === 'suspect') return { kind: 'held', failure: decision.failure };
  if (decision.kind === 'parked') return { kind: 'settled', why: 'another entry answers for it' };
  return decision.kind === 'settled' ? decision : { kind: 'postponed' };
}
