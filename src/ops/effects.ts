/** What cancelling one order would change and call. It runs in a read-only transaction, and calls nothing. */
import type { Knex } from 'knex';
import { CANCEL_STEP, type Channel, type FollowUp, PAYMENT_STEP } from '../config/config.ts';
import type { Order } from '../db/shop/orders.ts';
import { TargetTable } from '../db/shop/targets.ts';
import { type Change, changesTo } from '../db/shop/trial.ts';
import { asStep, Failure } from '../lib/failure.ts';
import { fill } from '../lib/sql/fragments.ts';
import { formatAmount } from '../steps/amounts.ts';
import { redisCall } from '../steps/redis.ts';
import type { Restore } from '../steps/restore.ts';
import type { ShopContext } from './context.ts';

export type Effect = { step: string } & (
  | { kind: 'row'; table: string; key: string; set: string; amount?: string; changes: Change[] | null }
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

    const channel = config.payment.channels[order.channel ?? -1];
    if (channel) effects.push({ step: PAYMENT_STEP, kind: 'call', call: `${callOf(channel)} (${channel.path})` });
    await add(CANCEL_STEP, async () => {
      if (cancel.kind === 'via') return [{ step: CANCEL_STEP, kind: 'call', call: postTo(cancel.endpoint.url) }];
      const changes =
        (await changesTo(trx, { table: new TargetTable(orders.keyed.table, [orders.keyed]), key: id }, cancel.set)) ??
        null;
      return [{ step: CANCEL_STEP, kind: 'row', table, key: id, set: cancel.set, changes }];
    });
    for (const step of sqlSteps) {
      await add(step.name, async () =>
        step.kind === 'restore'
          ? restored(trx, step, id)
          : [{ step: step.name, kind: 'statement', sql: step.sql.for([id]) }],
      );
    }
    for (const step of config.followUps) {
      await add(step.name, async () =>
        (await callsOf(context, trx, step, id)).map((call) => ({ step: step.name, kind: 'call', call })),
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
    const set = fill(restore.step.set, { amount: sum < 0n ? `(${amount})` : amount });
    const changes = (await changesTo(db, line, set)) ?? null;
    effects.push({ step: restore.name, kind: 'row', table: restore.step.table, key, set, amount, changes });
  }
  return effects;
}

async function callsOf({ queries, redis }: ShopContext, db: Knex, step: FollowUp, id: string): Promise<string[]> {
  if (step.kind !== 'redis') return [callOf(step)];
  const rows = (await queries.get(step.name)?.rowsByOrder(db, [id]))?.get(id) ?? [];
  return redisCall(redis, step, rows, '').describe().split('\n').filter(Boolean);
}

function callOf(target: Channel | Exclude<FollowUp, { kind: 'redis' }>): string {
  return target.kind === 'http' ? postTo(target.endpoint.url) : "run the shop's function";
}

/** The rest of a URL may hold a token. */
function postTo(url: string): string {
  return `POST to ${new URL(url).origin}`;
}
