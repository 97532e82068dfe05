/** One call to the outside, in the same shape whether it goes to a URL, a Redis or a function. */
import { hash } from 'node:crypto';
import type { Call, EventType } from '../config/functions.ts';
import { type Entry, traceId } from '../db/journal/entries.ts';

export type Event = Omit<Call, 'signal'> & { traceId: string };

/** `name` is the mapping's. */
export function eventOf(
  type: EventType,
  name: string,
  step: string,
  entry: Entry,
  { fields, items = [] }: Pick<Call, 'fields'> & Partial<Pick<Call, 'items'>>,
): Event {
  const trace = traceId(name, entry);
  return {
    type,
    timestamp: new Date(entry.cancelledAt ?? entry.createdAt).toISOString(),
    orderId: entry.orderId,
    fields,
    items,
    // Hashed, since a `webhook-id` must hold no dot.
    idempotencyKey: `msg_${trace}${hash('sha256', step).slice(0, 12)}`,
    traceId: trace,
  };
}
