/** When orders would be cancelled: the timeouts against the scan's pace, and what is overdue already. */

import { checkCopy } from '../../cancel/brakes/copy.ts';
import { brakesOf, isOutdated } from '../../cancel/brakes/life-cycle.ts';
import { readBrakes } from '../../db/journal/brakes.ts';
import type { Orders } from '../../db/shop/orders.ts';
import { UnpaidOrders } from '../../db/shop/unpaid-orders.ts';
import { Cron } from '../../lib/time/cron.ts';
import { MINUTE, SECOND } from '../../lib/time/units.ts';
import { counted, formatDuration } from '../../lib/wording.ts';
import { say, textOf } from '../../lib/words/text.ts';
import { readAdoption } from '../adoption.ts';
import { failed, ok, type Subject, type Verdict, warning } from '../checks/check.ts';
import { iso, type JournalContext } from '../context.ts';

/** A deadline column does not tell how long a buyer gets, so the cron is held against a common time. */
const USUAL_TIMEOUT = 15 * MINUTE;

export async function checkTimeouts({ journal, config, orders }: Subject<'journal' | 'orders'>): Promise<Verdict> {
  const { scan, orders: mapping } = config;
  const timeouts = (await orders.deadlines.timeouts(journal.db)).filter((timeout) => timeout !== null);
  if (timeouts.length === 0) {
    const message = 'No order would ever be cancelled';
    return mapping.rules.every(({ after }) => after === 'never')
      ? failed(`${message}: orders.timeout is never.`, 'Set it to the time that a buyer has to pay, such as 30m.')
      : warning(`${message} just now: the setting is 0, NULL or missing.`, 'Check the SELECT of orders.timeout.');
  }
  const tick = new Cron(scan.cron).longestGap;
  const known = mapping.time.key === 'timeoutFrom';
  const shortest = known ? Math.min(...timeouts) : USUAL_TIMEOUT;
  const pace = `scan.cron waits up to ${formatDuration(tick)}`;
  const timeout = known ? `The shortest timeout is ${formatDuration(shortest)}` : 'Each order has its own deadline';
  if (shortest >= 2 * tick) return ok(`${timeout}, and ${pace}.`);
  const seconds = [30, 20, 15, 10, 5, 2].find((step) => 2 * step * SECOND <= shortest) ?? 1;
  return warning(
    `${timeout}, but ${pace}. An order that falls due before a scan has seen it can be late.`,
    `Set scan.cron to "*/${seconds} * * * * *".`,
  );
}

export async function checkBacklog(context: JournalContext & { orders: Orders }): Promise<Verdict> {
  const { adoptedAt, state } = await readAdoption(context);
  const unpaidOrders = new UnpaidOrders(context.journal.db, context.orders);
  const count = await unpaidOrders.count({ from: 0, to: adoptedAt - 1, timeouts: await unpaidOrders.timeouts() });
  if (count === 0) return ok('No unpaid order is left from before adoption.');
  return warning(
    `${counted(count, 'unpaid order')} fell due before ${iso(adoptedAt)}. ${state ? 'The worker leaves' : 'A first start now would leave'} such orders alone.`,
    'To cancel them: order-timeout backfill',
  );
}

/** Those that hold, and the one that a start here would set. Also fails if the mapping's name belongs to another table. */
export async function checkBrakes(context: JournalContext): Promise<Verdict[]> {
  const { config, journal } = context;
  const { state } = await readAdoption(context);
  if (!state) return [];
  const rows = await readBrakes(journal);
  const holding = rows.filter((row) => row.holds && !isOutdated(row, config));
  const verdicts = holding.map(({ step, reason }) =>
    failed(
      `The brake has paused ${step}. ${say(textOf(reason ?? ''))}`,
      'Put that right and restart. If you are sure that nothing is wrong, run `order-timeout resume`.',
    ),
  );
  const { answer } = await checkCopy(context, state);
  const { copy } = brakesOf(config);
  if (answer.kind !== 'harm' || !copy.steps[0] || rows.some((row) => row.cause === copy.cause && row.basis !== ''))
    return verdicts;
  const message = `A worker that starts here will pause ${copy.steps.join(', ')}. ${say(answer.evidence)}`;
  return [...verdicts, warning(message, 'On a copy, point those steps at test services before you resume.')];
}
