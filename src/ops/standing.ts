/** Where an unpaid order stands with the worker: the decision that the transaction would take, in words. */

import { decide } from '../cancel/decide.ts';
import { keysLeft } from '../cancel/key-check.ts';
import { cancellingSteps, stepAt } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import { type Entry, entriesOfOrders } from '../db/journal/entries.ts';
import { pausesOver } from '../db/journal/pauses.ts';
import type { Order } from '../db/shop/orders.ts';
import { SECOND } from '../lib/time/units.ts';
import { shellWord } from '../lib/wording.ts';
import { sayStored } from '../lib/words/text.ts';
import type { Adoption } from './adoption.ts';
import type { ShopContext } from './context.ts';

export type UnpaidVerdict =
  | 'no-deadline'
  | 'not-due'
  | 'dead-letter'
  | 'ignored'
  | 'waiting'
  | 'key-live'
  | 'suspect'
  | 'paused'
  | 'before-adoption'
  | 'due';
export type Standing = { order: Order | undefined; entries: Entry[]; keyLeft: number };

export async function readStanding(context: ShopContext, { state }: Adoption, id: string): Promise<Standing> {
  const { journal, orders } = context;
  const entries = (await entriesOfOrders(journal, state ? [id] : [])).get(id) ?? [];
  const [keyLeft = -1] = await keysLeft(context, [id]);
  return { order: (await orders.read(journal.db, [id])).get(id), entries, keyLeft };
}

/** Why nothing would be cancelled just now. */
export async function holdOf({ config, journal }: ShopContext, { state }: Adoption): Promise<string | null> {
  const paused = state && (await pausesOver(journal, cancellingSteps(config))).length > 0;
  return paused ? 'Cancelling is paused. See `order-timeout status`.' : null;
}

/** For an order that is unpaid. */
export function describeStanding(
  { config }: ShopContext,
  standing: Standing & { order: Order },
  { adoptedAt }: Adoption,
  held: string | null,
): [UnpaidVerdict, string] {
  const { id, readAt } = standing.order;
  const decision = decide({ ...standing, paused: held !== null });
  switch (decision.kind) {
    case 'settled': {
      const { key, column = 'its expression' } = config.orders.time;
      const rules = ', or its timeout is never: no rule matches, the rule says never, or the setting is 0';
      return [
        'no-deadline',
        `It has no deadline, so it is never cancelled: ${column} is empty${key === 'deadline' ? '' : rules}.`,
      ];
    }
    case 'notDue':
      return [
        'not-due',
        `It is not due yet: its deadline is in ${formatDuration(Math.ceil((decision.deadline - readAt) / SECOND) * SECOND)}.`,
      ];
    case 'parked': {
      const { id: letter, state, step, waitsAt } = decision.entry;
      const error = sayStored(decision.entry.error);
      if (state === 'dead')
        return [
          'dead-letter',
          `It is dead letter ${letter}, at ${step}, so it is still unpaid and holds its stock: ${error}`,
        ];
      if (state === 'ignored')
        return ['ignored', 'Its cancellation was ignored by an operator, so it stays unpaid and holds its stock.'];
      if (held) return ['paused', `It is due, and waits. ${held}`];
      return ['waiting', `It is due, and waits at ${step ?? stepAt(waitsAt)}.${error ? ` ${error}` : ''}`];
    }
    case 'keyLive':
      return [
        'key-live',
        `It is past its deadline, but its key has ${formatDuration(decision.left)} left, and the worker waits for that.`,
      ];
    case 'suspect':
      return ['suspect', `It will be a dead letter. ${decision.failure.message}`];
    case 'paused':
      return ['paused', `It is due, and waits. ${held}`];
    case 'askChannel':
    case 'cancel':
      return Number(standing.order.deadline) < adoptedAt
        ? [
            'before-adoption',
            `It was due before the worker's adoption, so it is left to \`order-timeout backfill\`. Try \`order-timeout preview ${shellWord(id)}\`.`,
          ]
        : ['due', 'It is due, and goes in its turn, unless the shop holds its row or its stock locked.'];
  }
}
