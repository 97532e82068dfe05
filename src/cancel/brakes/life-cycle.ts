/**
 * A brake pauses work while there is evidence that going on would do harm. Each check in this folder answers harm,
 * clear or unknown, and `settle` alone sets and ends brakes by those answers. One order that agrees with the mapping
 * shows that it is not wrong, so no check answers harm for a mere ratio.
 */
import { CANCEL_STEP, type Config, digest, outsideSteps, PAYMENT_STEP, type RestoreStep } from '../../config/config.ts';
import { type BrakeCause, type BrakeRow, readBrakes, saveBrake } from '../../db/journal/brakes.ts';
import type { Journal } from '../../db/journal/journal.ts';
import { type Message, stored } from '../../lib/words/text.ts';

/** `resume` accepts one harm. Another `subject` is a new harm, and sets the brake again. */
export type CheckAnswer = { kind: 'harm'; evidence: Message; subject?: unknown } | { kind: 'clear' | 'unknown' };

export type Brake = {
  cause: BrakeCause;
  steps: string[];
  /** The part of the configuration that the evidence speaks against. A change of it ends the brake. */
  restsOn: unknown;
  /** Whether a clear answer stands, like `resume`, until that part changes. */
  provenOnce?: boolean;
};

/** The basis of a brake that has ended. */
const ENDED = '';

export function brakesOf(config: Config): Record<'zone' | 'movingTime' | 'notAtomic' | 'copy', Brake> {
  const { table, time, rules, grace, timezone, timeUnit, cancel } = config.orders;
  const calling = [
    ...(config.payment.channels.length > 0 ? [PAYMENT_STEP] : []),
    ...(cancel.kind === 'via' ? [CANCEL_STEP] : []),
    ...outsideSteps(config).map(({ name }) => name),
  ];
  return {
    zone: { cause: 'born-overdue', steps: [CANCEL_STEP], restsOn: [table, time, rules, grace, timezone, timeUnit] },
    movingTime: { cause: 'moving-time', steps: [CANCEL_STEP], restsOn: [table, time] },
    notAtomic: { cause: 'not-atomic', steps: [CANCEL_STEP], restsOn: [cancel, config.sqlSteps] },
    copy: { cause: 'copy', steps: calling, restsOn: null },
  };
}

export function brakeOfRestore({ name, from, table, key }: RestoreStep): Brake {
  return { cause: 'missing-targets', steps: [name], restsOn: [from, table, key], provenOnce: true };
}

/** Returns whether the harm stands, which it does not if a person has accepted it. */
export async function settle(
  journal: Journal,
  brake: Brake,
  answer: CheckAnswer,
  known?: BrakeRow[],
): Promise<boolean> {
  if (answer.kind === 'unknown') return false;
  const { cause, steps } = brake;
  const rows = known ?? (await readBrakes(journal));
  const basis = answer.kind === 'harm' ? basisOf(brake, answer.subject) : brake.provenOnce ? basisOf(brake) : ENDED;
  const reason = answer.kind === 'harm' ? stored(answer.evidence) : undefined;
  for (const step of steps) {
    const row = rows.find((one) => one.cause === cause && one.step === step);
    const unchanged = reason ? row && isAbout(row, basis) : !row?.holds && (row ? row.basis : ENDED) === basis;
    if (!unchanged) await saveBrake(journal, { step, cause, basis, reason });
  }
  return answer.kind === 'harm' && !isAccepted(rows, brake, answer.subject);
}

/** Whether a person has resumed every step that this harm has paused. */
export function isAccepted(rows: BrakeRow[], brake: Brake, subject?: unknown): boolean {
  const lifted = rows.filter((row) => row.cause === brake.cause && !row.holds && isAbout(row, basisOf(brake, subject)));
  return lifted.length > 0 && brake.steps.every((step) => lifted.some((row) => row.step === step));
}

/** Whether the part of the configuration that it rests on has changed, or its step is gone. */
export function isOutdated({ step, cause, basis }: BrakeRow, config: Config): boolean {
  const restores = config.sqlSteps.flatMap((one) => (one.kind === 'restore' ? brakeOfRestore(one) : []));
  const brake = [...Object.values(brakesOf(config)), ...restores].find(
    (one) => one.cause === cause && one.steps.includes(step),
  );
  return !brake || (basis !== null && !basis.startsWith(digest(brake.restsOn)));
}

/** Returns the brakes that are left. */
export async function endOutdated(journal: Journal, config: Config): Promise<BrakeRow[]> {
  const rows = await readBrakes(journal);
  const outdated = rows.filter((row) => row.holds && isOutdated(row, config));
  for (const { step, cause } of outdated) await saveBrake(journal, { step, cause, basis: ENDED });
  return rows.filter((row) => !outdated.includes(row));
}

function basisOf({ restsOn }: Brake, subject: unknown = null): string {
  return `${digest(restsOn)} ${digest(subject)}`;
}

/** A brake that release 0.2 has set does not say which harm it is about. */
function isAbout(row: BrakeRow, basis: string): boolean {
  return (row.basis ?? basis) === basis;
}
