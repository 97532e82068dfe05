/** What a cancel job does with its group. The same runs without a job while Redis is away. */
import { CANCEL_STEP } from '../config/config.ts';
import type { Outage } from '../failure.ts';
import type { Log } from '../log.ts';
import type { Meter } from '../metrics/meter.ts';
import type { Outages } from '../recovery/outages.ts';
import type { Clock } from '../time/clock.ts';
import { SECOND } from '../time/units.ts';
import type { Canceller } from './canceller.ts';
import type { Sighting } from './sighting.ts';
import type { Outcome } from './transaction.ts';

export type JobParts = {
  canceller: Canceller;
  clock: Clock;
  meter: Meter;
  outages: Outages;
  log: Log;
  /** Has the order looked at again at this time. */
  putOff: (sighting: Sighting, until: number) => void;
  onCancelled(): void;
  onDeferred(): void;
};

/** How many orders had each outcome. Bull Board shows it as the job's result. */
export type JobResult = Record<string, number>;

const FIRST_RETRY_MS = 25;
const AFTER_OUTAGE = 3 * SECOND;
const MAX_LOGGED_IDS = 20;

/** Throws in an outage, after those orders that could be cancelled have been. */
export async function cancelGroup(parts: JobParts, sightings: Sighting[]): Promise<JobResult> {
  const { canceller, meter, outages, log } = parts;
  const result: JobResult = {};
  const cancelled: string[] = [];
  let outage: Outage | undefined;

  await canceller.cancelAll(sightings, (sighting, outcome) => {
    result[outcome.kind] = (result[outcome.kind] ?? 0) + 1;
    if (outcome.kind === 'cancelled') cancelled.push(sighting.id);
    if (outcome.kind === 'outage') outage = outcome.outage;
    actOn(parts, sighting, outcome);
  });

  if (cancelled.length > 0) {
    meter.succeeded(CANCEL_STEP, 1, cancelled.length);
    log.info({ count: cancelled.length, orderIds: cancelled.slice(0, MAX_LOGGED_IDS) }, 'orders cancelled');
    parts.onCancelled();
  }
  if (outage) {
    outages.report(CANCEL_STEP, outage);
    throw outage;
  }
  // Only a cancellation runs every statement, so only that proves an outage over.
  if (cancelled.length > 0) outages.clear(CANCEL_STEP);
  return result;
}

function actOn(parts: JobParts, sighting: Sighting, outcome: Outcome): void {
  const { id, trigger, keyEndedAt = 0, tries = 0 } = sighting;
  switch (outcome.kind) {
    case 'cancelled':
      return parts.meter.cancelled(trigger, Math.max(outcome.deadline, keyEndedAt));
    case 'deferred':
      return parts.onDeferred();
    case 'notDue':
      return parts.putOff({ ...sighting, tries: 1 }, outcome.deadline);
    case 'busy': {
      const delay = Math.min(FIRST_RETRY_MS * 2 ** tries, SECOND);
      return parts.putOff({ ...sighting, tries: tries + 1 }, parts.clock.now() + delay);
    }
    case 'failed':
      // It could not even be read or journalled, so there is no entry to carry the failure.
      return parts.log.error(
        { orderId: id, err: outcome.failure },
        'an order cannot be read; the next scan tries again',
      );
    case 'settled':
    case 'outage':
      return;
  }
}

/** For when nothing else will try these orders again soon. */
export function retryAfterOutage({ putOff, clock }: JobParts, sightings: Sighting[]): void {
  for (const sighting of sightings) putOff({ ...sighting, tries: 1 }, clock.now() + AFTER_OUTAGE);
}
