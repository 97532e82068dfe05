/** What the scans have found: orders that are past their deadlines, and what keeps them. */
import { CANCEL_STEP, type Config, commandFor, PAYMENT_STEP } from '../../config/config.ts';
import { type Backlog, BEHIND, findingsOf, NAMED_ORDERS } from '../../db/journal/mapping-state.ts';
import { holdsSomeOrders } from '../../db/journal/pauses.ts';
import { groupBy, sum } from '../../lib/lists.ts';
import type { Queue } from '../../lib/words/en/problems.ts';
import type { Facts } from '../facts.ts';
import { channelAt, laneOf, stopsCancelling } from './pauses.ts';
import { type Definition, DOCTOR, explain, type Found, STATUS } from './problem.ts';

export function ofScan(facts: Facts, config: Config): Found {
  if (!facts.state) return [];
  const { now, longOverdue, oldestOverdueAt, beforeAdoption } = facts.state;
  const { backlog, ignored, doubts = [] } = findingsOf(facts.state);
  const queue = backlog && queueOf(backlog, now, facts, config);
  const oldest = now - (oldestOverdueAt ?? now);
  return [
    ...doubts.map(
      (trouble): Definition => ({
        key: `${trouble.kind}:${'step' in trouble ? trouble.step : 'mapping'}`,
        level: trouble.kind === 'unreadable-time' ? 'critical' : 'warning',
        command: DOCTOR,
        trouble,
      }),
    ),
    longOverdue > 0 && {
      key: 'overdue',
      level: 'critical',
      command: STATUS,
      trouble: { kind: 'overdue', count: longOverdue, oldest, after: config.overdueAlert, queue },
    },
    queue && {
      key: 'backlog',
      level: 'warning',
      command: STATUS,
      covered: longOverdue > 0 || now - backlog.oldestAt <= BEHIND,
      trouble: { kind: 'backlog', ...queue, oldest: now - backlog.oldestAt },
    },
    !!beforeAdoption && {
      key: 'before-adoption',
      level: 'notice',
      command: commandFor(config, 'backfill'),
      trouble: { kind: 'before-adoption', count: beforeAdoption },
    },
    ignored && {
      key: 'ignored',
      level: 'notice',
      command: explain(config, ignored.orderIds),
      trouble: { kind: 'ignored', ...ignored },
    },
  ];
}

/** What sets the pace of a backlog. `undefined` if it stands still for a cause that is a problem of its own. */
function queueOf({ count, endsAt }: Backlog, now: number, facts: Facts, config: Config): Queue | undefined {
  const { workers, pauses, outages, failing, waiting } = facts;
  const away = outages.some(({ server, source }) => server !== 'redis' && source === CANCEL_STEP);
  if (workers.length === 0 || away || pauses.some((pause) => stopsCancelling(pause, config) || holdsSomeOrders(pause)))
    return undefined;
  const pace = { count, endsIn: endsAt && endsAt - now };

  // The scan, the journal and the workers count at different moments, so a cause need only explain half the orders.
  const locks = workers.flatMap((worker) => worker.locked ?? []);
  if (locks.length > 0 && (endsAt === null || sum(locks) >= count / 2)) {
    const rows = [...new Set(locks.flatMap((lock) => lock.rows))].slice(0, NAMED_ORDERS);
    return { count, endsIn: null, cause: 'locked', rows };
  }
  const lanes = waiting.filter(({ step }) => step === CANCEL_STEP);
  const stuck = [...pauses.map(laneOf), ...failing.map(({ lane, answers }) => !answers && lane)];
  if (sum(lanes.filter(({ lane }) => stuck.includes(lane))) >= count / 2) return undefined;

  const { calls, ordersPerSecond } = config.limits;
  const [longest] = [...groupBy(lanes, ({ lane }) => lane).values()].toSorted((a, b) => sum(b) - sum(a));
  const callee = longest?.[0].forChannel
    ? (channelAt(config, PAYMENT_STEP, longest[0].lane) ?? 'payment.channels[0]')
    : config.orders.cancel.kind === 'via' && 'orders.cancelVia';
  if (callee && sum(lanes) >= count / 2) return { ...pace, cause: 'calls', callee, calls };
  return ordersPerSecond ? { ...pace, cause: 'limit', ordersPerSecond } : { ...pace, cause: 'database' };
}
