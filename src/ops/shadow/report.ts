/** Compares what the worker would have done with what the shop did. */
import { type Observation, observations, shadowedMapping } from '../../db/journal/shadow.ts';
import { SECOND } from '../../lib/time/units.ts';
import { iso, type OrdersContext, UsageError } from '../context.ts';
import { advance, lookAt, shadowDigest } from './observe.ts';

export type Tally = { count: number; sample: string[] };
export type ShadowReport = {
  since: string;
  /** Each order is in one of these, or was paid in time, or is not due yet. */
  orders: number;
  agreed: Tally & { medianSoonerMs: number | null; mostSoonerMs: number | null };
  /** `graceMs` is the `orders.grace` that would have spared them all. */
  paidAfterwards: Tally & { graceMs: number | null };
  /** `recent` of them are younger than the longest that the shop has taken, and may yet be closed. */
  neverClosed: Tally & { recent: number };
  closedByShopOnly: Tally;
  /** The `orders.number` of each id in a sample. */
  numbers: Record<string, string>;
};
type Kind = Exclude<keyof ShadowReport, 'since' | 'orders' | 'numbers'>;

const SAMPLE_SIZE = 10;

export async function shadowReport(context: OrdersContext): Promise<ShadowReport> {
  const { config, journal } = context;
  const mapping = await shadowedMapping(journal);
  if (mapping === undefined)
    throw new UsageError('No shadow has seen an order yet. Start one: order-timeout worker --shadow');
  if (mapping !== shadowDigest(config))
    throw new UsageError(
      'The shadow ran with other `orders` keys than this file has. Name its file, or start a shadow with this one.',
    );

  const found = new Map<Kind, { sample: string[]; spans: number[] }>();
  let [since, orders] = [Number.POSITIVE_INFINITY, 0];
  for await (const page of observations(journal, 'all')) {
    // An order that seemed closed may only have been on its way to being paid.
    const unpaid = page.flatMap(({ orderId, state }) => (state === 'paid' ? [] : orderId));
    const looks = await lookAt(context, unpaid);
    for (const stored of page) {
      const look = looks.get(stored.orderId);
      since = Math.min(since, stored.seenAt);
      orders++;
      const [kind, span = 0] = compare(look ? advance(stored, look, config) : stored, look?.at ?? 0);
      if (!kind) continue;
      const own = found.get(kind) ?? { sample: [], spans: [] };
      found.set(kind, own);
      if (own.spans.push(span) <= SAMPLE_SIZE) own.sample.push(stored.orderId);
    }
  }

  const tally = (kind: Kind): Tally => ({
    count: found.get(kind)?.spans.length ?? 0,
    sample: found.get(kind)?.sample ?? [],
  });
  const spans = (kind: Kind): number[] => found.get(kind)?.spans.toSorted((a, b) => a - b) ?? [];
  const [sooner, latestPayment] = [spans('agreed'), spans('paidAfterwards').at(-1)];
  const sampled = [...found.values()].flatMap(({ sample }) => sample);
  const slowest = sooner.at(-1) ?? null;
  return {
    since: iso(since),
    orders,
    agreed: { ...tally('agreed'), medianSoonerMs: sooner[sooner.length >> 1] ?? null, mostSoonerMs: slowest },
    paidAfterwards: {
      ...tally('paidAfterwards'),
      graceMs: latestPayment === undefined ? null : Math.ceil((config.orders.grace + latestPayment) / SECOND) * SECOND,
    },
    neverClosed: { ...tally('neverClosed'), recent: spans('neverClosed').filter((age) => age < (slowest ?? 0)).length },
    closedByShopOnly: tally('closedByShopOnly'),
    numbers: Object.fromEntries(await context.orders.numbers(journal.db, sampled)),
  };
}

/** The order's line of the report, and a span: how much sooner the worker was, how late the payment, or how overdue. */
function compare({ state, deadlineAt, wouldAt, endedAt }: Observation, now: number): [Kind?, number?] {
  if (endedAt === null) return wouldAt === null ? [] : ['neverClosed', now - wouldAt];
  if (state === 'paid') return wouldAt === null ? [] : ['paidAfterwards', endedAt - (deadlineAt ?? wouldAt)];
  if (wouldAt !== null) return ['agreed', endedAt - wouldAt];
  // The shop may be quicker than the shadow's look at the deadline.
  return deadlineAt !== null && deadlineAt <= endedAt ? ['agreed', 0] : ['closedByShopOnly'];
}
