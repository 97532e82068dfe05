/** What a cancel job does with its group. The same runs without a job while Redis is away. */
import { CANCEL_STEP } from '../config/config.ts';
import type { Log } from '../log.ts';
import type { Meter } from '../metrics/meter.ts';
import type { Outages } from '../recovery/outages.ts';
import type { Clock } from '../time/clock.ts';
import { SECOND } from '../time/units.ts';
import type { Canceller } from './canceller.ts';
import type { Sighting } from './sighting.ts';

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
  const { canceller, putOff, clock, meter, outages, log } = parts;
  const result: JobResult = {};
  const cancelled: string[] = [];

  async function cancelOne(sighting: Sighting): Promise<void> {
    const { id, trigger, keyEndedAt = 0, tries = 0 } = sighting;
    const outcome = await canceller.cancel({ id, trigger });
    result[outcome.kind] = (result[outcome.kind] ?? 0) + 1;
    switch (outcome.kind) {
      case 'cancelled':
        cancelled.push(id);
        return meter.cancelled(trigger, Math.max(outcome.deadline, keyEndedAt));
      case 'deferred':
        return parts.onDeferred();
      case 'notDue':
        return putOff({ ...sighting, tries: 1 }, outcome.deadline);
      case 'busy':
        return putOff({ ...sighting, tries: tries + 1 }, clock.now() + Math.min(FIRST_RETRY_MS * 2 ** tries, SECOND));
      case 'failed':
        // It could not even be read or journalled, so there is no entry to carry the failure.
        log.error({ orderId: id, err: outcome.failure }, 'an order cannot be read; the next scan tries again');
        return;
      case 'settled':
        return;
    }
  }

  const failed = (await Promise.allSettled(sightings.map(cancelOne))).find((one) => one.status === 'rejected');
  if (cancelled.length > 0) {
    meter.succeeded(CANCEL_STEP, 1, cancelled.length);
    log.info({ count: cancelled.length, orderIds: cancelled.slice(0, MAX_LOGGED_IDS) }, 'orders cancelled');
    parts.onCancelled();
  }
  if (failed) {
    outages.report(CANCEL_STEP, failed.reason);
    throw failed.reason;
  }
  // Only a cancellation runs every statement, so only that proves an outage over.
  if (cancelled.length > 0) outages.clear(CANCEL_STEP);
  return result;
}

/** For when nothing else will try these orders again soon. */
export function retryAfterOutage({ putOff, clock }: JobParts, sightings: Sighting[]): void {
  for (const sighting of sightings) putOff({ ...sighting, tries: 1 }, clock.now() + AFTER_OUTAGE);
}
