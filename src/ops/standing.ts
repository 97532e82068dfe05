/** The facts that the report on an order is made from. They are read by SELECT alone, also before the first start. */
import { countTargets, restoresOf } from '../cancel/brakes/missing-targets.ts';
import { keysLeft } from '../cancel/key-check.ts';
import { CANCEL_STEP, cancellingSteps, stepAt } from '../config/config.ts';
import { type Entry, entriesOfOrders, isWaiting } from '../db/journal/entries.ts';
import { findingsOf } from '../db/journal/mapping-state.ts';
import { EVERYTHING, holdsSomeOrders, pausesOver, readPauses } from '../db/journal/pauses.ts';
import { liveWorkers } from '../db/journal/workers.ts';
import type { Order } from '../db/shop/orders.ts';
import { type Message, say } from '../lib/words/text.ts';
import type { Adoption } from './adoption.ts';
import type { ShopContext } from './context.ts';

type Hold = Extract<Message, { code: 'order.paused' }>;
export type Standing = {
  order: Order | undefined;
  entries: Entry[];
  /** Reminders do not affect where the order stands, so they are kept apart from `entries`. */
  reminders: Entry[];
  keyLeft: number;
  adoptedAt: number;
  /** The pause that its next piece of work would meet. */
  hold: Hold | undefined;
  workerRuns: boolean;
  /** How much too old some new orders look. They wait, and only the scanning worker knows which they are. */
  lookOldBy: number | undefined;
};

export async function readStanding(context: ShopContext, adoption: Adoption, id: string): Promise<Standing> {
  const { journal, orders } = context;
  const { state, adoptedAt } = adoption;
  // The entries first, or an order that is being cancelled just now would look reopened.
  const all = (await entriesOfOrders(journal, state ? [id] : [], { reminders: true })).get(id) ?? [];
  const reminders = all.filter(({ kind }) => kind === 'reminder');
  const entries = all.filter(({ kind }) => kind !== 'reminder');
  const [keyLeft = -1] = await keysLeft(context, [id]);
  const order = (await orders.read(journal.db, [id])).get(id);
  const pause = await pauseIn(context, adoption, entries.findLast(isWaiting)?.waitsAt);
  const hold = pause ?? (state && order?.unpaid ? await brakeOn(context, id) : undefined);
  const workerRuns = !!state && (await liveWorkers(journal)).length > 0;
  const lookOldBy = findingsOf(state).doubts?.find((doubt) => doubt.kind === 'orders-look-old')?.by;
  return { order, entries, reminders, keyLeft, adoptedAt, hold, workerRuns, lookOldBy };
}

/** Why nothing would be cancelled just now. */
export async function holdOf(context: ShopContext, adoption: Adoption): Promise<string | null> {
  const pause = await pauseIn(context, adoption);
  return pause ? `${say(pause)} See \`order-timeout status\`.` : null;
}

/** The pause that stops work in this lane. Of several, it gives the one that must be ended first. */
async function pauseIn(
  { config, journal }: ShopContext,
  { state }: Adoption,
  lane = CANCEL_STEP,
): Promise<Hold | undefined> {
  const steps = stepAt(lane) === CANCEL_STEP ? cancellingSteps(config) : [lane];
  const pauses = state ? await pausesOver(journal, steps, lane) : [];
  const pause =
    pauses.find(({ step }) => step === EVERYTHING) ?? pauses.find(({ by }) => by !== 'breaker') ?? pauses[0];
  return pause && { code: 'order.paused', step: pause.step === EVERYTHING ? undefined : pause.step, by: pause.by };
}

/** The brake on a `restore` that holds back this order, since the step finds none of its targets. */
async function brakeOn(context: ShopContext, id: string): Promise<Hold | undefined> {
  const braked = (await readPauses(context.journal)).filter(holdsSomeOrders).map(({ step }) => step);
  for (const restore of restoresOf(context).filter(({ name }) => braked.includes(name))) {
    const { count, missing } = await countTargets(context.journal.db, restore, [id]);
    if (count > 0 && missing === count) return { code: 'order.paused', step: restore.name, by: 'brake' };
  }
  return undefined;
}
