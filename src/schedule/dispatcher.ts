/** Takes groups from the due orders, has them cancelled, and puts back the orders that must be looked at again. */
import type { Semaphore } from 'async-mutex';
import type { Candidate, Outcome } from '../cancel/candidate.ts';
import { type GroupResult, runGroup } from '../cancel/group.ts';
import type { GroupContext } from '../cancel/guards.ts';
import { Pace } from '../cancel/pace.ts';
import { Waits } from '../cancel/waits.ts';
import { SECOND } from '../lib/time/units.ts';
import { settlesWithin, sleep } from '../lib/time/wait.ts';
import { DueOrders, type Reply, type Request } from './due-orders.ts';
import type { CancelQueue } from './queue.ts';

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
/** Above this many due orders, mappings take turns, so that one with few always finds a connection. */
const BURST = 100;

/** `capacity` is that of the due orders. `burstTurns` are shared by all mappings on one server. */
export type WorkerShare = { queue: CancelQueue; capacity: number; burstTurns: Semaphore };

export class Dispatcher {
  readonly due: DueOrders;
  private readonly pace: Pace;
  private readonly waits = new Waits();
  private readonly waiting = new Set<Reply>();

  /** Without a `worker`'s share of the process, every group runs here. */
  constructor(
    private readonly context: GroupContext,
    private readonly worker?: WorkerShare,
  ) {
    this.due = new DueOrders(context.clock, worker?.capacity);
    this.pace = new Pace(context.config.limits.ordersPerSecond);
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

  /** Decides when, if ever, the order is looked at again. */
  private follow(request: Request, outcome: Outcome | Error): void {
    const { due } = this;
    const { reply, id, trigger, keyEndedAt } = request;
    const now = this.context.clock.now();
    if (outcome instanceof Error) return reply ? reply(outcome) : due.addAt({ id, trigger, keyEndedAt }, now + SECOND);
    const losses = (request.losses ?? 0) + 1;
    if (outcome.kind === 'busy' && losses === 1) return due.addNow({ ...request, losses });
    if (outcome.kind === 'busy' && outcome.targets[0]) return due.addContended({ ...request, losses }, outcome.targets);
    if (reply) return reply(outcome);
    if (outcome.kind === 'busy') {
      // A row that outlasted a wait is stuck, and must not take the place of the hot ones.
      const delay = request.busy ? SECOND : Math.min(FIRST_RETRY_MS * 2 ** losses, SECOND);
      due.addAt({ id, trigger, keyEndedAt, losses }, now + delay);
    } else if ('until' in outcome) {
      due.addAt({ id, trigger, keyEndedAt: outcome.kind === 'keyLive' ? outcome.until : keyEndedAt }, outcome.until);
    }
  }

  private async dispatchReady(stop: AbortSignal): Promise<void> {
    const { due, pace } = this;
    const { clock } = this.context;
    const running = new Set<Promise<unknown>>();
    while (!stop.aborted) {
      await pace.allowed(stop);
      if (due.ready === 0 || stop.aborted) {
        // Never long, since the clock may be corrected meanwhile.
        await due.wakeups.ready.wait(Math.min(due.nextAt - clock.now(), SECOND), stop);
        continue;
      }
      const turns = due.ready > BURST ? this.worker?.burstTurns : undefined;
      if (turns) await turns.acquire();
      const size = due.nextAt < clock.now() + SECOND ? Math.min(pace.size, MOST_BEFORE_A_DEADLINE) : pace.size;
      const run: Promise<unknown> = this.send(due.take(size))
        .finally(() => turns?.release())
        .then(() => running.delete(run));
      running.add(run);
      if (due.ready < size) await Promise.all([sleep(BETWEEN_GROUPS_MS), settlesWithin(STALLED_MS, run)]);
      if (running.size >= GROUPS_AT_ONCE) await Promise.race(running);
    }
    await Promise.all(running);
  }

  /** One group at a time, so that rows which the shop never lets go cannot tie up every connection. */
  private async dispatchContended(stop: AbortSignal): Promise<void> {
    const { due, pace, waits } = this;
    while (!stop.aborted) {
      const { size } = pace;
      const group = due.takeContended(size);
      if (!group[0]?.busy) {
        await due.wakeups.contended.wait(SECOND, stop);
        continue;
      }
      waits.choose(group[0].busy);
      const result = await this.send(group, waits);
      // A backlog goes on at once. A stream gathers, and leaves the hot rows to the checkouts meanwhile.
      if (result?.ids.cancelled && group.length < size) await sleep(BETWEEN_WAITS_MS, stop);
      await pace.allowed(stop);
    }
  }

  /** Has the group run, and sees to its orders. `undefined` after an outage. */
  private async send(group: Request[], waits?: Waits): Promise<GroupResult | undefined> {
    const { due, pace } = this;
    const { config } = this.context;
    pace.spend(group.length);
    const result = await this.runAnywhere(group, waits).catch((error: Error) => error);
    for (const request of group) {
      due.release(request);
      const outcome = result instanceof Error ? result : result.outcomes.get(request.id);
      if (outcome) this.follow(request, outcome);
    }
    if (result instanceof Error) return sleep(SECOND / 2).then(() => undefined);

    const { cancelled = [], journalled = [] } = result.ids;
    pace.observe(cancelled.length, result.heldMs, result.metCheckout);
    // An order that goes to the journal comes back to be cancelled, and counts then, unless the shop's code cancels it.
    pace.spend((config.orders.cancel.kind === 'via' ? journalled : cancelled).length - group.length);
    return result;
  }

  /**
   * As a job, for whichever worker is free. It runs here if the queue fails it, or if more is needed than a job's result
   * tells: the outcome for a caller who waits, or the rows that an order keeps losing.
   */
  private async runAnywhere(group: Request[], waits?: Waits): Promise<GroupResult> {
    const here = group.some(({ reply, losses = 0 }) => reply || losses > 1);
    const result = here ? undefined : await this.worker?.queue.send(this.context, group);
    return result ?? runGroup(this.context, group, waits);
  }
}
