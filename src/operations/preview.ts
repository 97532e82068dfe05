/** What the worker would do, by SELECT alone and also before its first start. */
import { judge, parkedIn } from '../cancel/judge.ts';
import { cancellingSteps } from '../config/config.ts';
import { formatDuration } from '../config/duration.ts';
import { type Entry, entriesOfOrders } from '../journal/entries.ts';
import { pausesOver } from '../journal/pauses.ts';
import { verifyReads } from '../preflight/open-shop.ts';
import { ping } from '../redis/connect.ts';
import { timeLeft } from '../redis/time-left.ts';
import { type DueOrder, DueOrders } from '../shop/due-orders.ts';
import { DAY } from '../time/units.ts';
import { keysHold } from '../triggers/key-hold.ts';
import { type Adoption, readAdoption } from './adoption.ts';
import { iso, type ShopContext } from './context.ts';
import { type Effect, effectsOf } from './effects.ts';

export type OrderPreview = {
  orderId: string;
  verdict: 'due' | 'not-due' | 'before-adoption' | 'key-live' | 'held' | 'parked' | 'suspect' | 'nothing-to-cancel';
  summary: string;
  deadline: string | null;
  /** What its cancellation would do, whenever that comes. */
  effects: Effect[];
};

/** `sample` holds those with the earliest deadlines. */
export type Share = { count: number; sample: { orderId: string; deadline: string }[] };

export type Preview = {
  now: string;
  adoptedAt: string;
  firstStart: boolean;
  /** Why nothing would be cancelled just now. */
  held: string | null;
  /** Whether Redis answered. If not, orders with live keys count as due. */
  keysAsked: boolean;
  due: Share;
  /** Past their deadlines, but waiting for their keys or parked in the journal. */
  waiting: Share;
  coming: Share;
  beforeAdoption: number;
  /** One order in full. */
  example: OrderPreview | null;
};

const SAMPLE_SIZE = 10;
const LOOK_AHEAD = 365 * DAY;

export async function preview(context: ShopContext): Promise<Preview> {
  await verifyReads(context.journal.db, context.config, context);
  const adoption = await readAdoption(context);
  const { now, adoptedAt } = adoption;
  const dueOrders = new DueOrders(context.journal.db, context.orders);
  const timeouts = await dueOrders.timeouts();
  const [due, waiting, coming] = [new Sampler(), new Sampler(), new Sampler()];

  for await (const page of dueOrders.pages({ from: adoptedAt, to: now + LOOK_AHEAD, timeouts })) {
    for (const order of page) if (order.deadline > now) coming.add(order);
    const overdue = page.filter(({ deadline }) => deadline <= now);
    const ids = overdue.map(({ id }) => id);
    const { entries, keysLeft } = await circumstances(context, adoption, ids);
    for (const [index, order] of overdue.entries()) {
      const waits = (keysLeft[index] ?? -1) >= 0 || parkedIn(entries.get(order.id) ?? [], order.stamp);
      (waits ? waiting : due).add(order);
    }
  }

  const held = await holdOf(context, adoption);
  const exampleId = due.earliest[0]?.id ?? coming.earliest[0]?.id ?? (await dueOrders.newest(timeouts))[0]?.id;
  return {
    now: iso(now),
    adoptedAt: iso(adoptedAt),
    firstStart: !adoption.state,
    held,
    keysAsked: await ping(context.redis).then(
      () => true,
      () => false,
    ),
    due: due.share(),
    waiting: waiting.share(),
    coming: coming.share(),
    beforeAdoption: await dueOrders.count({ from: 0, to: adoptedAt - 1, timeouts }),
    example: exampleId === undefined ? null : await previewOne(context, adoption, held, exampleId),
  };
}

export async function previewOrders(context: ShopContext, ids: string[]): Promise<OrderPreview[]> {
  await verifyReads(context.journal.db, context.config, context);
  const adoption = await readAdoption(context);
  const held = await holdOf(context, adoption);
  const previews: OrderPreview[] = [];
  for (const id of new Set(ids)) previews.push(await previewOne(context, adoption, held, id));
  return previews;
}

async function previewOne(
  context: ShopContext,
  adoption: Adoption,
  held: string | null,
  text: string,
): Promise<OrderPreview> {
  const id = context.orders.parseId(text);
  const ids = id === undefined ? [] : [id];
  const { entries, keysLeft } = await circumstances(context, adoption, ids);
  const [own = []] = entries.values();
  const order = (await context.orders.read(context.journal.db, ids)).get(id ?? '');
  const standing = judge(order, own);
  if (!order || standing.kind === 'settled') {
    const summary = `Nothing would change${'why' in standing ? `: ${standing.why}` : ''}.`;
    return { orderId: id ?? text, verdict: 'nothing-to-cancel', summary, deadline: null, effects: [] };
  }

  const [keyLeft = -1] = keysLeft;
  const reason = (): [OrderPreview['verdict'], string] => {
    if (standing.kind === 'notDue') {
      return ['not-due', `It would be cancelled in ${formatDuration(standing.deadline - order.readAt)}, unless paid.`];
    }
    if (parkedIn(own, order.stamp)) return ['parked', 'It is in the journal already. See `order-timeout explain`.'];
    if (standing.kind === 'suspect') return ['suspect', `It would be a dead letter. ${standing.failure.message}`];
    if (keyLeft >= 0) return ['key-live', `It is due, and would wait ${formatDuration(keyLeft)} for its key to end.`];
    if (held) return ['held', `It is due, and would wait. ${held}`];
    return standing.deadline < adoption.adoptedAt
      ? ['before-adoption', 'It was due before adoption, so it is left to `order-timeout backfill`.']
      : ['due', 'It would be cancelled now.'];
  };
  const [verdict, summary] = reason();
  const effects = await effectsOf(context, order);
  return { orderId: order.id, verdict, summary, deadline: iso(standing.deadline), effects };
}

async function circumstances(
  { config, journal, redis }: ShopContext,
  { state }: Adoption,
  ids: string[],
): Promise<{ entries: Map<string, Entry[]>; keysLeft: number[] }> {
  return {
    entries: await entriesOfOrders(journal, state ? ids : []),
    keysLeft: await timeLeft(redis, config, ids).catch(() => []),
  };
}

async function holdOf(context: ShopContext, adoption: Adoption): Promise<string | null> {
  const { config, journal, orders } = context;
  if (adoption.state && (await pausesOver(journal, cancellingSteps(config))).length > 0) return 'Cancelling is paused.';
  const dueOrders = new DueOrders(journal.db, orders);
  return (await keysHold(context, await dueOrders.newest(await dueOrders.timeouts()), adoption))
    ? 'Recent keys outlive their deadlines, so only an expired key cancels. Run `order-timeout doctor`.'
    : null;
}

class Sampler {
  earliest: DueOrder[] = [];
  private count = 0;

  add(order: DueOrder): void {
    this.count++;
    this.earliest = [...this.earliest, order].toSorted((a, b) => a.deadline - b.deadline).slice(0, SAMPLE_SIZE);
  }

  share(): Share {
    const sample = this.earliest.map(({ id, deadline }) => ({ orderId: id, deadline: iso(deadline) }));
    return { count: this.count, sample };
  }
}
