/** What a brake rests on. When that part of the configuration changes, its evidence has ended. */
import { hash } from 'node:crypto';
import { CANCEL_STEP, type Config } from '../config/config.ts';
import type { Journal } from '../db/journal/journal.ts';
import { type BrakeCause, brake } from '../db/journal/pauses.ts';

export function basisOf({ orders, sqlSteps }: Config, cause: BrakeCause): string {
  const { table, time, rules, grace, timezone, timeUnit, cancel } = orders;
  const aboutTime = cause === 'key-gap' || cause === 'born-overdue';
  return hash(
    'sha256',
    JSON.stringify(aboutTime ? [table, time, rules, grace, timezone, timeUnit] : [cancel, sqlSteps]),
  );
}

export function brakeCancelling(
  { config, journal }: { config: Config; journal: Journal },
  cause: BrakeCause,
  reason: string,
): Promise<void> {
  return brake(journal, { step: CANCEL_STEP, cause, reason, basis: basisOf(config, cause) });
}
