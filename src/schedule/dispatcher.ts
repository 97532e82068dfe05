/** Takes groups from the due orders, has them cancelled, and puts back the orders that must be looked at again. */
import type { Semaphore } from 'async-mutex';
import type { Candidate, Outcome } from '../cancel/candidate.ts';
import { cancelGroup } from '../cancel/group.ts';
import { createGuards, type Guards } from '../cancel/guards.ts';
import type { Shop } from '../cancel/shop.ts';
import { Waits } from '../cancel/waits.ts';
import { CANCEL_STEP, stepAt } from '../config/config.ts';
import { SECOND } from '../lib/time/units.ts';
import { settlesWithin, sleep } from '../lib/time/wait.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Runner } from '../steps/runner.ts';
import { DueOrders, type Reply, type Request } from './due-orders.ts';
import type { CancelQueue, Tally } from './queue.ts';

/** While one group holds its targets, the next locks its orders and writes its journal. A third would only wait. */
export const GROUPS_AT_ONCE = 2;
/** A group costs much the same whatever its size, so a steady stream is not sent order by order. */
const BETWEEN_GROUPS_MS = 10;
/** An order that is about to fall due should not find two huge groups ahead of it. */
const MOST_BEFORE_A_DEADLINE = 400;
/** A group that takes longer goes on aside, and the next one starts. */
const STALLED_MS = 150;
/** Before an order is tried again whose own row is locked. It doubles, up to a second. */
const FIRST_RETRY_MS = 10;
const BETWEEN_WAITS_MS = 100;
/** More orders than this are a flood. Floods take turns, so that a mapping with a trickle always finds a connection. */
const TRICKLE = 100;

/** `capacity` is that of the due orders. `floods` are the turns of all mappings on one server. */
export type Share = { queue: CancelQueue; capacity: number; floods: Semaphore };

export class Dispatcher {
  readonly due: DueOrders;
  private readonly context: Runtime & Shop & Guards;
  private readonly waits = new Waits();
  private readonly waiting = new Set<Reply>();

  /** `runners` are by step. Without a `worker`'s share of the process, every group runs here. */
  constructor(
    context: Runtime & Shop,
    private readonly runners = new Map<string, Runner>(),
    private readonly worker?: Share,
  ) {
    this.due = new DueOrders(context.clock, worker?.capacity);
    this.context = { ...context, ...createGuards(context) };
  }

  /** For a caller that needs the outcome. The order is not looked at again later. Rejects in an outage. */
  async cancel(candidate: Candidate): Promise<Outcome> {
    let reply: Reply = () => {};
    const outcome = await new Promise<Outcome | Error>((resolve) => {
      this.waiting.add((reply = resolve));
      this.due.addNow({ ...candidate, reply });
    });
    this.waiting.delete(reply);
    if (outcome instanceof Error) throw outcome;
    return outcome;
  }

  /** Resolves once all have been looked at. Those that cannot go yet are then kept like any other. */
  async check(ids: string[]): Promise<void> {
    const checking = ids.map(async (id) => {
      const candidate = { id, trigger: 'check' } as const;
      this.follow(candidate, await this.cancel(candidate));
    });
    await Promise.all(checking);
  }

  /** Ends when the groups that were running at `stop` have ended. */
  async run(stop: AbortSignal): Promise<void> {
    await Promise.all([this.dispatchReady(stop), this.dispatchContended(stop)]);
    for (const reply of this.waiting) reply(new Error('The worker has been stopped.'));
  }

  /** What a cancel job does. In an outage it throws, and the job's backoff takes over, unless this try is the `last`. */
  async runGroup(group: Request[], last: boolean, waits?: Waits): Promise<Tally> {
    const { config, outages, clock, pace } = this.context;
    const began = performance.now();
    const outcomes = await cancelGroup(this.context, group, waits).catch((error: Error) => {
      outages.report(CANCEL_STEP, error);
      for (const request of last ? group : []) {
        this.due.release(request);
        if (request.reply) request.reply(error);
        else this.due.addAt(request, clock.now() + SECOND);
      }
      throw error;
    });

    const tally: Tally = pace.metAt >= began ? { metCheckout: true } : {};
    for (const request of group) {
      const outcome = outcomes.get(request.id)!;
      tally[outcome.kind] = (tally[outcome.kind] ?? 0) + 1;
      ((tally.ids ??= {})[outcome.kind] ??= []).push(request.id);
      this.due.release(request);
      this.follow(request, outcome);
    }
    for (const [lane, runner] of tally.journalled ? this.runners : []) if (stepAt(lane) === CANCEL_STEP) runner.wake();
    if (tally.cancelled) this.runners.get(config.followUps[0]?.name ?? '')?.wake();
    return tally;
  }

  /** Decides when, if ever, the order is looked at again. */
  private follow(request: Request, outcome: Outcome): void {
    const { due } = this;
    const { reply, id, trigger, keyEndedAt } = request;
    const losses = (request.losses ?? 0) + 1;
    if (outcome.kind === 'busy' && losses === 1) return due.addNow({ ...request, losses });
    if (outcome.kind === 'busy' && outcome.targets[0]) return due.addContended({ ...request, losses }, outcome.targets);
    if (reply) return reply(outcome);
    if (outcome.kind === 'busy') {
      // A row that outlasted a wait is stuck, and must not take the place of the hot ones.
      const delay = request.busy ? SECOND : Math.min(FIRST_RETRY_MS * 2 ** losses, SECOND);
      due.addAt({ id, trigger, keyEndedAt, losses }, this.context.clock.now() + delay);
    } else if ('until' in outcome) {
      due.addAt({ id, trigger, keyEndedAt: outcome.kind === 'keyLive' ? outcome.until : keyEndedAt }, outcome.until);
    }
  }

  private async dispatchReady(stop: AbortSignal): Promise<void> {
    const { due } = this;
    const { pace, clock } = this.context;
    const running = new Set<Promise<unknown>>();
    while (!stop.aborted) {
      await pace.allowed(stop);
      if (due.ready === 0 || stop.aborted) {
        // Never long, since the clock may be corrected meanwhile.
        await due.wakeups.ready.wait(Math.min(due.nextAt - clock.now(), SECOND), stop);
        continue;
      }
      const floods = due.ready > TRICKLE ? this.worker?.floods : undefined;
      if (floods) await floods.acquire();
      const size = due.nextAt < clock.now() + SECOND ? Math.min(pace.size, MOST_BEFORE_A_DEADLINE) : pace.size;
      const run: Promise<unknown> = this.send(due.take(size))
        .finally(() => floods?.release())
        .then(() => running.delete(run));
      running.add(run);
      const full = due.ready >= size;
      if (!full) await sleep(BETWEEN_GROUPS_MS);
      if (!full || !pace.quiet) await settlesWithin(STALLED_MS, run);
      if (running.size >= GROUPS_AT_ONCE) await Promise.race(running);
    }
    await Promise.all(running);
  }

  /** One group at a time, so that rows which the shop never lets go cannot tie up every connection. */
  private async dispatchContended(stop: AbortSignal): Promise<void> {
    const { due, waits } = this;
    const { pace } = this.context;
    while (!stop.aborted) {
      const { size } = pace;
      const group = due.takeContended(size);
      if (!group[0]?.busy) {
        await due.wakeups.contended.wait(SECOND, stop);
        continue;
      }
      waits.choose(group[0].busy);
      const tally = await this.send(group, waits);
      // A backlog goes on at once. A stream gathers, and leaves the hot rows to the checkouts meanwhile.
      if (tally?.cancelled && group.length < size) await sleep(BETWEEN_WAITS_MS, stop);
      await pace.allowed(stop);
    }
  }

  /** As a job, for whichever worker is free. A group runs here if a caller waits for it, or if the queue fails it. */
  private async send(group: Request[], waits?: Waits): Promise<Tally | undefined> {
    const { pace, config } = this.context;
    pace.spend(group.length);
    const local = waits !== undefined || group.some(({ reply }) => reply);
    const job = local ? undefined : await this.worker?.queue.send(this.context, group);
    if (job && !job.ranHere) for (const request of group) this.due.release(request);
    const tally = job ? (job.tally ?? undefined) : await this.runGroup(group, true, waits).catch(() => undefined);
    if (job?.tally?.metCheckout && !job.ranHere) pace.meet();
    if (!tally) return sleep(SECOND / 2).then(() => undefined);
    // An order that goes to the journal comes back to be cancelled, and counts then, unless the shop's code cancels it.
    pace.spend(((config.orders.cancel.kind === 'via' ? tally.journalled : tally.cancelled) ?? 0) - group.length);
    return tally;
  }
}
