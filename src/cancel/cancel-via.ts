/**
 * Has the shop's own code cancel an order. The follow-ups are owed only if this call did it: an order that the buyer
 * cancels has its stock given back by the shop.
 */
import { hash } from 'node:crypto';
import { Mutex } from 'async-mutex';
import { CANCEL_STEP, type Callee, cancellingSteps, type Mapping } from '../config/config.ts';
import type { PaymentState } from '../config/functions.ts';
import { beginCall, endCall } from '../db/journal/calls.ts';
import { QUESTIONS } from '../db/journal/dead-letters.ts';
import { recordOf, stepsOwed } from '../db/journal/entries.ts';
import type { Journal } from '../db/journal/journal.ts';
import { tableOf } from '../db/journal/mapping-state.ts';
import { pausesOver } from '../db/journal/pauses.ts';
import { Failure } from '../lib/failure.ts';
import { SECOND } from '../lib/time/units.ts';
import { Wakeup } from '../lib/time/wakeup.ts';
import type { Runtime } from '../observe/runtime.ts';
import type { Attempt, Result } from '../steps/attempt.ts';
import { callTo, eventOf } from '../steps/call.ts';
import { decide, MOVED } from './decide.ts';
import { checkKeys } from './key-check.ts';
import { readRecords, recordAfterWrites } from './record.ts';
import type { Shop } from './shop.ts';
import { obstacleIn, type Subject } from './subject.ts';

const NOT_CANCELLED = new Failure('transient', { code: 'still unpaid after the call' });
const WHOSE = new Failure('unknown', { code: QUESTIONS.whose });
/** The reasons of failures after which the call cannot have cancelled anything. */
const REFUSED = /^(HTTP 4\d\d|ECONNREFUSED|ENOTFOUND|EAI_AGAIN)$/;
/** How long the shop may go on working at a call, after its answer or the time-out. */
const SHOP_MAY_LAG = 6 * SECOND;
const BETWEEN_TRIES_MS = 50;

/** For how long after its start the shop may still be at a call. */
export function longestCallTo(callee: Callee): number {
  return (callee.kind === 'http' ? callee.endpoint : callee).timeout + SHOP_MAY_LAG;
}

export class CancelVia {
  private readonly turns: Journal;
  private readonly ended = new Wakeup();
  /** Of this worker's attempts, only the first in line asks for a turn. */
  private readonly asking = new Mutex();

  constructor(
    private readonly context: Runtime & Shop,
    private readonly via: Extract<Mapping['cancel'], { kind: 'via' }>,
  ) {
    this.turns = { db: context.journal.db, name: `:${hash('md5', tableOf(context.config))}` };
  }

  /** The result, if an earlier attempt's call may have settled the matter. */
  afterEarlierCall(attempt: Attempt, { order, entries }: Subject): Result | Promise<Result> | undefined {
    const { entry } = attempt;
    if (entry.intentAt === null) return undefined;
    // Once a later entry has asked the shop, the cancellation and its follow-ups are that one's.
    if (entries.some((other) => other.id > entry.id && (other.intentAt ?? other.cancelledAt) !== null)) return MOVED;
    if (!order?.cancelled) return undefined;
    // The shop has accepted the call and cancelled a moment later, or a person has said so by a replay.
    const own =
      entry.reason === WHOSE.reason ||
      (entry.reason === NOT_CANCELLED.reason && this.context.clock.now() - entry.intentAt < SHOP_MAY_LAG);
    return own ? this.cancelled(attempt) : this.cancelledByWhom(attempt);
  }

  async ask(attempt: Attempt, subject: Subject, payment: PaymentState | null): Promise<Result> {
    if (!(await this.asking.runExclusive(() => this.awaitTurn(attempt)))) return { kind: 'postponed' };
    try {
      return await this.call(attempt, subject, payment);
    } finally {
      // The shop may still be at a call that was cut off, so that turn is left to run out.
      if (!attempt.cutOff) await endCall(this.turns, attempt.entry.orderId).catch(() => {});
      this.ended.ring();
    }
  }

  private async awaitTurn(attempt: Attempt): Promise<boolean> {
    const { callee, concurrency } = this.via;
    while (!attempt.interrupted) {
      if (await beginCall(this.turns, attempt.entry.orderId, concurrency, longestCallTo(callee))) return true;
      await this.ended.wait(BETWEEN_TRIES_MS);
    }
    return false;
  }

  private async call(attempt: Attempt, subject: Subject, payment: PaymentState | null): Promise<Result> {
    const { context } = this;
    const { config, journal, clock, orders, http } = context;
    const { entry } = attempt;
    const ids = [entry.orderId];
    const reread = async (): Promise<Subject> => ({
      ...subject,
      order: await orders.readOne(journal.db, entry.orderId),
    });

    // Asking the channel and waiting for a turn took time, so everything is checked again.
    const paused = (await pausesOver(journal, cancellingSteps(config))).some(({ by }) => by !== 'breaker');
    const [keyLeft] = await checkKeys(context, ids);
    const before = await reread();
    const obstacle =
      this.afterEarlierCall(attempt, before) ?? obstacleIn(decide({ ...before, keyLeft, paused, own: entry }));
    if (obstacle) return obstacle;
    const records = await readRecords(journal.db, context, ids);
    entry.record = JSON.stringify(records.get(entry.orderId));
    // If the claim has passed to another worker, that one would take this call's cancellation for the buyer's.
    if (!(await attempt.save({ intentAt: clock.now(), payment, record: entry.record }))) return { kind: 'postponed' };
    const event = eventOf('order.expired', config.name, CANCEL_STEP, entry, subject);
    const error: unknown = await attempt.call(CANCEL_STEP, callTo(http, this.via.callee, event)).then(
      () => NOT_CANCELLED,
      (failure: unknown) => failure,
    );

    const refused = error instanceof Failure && (error.class === 'permanent' || REFUSED.test(error.reason));
    if (refused) await attempt.save({ intentAt: entry.intentAt });
    const after = await reread();
    if (after.order?.cancelled && error === NOT_CANCELLED) return this.cancelled(attempt);
    if (after.order?.cancelled && !refused) return this.cancelledByWhom(attempt);
    return (
      this.afterEarlierCall(attempt, after) ?? obstacleIn(decide({ ...after, own: entry })) ?? Promise.reject(error)
    );
  }

  /** Without a clear answer, it may have been the buyer. That only matters if there are follow-ups. */
  private async cancelledByWhom(attempt: Attempt): Promise<Result> {
    const owed = stepsOwed(attempt.entry, this.context.config);
    return owed.length === 0 ? this.cancelled(attempt) : { kind: 'held', failure: WHOSE };
  }

  private async cancelled(attempt: Attempt): Promise<Result> {
    const { context } = this;
    const { orderId, foundBy, deadlineAt } = attempt.entry;
    const record = recordOf(attempt.entry);
    const changed = await recordAfterWrites(context.journal.db, context, [orderId], new Map([[orderId, record]]));
    if (changed.size > 0) await attempt.save({ record: JSON.stringify(record) });
    attempt.succeed('cancelled by the shop');
    context.meter.cancelled(foundBy, deadlineAt);
    return { kind: 'done' };
  }
}
