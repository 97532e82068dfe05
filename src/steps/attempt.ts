import { CANCEL_STEP, PAYMENT_STEP, stepAt } from '../config/config.ts';
import type { PaymentState } from '../config/functions.ts';
import type { Exchange } from '../db/journal/attempts.ts';
import { changeClaimed, type EntryChange } from '../db/journal/claims.ts';
import type { Entry } from '../db/journal/entries.ts';
import { classifyThrown, Failure } from '../lib/failure.ts';
import type { Outgoing } from '../lib/http.ts';
import type { Note } from '../lib/words/en/notes.ts';
import { stored, type Text } from '../lib/words/text.ts';
import type { Runtime } from '../observe/runtime.ts';

export type Result =
  /** The step has finished. With `doNotShip`, the order has been refunded and still says paid. */
  | { kind: 'done'; doNotShip?: boolean }
  /** A channel has accepted a refund, and is to be asked about it again. Uses no attempt. */
  | { kind: 'pending'; ms: number }
  /** The order is cancelled, and the cancelling transaction has moved the entry on. */
  | { kind: 'committed' }
  /** There is nothing to cancel any more. */
  | { kind: 'settled'; why: Note }
  /** Not now, through nobody's fault. Uses no attempt. */
  | { kind: 'postponed'; until?: number }
  /** It was claimed ahead, and goes back untried. */
  | { kind: 'unstarted' }
  /** An outage, or a bug: no order's fault either. */
  | { kind: 'outage'; error: Error }
  /** The channel has not released the order. `failure` says why. */
  | { kind: 'unsettled'; payment: PaymentState | null; failure: Failure }
  /** The order's own state needs a person. The step is not at fault. */
  | { kind: 'held'; failure: Failure }
  | { kind: 'failed'; failure: Failure };

const MAX_ANSWER = 1000;
const MAX_REQUEST = 16_000;

/** One attempt at one entry. It keeps what was sent and answered, cleaned of secrets. */
export class Attempt {
  readonly exchanges: Exchange[] = [];
  /** The step that it has got to. */
  step: string;
  /** Whether the worker's stop cut it short. */
  interrupted = false;
  /** Whether a call was given up while the callee may still be at it. */
  cutOff = false;
  /** Follows `performance.now()`, to tell which of two attempts began first. */
  readonly began = performance.now();
  /** Runs once its step's success has been committed. */
  tidyUp?: () => Promise<unknown>;
  private startedAt: number;
  private stepBegan = this.began;
  private describe?: () => string;
  private abort?: (reason: Error) => void;

  constructor(
    readonly entry: Entry,
    private readonly runtime: Runtime,
  ) {
    this.step = stepAt(entry.waitsAt);
    this.startedAt = runtime.clock.now();
  }

  /** For how long the present call has gone unanswered, or 0. */
  get callingFor(): number {
    return this.abort ? this.elapsed : 0;
  }

  begin(step: string): void {
    this.step = step;
    this.startedAt = this.runtime.clock.now();
    this.stepBegan = performance.now();
    this.describe = undefined;
  }

  /** Ends at the time-out even if the callee does not. Throws a `Failure` or an `Outage`. */
  async call<Answer>(step: string, outgoing: Outgoing<Answer>): Promise<Answer> {
    if (this.interrupted) throw stopping();
    this.begin(step);
    this.describe = outgoing.describe;
    const timeUp = (): void => this.abort?.(timedOut(outgoing.timeout));
    let lastLook: NodeJS.Immediate | undefined;
    // After a busy moment timers run first, while the answer may be waiting to be read.
    const timer = setTimeout(() => (lastLook = setImmediate(timeUp)), outgoing.timeout);
    try {
      return await new Promise<Answer>((resolve, reject) => {
        const controller = new AbortController();
        outgoing.send(controller.signal).then(resolve, reject);
        this.abort = (reason) => {
          this.cutOff = true;
          reject(reason);
          controller.abort(reason);
        };
      });
    } catch (error) {
      throw classifyThrown(error);
    } finally {
      clearTimeout(timer);
      clearImmediate(lastLook);
      this.abort = undefined;
    }
  }

  /** Changes its entry at once. Returns `false` if the claim has passed to another worker. */
  async save(change: EntryChange): Promise<boolean> {
    const { journal, workerId } = this.runtime;
    return (await changeClaimed(journal, { workerId, step: this.entry.waitsAt }, [this.entry.id], change)) > 0;
  }

  interrupt(): void {
    this.interrupted = true;
    this.abort?.(stopping());
  }

  /** A string is a note's code, or is quoted as it is. */
  succeed(answer: Text): void {
    this.record(null, typeof answer === 'string' ? answer : stored(answer), null);
  }

  fail(failure: Failure): void {
    this.step = failure.step ?? this.step;
    const request = this.describe ? this.runtime.redact(this.describe()).slice(0, MAX_REQUEST) : null;
    this.record(failure.class, this.present(failure.text), request);
  }

  /** The text as the journal stores it, without secrets. */
  present(text: Text): string {
    return stored(text, (part) => this.clean(part));
  }

  /** Cut after redacting, or half a secret could be left at the end. */
  clean(text: string, length = MAX_ANSWER): string {
    return this.runtime.redact(text).slice(0, length);
  }

  /** How many attempts at this step came before this one. The cancel and its SQL steps run together, and count as one. */
  earlierAttempts(step: string): number {
    const { waitsAt, step: last, attempts } = this.entry;
    const together = stepAt(waitsAt) === CANCEL_STEP && last !== PAYMENT_STEP && step !== PAYMENT_STEP;
    return together || last === step ? attempts : 0;
  }

  /** Not by the database's clock, which may be reset during a call. */
  private get elapsed(): number {
    return Math.round(performance.now() - this.stepBegan);
  }

  private record(failureClass: Exchange['class'], answer: string, request: string | null): void {
    const { entry, step, startedAt } = this;
    const durationMs = this.elapsed;
    this.exchanges.push({ entryId: entry.id, step, startedAt, durationMs, class: failureClass, answer, request });
  }
}

const timedOut = (ms: number): Failure => new Failure('transient', { code: 'time-out', ms });
const stopping = (): Failure => new Failure('transient', { code: 'stopping' });
