/** Steps that fail, fall behind or have given up, and late payments. */
import { baseNameOf, CANCEL_STEP, type Config, commandFor } from '../../config/config.ts';
import { PAID_SINCE_REASON, QUESTIONS } from '../../db/journal/dead-letters.ts';
import type { LatePayments } from '../../db/journal/late-payments.ts';
import { groupBy, sum } from '../../lib/lists.ts';
import { shellWord } from '../../lib/wording.ts';
import type { Remedy } from '../../lib/words/en/problems.ts';
import type { Facts } from '../facts.ts';
import { channelAt, laneOf, pausesOn } from './pauses.ts';
import { type Definition, explain, type Found, STATUS } from './problem.ts';

const REMEDIES = new Map<string | null, Remedy>([
  [PAID_SINCE_REASON, 'resolve'],
  [QUESTIONS.whose, 'answer'],
  [QUESTIONS.lateOrReopened, 'answer'],
  ['paid at the channel', 'settle'],
  ['paid at a channel that is gone', 'settle'],
]);

/** What ends the dead letters that have this reason. */
export function remedyFor(reason: string | null): Remedy {
  return REMEDIES.get(reason) ?? 'replay';
}

/** Not if a channel has the money: that letter stays after staff have closed the order, so its state is unknown. */
export function stillUnpaid({ cancelled, reason }: { cancelled: boolean; reason: string | null }): boolean {
  return !cancelled && remedyFor(reason) !== 'settle';
}

export function ofLetters({ causes, latePayments, refunded }: Facts, config: Config): Found {
  const list = (step: string): string => commandFor(config, `dead-letters list --step ${shellWord(step)}`);
  return [
    latePayments.count > 0 && latePayment(config, latePayments),
    refunded.count > 0 && {
      key: 'refunded',
      level: 'critical',
      command: explain(config, refunded.orderIds),
      trouble: { kind: 'refunded', ...refunded },
    },
    ...causes.map((cause): Definition => {
      const { step, reason, class: failureClass, count } = cause;
      const [unpaid, remedy] = [stillUnpaid(cause), remedyFor(reason)];
      return {
        key: `dead-letters:${step}:${failureClass}:${reason}`,
        level: failureClass === 'unknown' ? 'warning' : 'critical',
        command: list(step),
        trouble: { kind: 'dead-letters', step, reason, class: failureClass, count, unpaid, remedy },
      };
    }),
    ...[...groupBy(causes, ({ step }) => step)].map(
      ([step, own]): Definition | false =>
        sum(own) >= config.deadLetters.alertAt && {
          key: `many-letters:${step}`,
          level: 'critical',
          command: list(step),
          trouble: { kind: 'many-letters', step, count: sum(own) },
        },
    ),
  ];
}

export function latePayment(config: Config, { count, orderIds, ...late }: LatePayments): Definition {
  const steps = config.onLatePayment.map(({ name }) => name);
  const stuck = late.stuck && steps.length > 0;
  const next = late.unsure ? 'decide' : stuck ? 'approve' : steps.length > 0 ? 'wait' : 'resolve';
  return {
    key: 'late-payment',
    level: 'critical',
    command: explain(config, orderIds),
    trouble: { kind: 'late-payments', count, orderIds, steps, stuck, next },
  };
}

export function ofFailures({ failing, pauses }: Facts, config: Config): Found {
  return failing.map(({ step, lane, reason, count, orderIds, recovered }): Definition => {
    const channel = channelAt(config, step, lane);
    const retry = commandFor(config, `retry ${shellWord(step)}`, baseNameOf(config));
    return {
      // One key for both, or a few orders that always fail would raise an alert at each retry.
      key: `compensation:${step}${channel ? `:${lane}` : ''}`,
      level: 'warning',
      command: recovered ? retry : explain(config, orderIds),
      covered: pausesOn(step, pauses, config).some((pause) => (laneOf(pause) ?? lane) === lane),
      trouble: {
        kind: recovered ? 'recovered' : 'failing',
        step,
        subject: channel ?? step,
        reason,
        count,
        orderIds,
        retry,
      },
    };
  });
}

/** A step is behind only if more orders wait than it can call at once. `overdue.ts` covers cancelling itself. */
export function ofSlowSteps({ state, pauses, waiting }: Facts, config: Config): Found {
  return [...groupBy(waiting, ({ step }) => step)].map(([step, own]) => {
    const [count, oldest] = [sum(own), (state?.now ?? 0) - Math.min(...own.map(({ firstDueAt }) => firstDueAt))];
    if (step === CANCEL_STEP || count <= config.limits.calls || oldest <= config.overdueAlert) return false;
    return {
      key: `behind:${step}`,
      level: 'warning',
      command: STATUS,
      covered: pausesOn(step, pauses, config).length > 0,
      trouble: { kind: 'step-behind', step, count, oldest },
    };
  });
}
