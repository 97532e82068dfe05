/** The shop's customers. Each places one order, and most then do something awkward right at its deadline. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from './random.ts';
import type { Services } from './services.ts';
import { type NewOrder, type NextDeadline, type Shop, SKUS } from './shop.ts';

const ORDERS_A_SECOND = 20;
const GIVE_UP_MS = 180_000;
const HOT_HOLD_MS = 12;
/** The first payments hold their orders for long, so that even a worker on a busy machine comes while they do. */
const SLOW = { orders: 60, ms: 3000 };
const PLANS = [
  'leave',
  'leave',
  'pay',
  'race',
  'race',
  'race',
  'extend',
  'reopen',
  'reopen',
  'revive',
  'late',
  'apart',
  'honour',
  'purge',
] as const;

/** `via` is whether the shop's own code cancels, and `declares` whether its file has `reopens: with-new-time`. With `builtIn`, the workers call WeChat Pay themselves. */
export type ShopKind = { via: boolean; declares: boolean; builtIn: boolean };
type Visit = { order: NewOrder; random: Random; stop: AbortSignal };

export class Buyers {
  private lastId = 0;

  constructor(
    readonly shop: Shop,
    private readonly services: Services,
    private readonly random: Random,
    private readonly kind: ShopKind,
  ) {}

  /** Buyers arrive until `stop`. Resolves when the last has finished. */
  async run(stop: AbortSignal): Promise<void> {
    // Two, so that one always waits for the hot SKUs while the other holds them.
    const visits = [this.buyHot(stop), this.buyHot(stop)];
    const errors: unknown[] = [];
    while (!stop.aborted) {
      const random = this.random.fork(++this.lastId);
      const order = newOrder(this.lastId, random);
      // One checkout at a time. On a slow machine they would queue without end, and never let go of the SKUs.
      const [deadline] = await Promise.all([this.shop.place(order, someTime(random)), sleep(1000 / ORDERS_A_SECOND)]);
      visits.push(this.visit({ order, random, stop }, deadline).catch((error: unknown) => void errors.push(error)));
    }
    await Promise.all(visits);
    if (errors.length > 0) throw errors[0];
  }

  /** An order that is due at once and has no key, so that only a scan can find it. */
  async abandonOne(): Promise<void> {
    await this.shop.place(newOrder(++this.lastId, this.random.fork(this.lastId)), () => new Date());
  }

  private async buyHot(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) await this.shop.sellHot(HOT_HOLD_MS);
  }

  private async visit(visit: Visit, firstDeadline: Date): Promise<void> {
    const { order, random, stop } = visit;
    let deadline: Date | undefined = firstDeadline;
    if (order.byChannel) this.services.wechat.open(String(order.id));
    while (deadline) {
      if (random.chance(0.85)) await this.shop.arm(order.id, deadline);
      deadline = stop.aborted ? undefined : await this.act(visit, deadline.getTime());
    }
  }

  /** Returns the order's new deadline, if it gets one. */
  private async act(visit: Visit, deadline: number): Promise<Date | undefined> {
    const { order, random } = visit;
    switch (random.pick(PLANS)) {
      case 'leave':
        return undefined;
      case 'pay':
        await this.pay(visit, 0);
        return undefined;
      case 'race':
        await sleepUntil(deadline + random.between(-250, 250));
        await this.pay(visit, random.between(0, 700) + (order.id <= SLOW.orders ? SLOW.ms : 0));
        return undefined;
      case 'extend':
        await sleepUntil(deadline + random.between(-400, 100));
        return this.shop.extend(order.id, random.between(0, 700), someTime(random));
      case 'reopen':
        await sleepUntil(deadline + random.between(50, 1000));
        // A worker that has only asked the shop cannot learn of a cancellation that is undone before it looks.
        return !this.kind.via || (await this.noted(visit, deadline, 'cancellation')) ? this.reopen(visit) : undefined;
      case 'revive':
        if (await this.noted(visit, deadline, 'cancellation')) await this.reviveAndPay(visit, deadline);
        return undefined;
      case 'late':
        if (await this.chargedLate(visit, deadline)) await this.payLate(visit);
        return undefined;
      case 'apart':
        if (await this.chargedLate(visit, deadline)) await this.shop.payApart(order.id);
        return undefined;
      case 'honour':
        if (await this.chargedLate(visit, deadline))
          await this.shop.honour(order, new Date(this.kind.declares ? Date.now() + 60_000 : deadline));
        return undefined;
      case 'purge':
        if (await this.noted(visit, deadline, 'cancellation')) await this.shop.purge(order.id);
        return undefined;
    }
  }

  private async pay({ order: { id, byChannel }, random }: Visit, takesMs: number): Promise<void> {
    const trade = this.services.wechat.trades.get(String(id));
    if (!byChannel) {
      await this.shop.pay(id, takesMs);
    } else if (trade?.state === 'open') {
      trade.state = 'paying';
      await sleep(takesMs);
      trade.state = 'paid';
      await sleep(random.between(0, 2000));
      await this.shop.confirmPayment(id);
    }
    if (random.chance(0.5)) await this.shop.disarm(id);
  }

  /** Staff reopen the order with its old deadline, and the buyer pays once the worker has seen that. */
  private async reviveAndPay(visit: Visit, deadline: number): Promise<void> {
    await this.shop.reopen(visit.order, () => new Date(deadline));
    await this.noted({ ...visit, stop: AbortSignal.timeout(GIVE_UP_MS) }, deadline, 'reopened');
    await this.shop.pay(visit.order.id, 0);
  }

  private async payLate({ order, random, stop }: Visit): Promise<void> {
    const { byHand, calls } = this.services;
    if (random.chance(0.5)) byHand.set(order.id, Number.POSITIVE_INFINITY);
    await this.shop.payLate(order);
    if (!byHand.has(order.id)) return;
    const tried = (): boolean => calls.some(({ service, orderId }) => service === 'refund' && orderId === order.id);
    while (this.kind.declares && !tried() && !stop.aborted) await sleep(200);
    await this.shop.refundByHand(order.id);
    byHand.set(order.id, Date.now());
  }

  /** Once the order is cancelled, the channel takes the buyer's money all the same. */
  private async chargedLate(visit: Visit, deadline: number): Promise<boolean> {
    if (!(await this.noted(visit, deadline, 'cancellation'))) return false;
    this.services.wechat.open(String(visit.order.id), { state: 'paid' });
    return true;
  }

  private async noted({ order, stop }: Visit, deadline: number, what: 'cancellation' | 'reopened'): Promise<boolean> {
    await sleepUntil(deadline);
    while (!stop.aborted) {
      await sleep(1000);
      if (await this.shop.hasNoted(order.id, deadline, what)) return true;
    }
    return false;
  }

  private async reopen({ order, random, stop }: Visit): Promise<Date | undefined> {
    const next = someTime(random);
    while (!stop.aborted) {
      const deadline = await this.shop.reopen(order, next);
      if (deadline && order.byChannel) this.services.wechat.open(String(order.id));
      if (deadline) return deadline;
      await sleep(2000);
    }
    return undefined;
  }
}

function newOrder(id: number, random: Random): NewOrder {
  // SKUs 1 and 2 are hot, and may be on several lines of one order.
  const line = (): [number, number] => [random.between(1, random.chance(0.3) ? 2 : SKUS), random.between(1, 5)];
  const lines = Array.from({ length: random.between(1, 3) }, line);
  return { id, lines, coupon: random.chance(0.4), byChannel: random.chance(0.3) };
}

/** Half of the deadlines fall on a whole second, so that orders are cancelled in groups. */
function someTime(random: Random): NextDeadline {
  const timeout = random.between(1000, 4000);
  const unit = random.pick([1, 1000]);
  return () => new Date(Math.ceil((Date.now() + timeout) / unit) * unit);
}

function sleepUntil(time: number): Promise<void> {
  return sleep(Math.max(0, time - Date.now()));
}
