/** What a start with this file would do, given what the workers so far have stored. */

import { checkCopy } from '../../cancel/brakes/copy.ts';
import { brakesOf, isOutdated } from '../../cancel/brakes/life-cycle.ts';
import { countUnreported } from '../../cancel/late-payments.ts';
import { watchTermsOf } from '../../cancel/watch-terms.ts';
import { commandFor, digestOf, stepNames } from '../../config/config.ts';
import { readBrakes } from '../../db/journal/brakes.ts';
import { letterCauses } from '../../db/journal/dead-letters.ts';
import { readWatchTerms } from '../../db/journal/late-payments.ts';
import type { MappingState } from '../../db/journal/mapping-state.ts';
import { waitingWork } from '../../db/journal/totals.ts';
import { liveWorkers } from '../../db/journal/workers.ts';
import { groupBy, sum } from '../../lib/lists.ts';
import { SECOND } from '../../lib/time/units.ts';
import { counted } from '../../lib/wording.ts';
import { say, textOf } from '../../lib/words/text.ts';
import { type Adoption, countDue, unlessUnreadable } from '../adoption.ts';
import { type Context, failed, ok, type Result, warning } from '../checks/check.ts';
import { iso, type JournalContext } from '../context.ts';

export async function checkBacklog(context: Context, { adoptedAt, state }: Adoption): Promise<Result> {
  const count = await countDue(context, 0, adoptedAt);
  if (count === 0) return ok('No unpaid order is too old for the worker to cancel.');
  return warning(
    `${counted(count, 'unpaid order')} fell due before ${iso(adoptedAt)}. ${state ? 'The worker leaves' : 'A first start now would leave'} such orders alone.`,
    `To cancel them: ${commandFor(context.config, 'backfill')}`,
  );
}

/** The brakes that are on, and the one that a start here would set. */
export async function checkBrakes(context: JournalContext, state: MappingState): Promise<Result[]> {
  const { config, journal } = context;
  const rows = await readBrakes(journal);
  const holding = rows.filter((row) => row.holds && !isOutdated(row, config));
  const results = holding.map(({ step, reason }) =>
    failed(
      `The brake has paused ${step}. ${say(textOf(reason ?? ''))}`,
      'Put that right and restart. If you are sure that nothing is wrong, run `order-timeout resume`.',
    ),
  );
  const { answer } = await checkCopy(context, state);
  const { copy } = brakesOf(config);
  if (answer.kind !== 'harm' || !copy.steps[0] || rows.some((row) => row.cause === copy.cause && row.basis !== ''))
    return results;
  const message = `A worker that starts here will pause ${copy.steps.join(', ')}. ${say(answer.evidence)}`;
  return [...results, warning(message, 'On a copy, point those steps at test services before you resume.')];
}

export async function checkChange(context: Context, { now, adoptedAt, state }: Adoption): Promise<Result[]> {
  const { config, journal } = context;
  const workers = state ? await liveWorkers(journal) : [];
  if (workers.length > 0 && workers.every(({ mapping }) => mapping === digestOf(config)))
    return [ok('The running workers have this mapping.')];

  const due = await countDue(context, adoptedAt, now - SECOND);
  if (!state) return [ok(`A first start would find ${counted(due, 'order')} due.`)];

  const more = due - state.overdue;
  const against = workers.length > 0 ? 'the running mapping' : "the worker's last scan";
  const results: Result[] = [];
  if (more > 0) {
    const message = `With this file, ${counted(more, 'more order')} would be due at once than by ${against}.`;
    results.push(warning(message, 'Check the timeout, its unit and the zone. `order-timeout preview` lists them.'));
  }
  const kept = stepNames(config);
  const letters = (await letterCauses(journal)).filter(({ cancelled }) => cancelled);
  const lost = [...(await waitingWork(journal)), ...letters].filter(({ step }) => !kept.includes(step));
  for (const [step, own] of groupBy(lost, (one) => one.step)) {
    const message = `This file has no step ${step}, and it has ${counted(sum(own), 'order')} waiting there.`;
    const fix = 'Keep the step until `order-timeout status` shows none, or they end as dead letters.';
    results.push(warning(message, fix));
  }
  return results.length > 0
    ? results
    : [ok(`No more orders would be due than by ${against}, and no waiting work loses its step.`)];
}

/** Which refunds would wait for a person. */
export async function checkLatePayments(context: Context, { now, state }: Adoption): Promise<Result[]> {
  const { config, journal } = context;
  if (!config.orders.paid) return [];
  const results: Result[] = [];
  if (config.onLatePayment.length > 0) {
    results.push(
      config.orders.reopens
        ? ok('onLatePayment runs by itself, since orders.reopens is set.')
        : warning(
            'onLatePayment runs by itself only for an order that still reads as cancelled. If the payment callback overwrites the status, each refund waits for `late-payments approve`.',
            'If the shop never reopens or honours a cancelled order, set orders.reopens: never. If it always gives it a new time, and nothing else does, set with-new-time.',
          ),
    );
  }

  const terms = watchTermsOf(config, await readWatchTerms(journal).catch(unlessUnreadable), now);
  const count = state && terms.changed ? await countUnreported(context, terms, state.watchedAt ?? now) : 0;
  if (count === 0) return results;
  const message = `With this file, ${counted(count, 'cancelled order')} would be reported as paid late, and wait for a person.`;
  const fix = 'Check orders.paid, orders.reopens and the time. If they are right, look at each after the start.';
  return [...results, warning(message, fix)];
}
