/** What a person should do about an order. Above all, it must never advise a refund that a step makes too. Pure. */
import { QUESTIONS } from '../db/journal/dead-letters.ts';
import type { Entry } from '../db/journal/entries.ts';
import { isUnsure } from '../db/journal/late-payments.ts';
import { shellWord } from '../lib/wording.ts';
import { awaitsResolution } from './late-payments.ts';

export type Next =
  | 'nothing'
  | 'wait'
  | 'extend'
  | 'resolve'
  | 'decide'
  | 'record'
  | 'answer'
  | 'replay'
  | 'status'
  | 'backfill'
  | 'shop'
  | 'check';

/** These end in `late-payments resolve`. */
export const RESOLVING: Next[] = ['resolve', 'record', 'decide'];

/** For what its entries wait for. `unnoticed` is what the late-payment watch would make of it. */
export function nextByEntries(entries: Entry[], unnoticed?: string): Next | undefined {
  const late = entries.findLast(({ kind }) => kind === 'late_payment');
  const dead = entries.filter(({ state }) => state === 'dead');
  if (unnoticed === 'unsure' || (late?.state === 'unresolved' && isUnsure(late))) return 'decide';
  if (unnoticed || late?.state === 'unresolved') return 'resolve';
  if (dead.some(({ reason }) => Object.values<string>(QUESTIONS).includes(String(reason)))) return 'answer';
  if (dead.some((entry) => entry === late || !awaitsResolution(entry))) return 'replay';
  if (dead.length > 0 && !(late && awaitsResolution(late))) return 'record';
  return undefined;
}

export function advise(kind: Next, id: string): { kind: Next; text: string } {
  return { kind, text: advice(shellWord(id))[kind] };
}

function advice(order: string): Record<Next, string> {
  const resolve = `order-timeout late-payments resolve ${order} refunded (or honoured)`;
  return {
    nothing: 'Nothing is left to do.',
    wait: 'Wait: the worker goes on by itself.',
    extend: `To give the buyer more time: order-timeout extend ${order} 30m`,
    resolve: `Decide whether to refund the buyer, or to take the stock again and ship. Record that first, so that no step does it too: ${resolve}`,
    decide: `Find out whether the shop reopened it. If so it is honoured, and otherwise it may need a refund: ${resolve}`,
    record: `Its late payment has been handled, so do not refund it again. Only record how: ${resolve}`,
    answer: 'Its dead letter asks a question. Find the answer in the shop before you replay or ignore it.',
    replay: `Mend the cause, then: order-timeout dead-letters replay --order ${order}`,
    status: 'See what stops cancelling: order-timeout status',
    backfill: 'Close it in the shop, or cancel all such orders: order-timeout backfill',
    shop: 'Put it right in the shop, or close it there.',
    check: 'Check the id or number with the buyer.',
  };
}
