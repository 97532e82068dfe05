/** What cancelling one order would change and call. It runs in a read-only transaction, and calls nothing. */
import type { Knex } from 'knex';
import type { Shop } from '../cancel/shop.ts';
import {
  CANCEL_STEP,
  type Callee,
  type Channel,
  type Config,
  type FollowUp,
  MAKERS,
  PAYMENT_STEP,
  type RefundStep,
} from '../config/config.ts';
import type { Order } from '../db/shop/orders.ts';
import { showKey, TargetTable } from '../db/shop/targets.ts';
import { type ColumnChange, changesTo } from '../db/shop/trial.ts';
import { asStep, Failure } from '../lib/failure.ts';
import { formatAmount } from '../steps/amounts.ts';
import { redisCommands } from '../steps/redis.ts';
import type { Restore } from '../steps/restore.ts';
import type { ShopContext } from './context.ts';

export type Effect = { step: string } & (
  | { kind: 'row'; table: string; key: string; set: string; amount?: string; changes: ColumnChange[] | null }
  | { kind: 'statement'; sql: string }
  | { kind: 'call'; call: string }
  | { kind: 'nothing' }
  /** This order's data would make the step fail. */
  | { kind: 'failure'; error: string }
);

/** In the order in which they would happen. */
export function effectsOf(context: ShopContext, order: Order): Promise<Effect[]> {
  const { config, journal, orders, sqlSteps } = context;
  const { table, cancel } = config.orders;
  const { id } = order;

  async function gather(trx: Knex.Transaction): Promise<Effect[]> {
    const effects: Effect[] = [];
    async function add(step: string, find: () => Promise<Effect[]>): Promise<void> {
      const found = await asStep(step, find()).catch((error: unknown): Effect[] => {
        if (error instanceof Failure) return [{ step, kind: 'failure', error: error.message }];
        throw error;
      });
      effects.push(...(found.length > 0 ? found : [{ step, kind: 'nothing' } as const]));
    }

    effects.push(...callsBefore(config, order).map(({ step, call }) => ({ step, kind: 'call' as const, call })));
    if (cancel.kind === 'set') {
      await add(CANCEL_STEP, async () => {
        const row = { table: new TargetTable(orders.keyed.table, [orders.keyed]), key: id };
        const changes = (await changesTo(trx, row, cancel.set, orders.sharing.scope)) ?? null;
        return [{ step: CANCEL_STEP, kind: 'row', table, key: id, set: cancel.set, changes }];
      });
    }
    for (const step of sqlSteps) {
      await add(step.name, async () =>
        step.kind === 'restore'
          ? restored(trx, step, id)
          : [{ step: step.name, kind: 'statement', sql: step.sql.for([id]) }],
      );
    }
    for (const step of config.followUps) {
      await add(step.name, async () =>
        (await callsAfter(context, trx, step, [id])).map(({ call }) => ({ step: step.name, kind: 'call', call })),
      );
    }
    return effects;
  }
  return journal.db.transaction(gather, { readOnly: true });
}

async function restored(db: Knex, restore: Restore, id: string): Promise<Effect[]> {
  const effects: Effect[] = [];
  for (const line of (await restore.targetsOf(db, [id])).get(id) ?? []) {
    const { key, amount: sum } = line;
    const amount = formatAmount(sum);
    const set = restore.set(sum < 0n ? `(${amount})` : amount);
    const changes = (await changesTo(db, line, set)) ?? null;
    effects.push({
      step: restore.name,
      kind: 'row',
      table: restore.step.table,
      key: showKey(key),
      set,
      amount,
      changes,
    });
  }
  return effects;
}

export type PlannedCall = { orderId: string; step: string; call: string };

/** The calls that come before the order is cancelled. */
export function callsBefore(
  { payment, orders: { cancel } }: Config,
  { id: orderId, channel: index }: Order,
): PlannedCall[] {
  const channel = payment.channels[index ?? -1];
  return [
    ...(channel ? [{ orderId, step: PAYMENT_STEP, call: `${callOf(channel)} (${channel.path})` }] : []),
    ...(cancel.kind === 'via' ? [{ orderId, step: CANCEL_STEP, call: callOf(cancel.callee) }] : []),
  ];
}

/** A follow-up's calls. Its query really runs, so bad data fails here as it would in the worker. */
export async function callsAfter({ queries }: Shop, db: Knex, step: FollowUp, ids: string[]): Promise<PlannedCall[]> {
  const rows = await queries.get(step.name)?.rowsByOrder(db, ids, step.kind !== 'redis');
  return ids.flatMap((orderId) => {
    const calls =
      step.kind === 'redis' ? redisCommands(step, rows?.get(orderId) ?? []).map(({ text }) => text) : [callOf(step)];
    return calls.map((call) => ({ orderId, step: step.name, call }));
  });
}

/** It shows only a URL's origin, since the rest may hold a token. */
function callOf(callee: Callee | Channel | RefundStep): string {
  if (callee.kind === 'refund') return 'refund its paid trades';
  if (callee.kind === 'builtIn')
    return `close its trades at ${callee.accounts.map(({ maker }) => MAKERS[maker]).join(' and ')}`;
  return callee.kind === 'http' ? `POST to ${new URL(callee.endpoint.url).origin}` : "run the shop's function";
}
