/**
 * The one place in which a worker keeps orders, until it hands them out in groups. All of it is a hint that the scan
 * can make again, so what does not fit is left in MySQL.
 *
 * The wheel is the set of timers.
 *
 *   wheel, events ──► just due ──► backlog ◄── scan          contended: lost a row twice, and must wait for it
 */
import TinyQueue from 'tinyqueue';
import type { Candidate, Outcome } from '../cancel/candidate.ts';
import { nameOf, type Target } from '../db/shop/targets.ts';
import type { Clock } from '../lib/time/clock.ts';
import { HOUR } from '../lib/time/units.ts';
import { Wakeup } from '../lib/time/wakeup.ts';

export type Request = Candidate & {
  /** For a caller in this process, who waits for the outcome. */
  reply?: Reply;
  /** How often a row that it needs has been busy, and which rows those were. */
  losses?: number;
  busy?: Target[];
};
export type Reply = (outcome: Outcome | Error) => void;
type Timer = { request: Request; at: number };

/** Anything later is left to the scans, of which there is one an hour at least. */
export const HORIZON = 2 * HOUR;
/** Of timers, and of the orders that events may bring. */
export const CAPACITY = 50_000;

export class DueOrders {
  readonly wakeups = { ready: new Wakeup(), contended: new Wakeup() };
  /** The earliest time of an order for which there was no room, until the scan takes note of it. */
  droppedAt = Number.POSITIVE_INFINITY;
  private readonly timers = new Map<string, Timer>();
  /** May still hold timers that were replaced. They are skipped when their time comes. */
  private wheel = byTime([]);
  /** Since the last group: the orders of events, which come in great numbers, and all others. */
  private heard: Request[] = [];
  private fresh: Request[] = [];
  private readonly backlog: Request[] = [];
  private contended: Request[] = [];
  /** Due or in a running group. The key check makes Redis publish, so most orders are suggested twice. */
  private readonly inHand = new Set<string>();
  private groups = 0;

  constructor(
    private readonly clock: Pick<Clock, 'now'>,
    private readonly capacity = CAPACITY,
  ) {}

  /** How many could go into a group now. */
  get ready(): number {
    this.fireTimers();
    return this.heard.length + this.fresh.length + this.backlog.length;
  }

  /** With this many orders waiting, no more are fetched. The rest of a backlog stays in MySQL. */
  get plenty(): number {
    return 0.4 * this.capacity;
  }

  get wheelIsFull(): boolean {
    return this.timers.size >= this.capacity;
  }

  get nextAt(): number {
    return this.wheel.peek()?.at ?? Number.POSITIVE_INFINITY;
  }

  has(id: string): boolean {
    return this.timers.has(id) || this.inHand.has(id);
  }

  /** An order has one timer, and setting another replaces it. */
  addAt(request: Request, at: number): void {
    const { id } = request;
    if (this.timers.get(id)?.at === at || this.inHand.has(id)) return;
    this.timers.delete(id);
    if (at > this.clock.now() + HORIZON) return;
    if (this.wheelIsFull) this.fireTimers();
    if (this.wheelIsFull) return this.drop(at);
    const timer = { request, at };
    this.timers.set(id, timer);
    this.wheel.push(timer);
    if (this.wheel.length > 2 * this.capacity) this.wheel = byTime([...this.timers.values()]);
    if (this.wheel.peek() === timer) this.wakeups.ready.ring();
  }

  addNow(request: Request): void {
    const { id, trigger, reply, losses } = request;
    const source = losses ? 'retry' : trigger;
    if (!reply) {
      const timer = this.timers.get(id);
      // A timer that is about to fire puts the order further ahead than an event or a scan would.
      if (this.inHand.has(id) || (timer && timer.at <= this.clock.now())) return;
      if (source === 'event' && this.inHand.size >= this.capacity) return this.drop(this.clock.now());
      if (timer?.request.keyEndedAt) request.keyEndedAt = this.clock.now();
      this.timers.delete(id);
      this.inHand.add(id);
    }
    if (!reply && source === 'scan') this.backlog.push(request);
    else if (!reply && source === 'event') this.heard.push(request);
    else this.fresh.push(request);
    this.wakeups.ready.ring();
  }

  addContended(request: Request, busy: Target[]): void {
    const known = new Map([...(request.busy ?? []), ...busy].map((target) => [nameOf(target), target]));
    this.inHand.add(request.id);
    this.contended.push({ ...request, busy: [...known.values()] });
    this.wakeups.contended.ring();
  }

  /** Half of a group is for the newest orders and half for the oldest, so neither kind can starve the other. */
  take(size: number): Request[] {
    this.fireTimers();
    const arrivals = this.heard.concat(this.fresh);
    // In a group of an odd size, the two kinds take turns to get the extra place.
    const half = this.groups++ % 2 === 0 ? Math.floor(size / 2) : Math.ceil(size / 2);
    const newest = arrivals.splice(Math.max(0, arrivals.length - half));
    for (const request of arrivals) this.backlog.push(request);
    [this.heard, this.fresh] = [[], []];
    return this.distinct([...this.backlog.splice(0, size - newest.length), ...newest], this.fresh);
  }

  /** A leading order, and others that need one of its rows. It is drawn by lot, so stuck rows cannot hog the lead. */
  takeContended(size: number): Request[] {
    const [leader] = this.contended.splice(Math.floor(Math.random() * this.contended.length), 1);
    if (!leader) return [];
    const rows = new Set(leader.busy?.map(nameOf));
    const needsOne = ({ busy = [] }: Request): boolean => busy.some((target) => rows.has(nameOf(target)));
    const group = new Set([leader]);
    for (const other of this.contended) if (group.size < size && needsOne(other)) group.add(other);
    this.contended = this.contended.filter((other) => !group.has(other));
    return this.distinct([...group], this.contended);
  }

  /** An order that falls due at this time is left to the scan. */
  drop(at: number): void {
    this.droppedAt = Math.min(this.droppedAt, at);
  }

  /** Its group has ended. */
  release({ id }: Candidate): void {
    this.inHand.delete(id);
  }

  /** A caller may ask for an order that is here already. One of the two goes back, for a later group. */
  private distinct(group: Request[], back: Request[]): Request[] {
    const byId = new Map<string, Request>();
    for (const request of group) {
      if (byId.has(request.id)) back.push(request);
      else byId.set(request.id, request);
    }
    return [...byId.values()];
  }

  private fireTimers(): void {
    const now = this.clock.now();
    for (let next = this.wheel.peek(); next && next.at <= now; next = this.wheel.peek()) {
      this.wheel.pop();
      if (this.timers.get(next.request.id) !== next) continue;
      this.timers.delete(next.request.id);
      this.inHand.add(next.request.id);
      this.fresh.push(next.request);
    }
  }
}

function byTime(timers: Timer[]): TinyQueue<Timer> {
  // Orders that are due together go in the order of their ids, which is how their rows lie.
  return new TinyQueue(
    timers,
    ({ at, request: { id } }, other) =>
      at - other.at || id.length - other.request.id.length || (id < other.request.id ? -1 : 1),
  );
}
