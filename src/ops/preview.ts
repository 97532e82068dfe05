/** What the worker would do, by SELECT alone and also before its first start. */
import { decide, extended, parkedIn } from '../cancel/decide.ts';
import { keysLeft } from '../cancel/key-check.ts';
import { entriesOfOrders } from '../db/journal/entries.ts';
import { type UnpaidOrder, UnpaidOrders } from '../db/shop/unpaid-orders.ts';
import { ping } from '../lib/redis/connect.ts';
import { DAY } from '../lib/time/units.ts';
import { sayAll } from '../lib/words/text.ts';
import { type Adoption, countDue, readAdoption } from './adoption.ts';
import { verifyReads } from './checks/start.ts';
import { iso, type ShopContext } from './context.ts';
import { type Effect, effectsOf } from './effects.ts';
import { idMeant } from './look-up.ts';
import { reportOn, type Verdict } from './report.ts';
import { holdOf, readStanding } from './standing.ts';

export type OrderPreview = {
  orderId: string;
  verdict: Verdict | 'held' | 'parked' | 'nothing-to-cancel';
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
  await verifyReads(context);
  const adoption = await readAdoption(context);
  const { now, adoptedAt } = adoption;
  const unpaidOrders = new UnpaidOrders(context.journal.db, context.orders);
  const timeouts = await unpaidOrders.timeouts();
  const [due, waiting, coming] = [new Sampler(), new Sampler(), new Sampler()];

  for await (const page of unpaidOrders.pages({ from: adoptedAt, to: now + LOOK_AHEAD, timeouts })) {
    for (const order of page) if (order.deadline > now) coming.add(order);
    const overdue = page.filter(({ deadline }) => deadline <= now);
    const ids = overdue.map(({ id }) => id);
    const entries = await entriesOfOrders(context.journal, adoption.state ? ids : []);
    const lefts = await keysLeft(context, ids);
    for (const [index, order] of overdue.entries()) {
      const own = entries.get(order.id) ?? [];
      const waits = (lefts[index] ?? -1) >= 0 || parkedIn(own, order.storedTime) || extended(order.deadline, own) > now;
      (waits ? waiting : due).add(order);
    }
  }

  const exampleId =
    due.earliest[0]?.id ??
    coming.earliest[0]?.id ??
    (await unpaidOrders.newest(timeouts)).find(({ unpaid, deadline }) => unpaid && deadline)?.id;
  return {
    now: iso(now),
    adoptedAt: iso(adoptedAt),
    firstStart: !adoption.state,
    held: await holdOf(context, adoption),
    keysAsked: await ping(context.redis).then(
      () => true,
      () => false,
    ),
    due: due.share(),
    waiting: waiting.share(),
    coming: coming.share(),
    beforeAdoption: await countDue(context, 0, adoptedAt),
    example: exampleId === undefined ? null : await previewOne(context, adoption, exampleId),
  };
}

export async function previewOrders(context: ShopContext, named: string[]): Promise<OrderPreview[]> {
  await verifyReads(context);
  const adoption = await readAdoption(context);
  const previews: OrderPreview[] = [];
  for (const text of new Set(named))
    previews.push(await previewOne(context, adoption, (await idMeant(context, text)) ?? text));
  return previews;
}

async function previewOne(context: ShopContext, adoption: Adoption, text: string): Promise<OrderPreview> {
  const id = context.orders.parseId(text);
  const standing = id === undefined ? undefined : await readStanding(context, adoption, id);
  const decision = decide(standing ?? { order: undefined, entries: [] });
  if (!standing?.order || decision.kind === 'settled') {
    const summary = `Nothing would change${'why' in decision ? `: ${decision.why}` : ''}.`;
    return { orderId: id ?? text, verdict: 'nothing-to-cancel', summary, deadline: null, effects: [] };
  }
  // It shows what a worker would do, whether or not one runs.
  const { verdict, says } = reportOn(context.config, { ...standing, workerRuns: true });
  return {
    orderId: standing.order.id,
    verdict: decision.kind === 'parked' ? 'parked' : verdict === 'paused' ? 'held' : verdict,
    summary: verdict === 'due' ? 'It would be cancelled now.' : sayAll(says),
    deadline: iso(decision.deadline),
    effects: await effectsOf(context, standing.order),
  };
}

class Sampler {
  earliest: UnpaidOrder[] = [];
  private count = 0;

  add(order: UnpaidOrder): void {
    this.count++;
    this.earliest = [...this.earliest, order].toSorted((a, b) => a.deadline - b.deadline).slice(0, SAMPLE_SIZE);
  }

  share(): Share {
    const sample = this.earliest.map(({ id, deadline }) => ({ orderId: id, deadline: iso(deadline) }));
    return { count: this.count, sample };
  }
}
