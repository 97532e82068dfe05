/** Work that has been stopped, by an operator, a breaker or a brake. */
import {
  baseNameOf,
  CANCEL_STEP,
  type Config,
  cancelLane,
  cancellingSteps,
  commandFor,
  PAYMENT_STEP,
} from '../../config/config.ts';
import { EVERYTHING, holdsSomeOrders, type Pause } from '../../db/journal/pauses.ts';
import { sum } from '../../lib/lists.ts';
import { shellWord } from '../../lib/wording.ts';
import { textOf } from '../../lib/words/text.ts';
import type { Facts } from '../facts.ts';
import { type Definition, DOCTOR, type Found, STATUS } from './problem.ts';

export function ofPauses(facts: Facts, config: Config): Found {
  return facts.pauses.map((pause): Definition => {
    const { step, by, cause, reason } = pause;
    const everything = step === EVERYTHING;
    const resume = commandFor(config, everything ? 'resume' : `resume ${shellWord(step)}`, baseNameOf(config));
    return {
      key: `paused:${step}:${by}${cause && `:${cause}`}`,
      level: by === 'operator' ? 'warning' : 'critical',
      command: { operator: resume, breaker: STATUS, brake: DOCTOR }[by],
      trouble: {
        kind: 'paused',
        step,
        subject: channelAt(config, step, cause) ?? step,
        by,
        everything,
        stopsCancelling: stopsCancelling(pause, config),
        count: heldBy(pause, facts, config),
        quote: textOf(reason),
      },
    };
  });
}

/** The pauses that hold a step, its own first. The steps up to the cancellation stop together. */
export function pausesOn(step: string, pauses: Pause[], config: Config): Pause[] {
  const together = cancellingSteps(config).includes(step);
  return [
    ...pauses.filter((pause) => pause.step === step),
    ...pauses.filter(
      (pause) => pause.step !== step && (together ? stopsCancelling(pause, config) : pause.step === EVERYTHING),
    ),
  ];
}

/** A payment channel's breaker stops only that channel's orders. */
export function laneOf({ by, cause }: Pause): string | undefined {
  return by === 'breaker' && cause ? cause : undefined;
}

export function stopsCancelling(pause: Pause, config: Config): boolean {
  return [EVERYTHING, ...cancellingSteps(config)].includes(pause.step) && !laneOf(pause) && !holdsSomeOrders(pause);
}

/** How many orders wait for this pause to end. A backlog reaches the journal only in its turn. */
export function heldBy(pause: Pause, { state, waiting }: Facts, config: Config): number {
  if (!stopsCancelling(pause, config) && !holdsSomeOrders(pause))
    return sum(waiting.filter(({ lane }) => lane === (laneOf(pause) ?? pause.step)));
  return Math.max(sum(waiting.filter(({ step }) => step === CANCEL_STEP)), state?.overdue ?? 0);
}

/** The payment channel of a lane, as the file has it. A lone channel needs no name. */
export function channelAt({ payment: { channels } }: Config, step: string, lane: string): string | undefined {
  const channel = channels.find((_, index) => cancelLane(index) === lane);
  if (!channel || step !== PAYMENT_STEP || channels.length === 1) return undefined;
  return channel.when ? `${channel.path} (${channel.when})` : channel.path;
}
