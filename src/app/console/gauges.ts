/** This worker's health, and the state of all workers from their own tables. */
import { Gauge, Registry } from 'prom-client';
import { type Config, stepNames } from '../../config/config.ts';
import { findingsOf } from '../../db/journal/mapping-state.ts';
import type { Waiting } from '../../db/journal/totals.ts';
import { SECOND } from '../../lib/time/units.ts';
import type { Facts } from '../../observe/facts.ts';
import type { Health } from '../../observe/health.ts';
import { pausesOn } from '../../observe/problems/pauses.ts';
import { verdictOn } from '../../observe/problems.ts';

type Sample = [labels: Record<string, string>, value: number];

/** Without `readings` the shared gauges are left out, since a stale or a zero value would say that all is well. */
export function gauges(config: Config, health: Health | undefined, readings: Facts | undefined): Registry {
  const registry = new Registry();
  const all = [
    gauge(
      'can_cancel',
      'Whether this worker can cancel orders',
      Number(health !== undefined && health.status !== 'failing'),
    ),
    gauge('journal_readable', 'Whether this scrape could read the shared gauges', Number(readings !== undefined)),
    ...(readings ? [...ofScans(readings), ...ofSteps(config, readings), ...ofWorkers(config, readings)] : []),
  ];
  for (const one of all) registry.registerMetric(one);
  return registry;
}

function ofScans({ state }: Facts): Gauge[] {
  if (!state) return [];
  const { now, overdue, longOverdue, oldestOverdueAt, beforeAdoption, scannedAt } = state;
  return [
    gauge('overdue_orders', 'Unpaid orders past their deadline at the last scan', overdue),
    gauge('long_overdue_orders', 'Those overdue by more than overdueAlert', longOverdue),
    gauge('oldest_overdue_seconds', 'How overdue the oldest of them is', (now - (oldestOverdueAt ?? now)) / SECOND),
    gauge('before_adoption_orders', 'Overdue orders that are left to backfill', beforeAdoption ?? 0),
    gauge('ignored_orders', 'Unpaid orders whose dead letters were ignored', findingsOf(state).ignored?.count ?? 0),
    gauge('last_scan_timestamp_seconds', 'The time of the last scan, or 0', (scannedAt ?? 0) / SECOND),
  ];
}

function ofSteps(config: Config, { waiting, failing, causes, pauses, latePayments, refunded }: Facts): Gauge[] {
  const steps = stepNames(config);
  // Each step starts at zero, so that its series exists before anything goes wrong.
  const none = steps.map((step): Sample => [{ step }, 0]);
  const byStep = (rows: Pick<Waiting, 'step' | 'count'>[]): Sample[] => [
    ...none,
    ...rows.map((row): Sample => [{ step: row.step }, row.count]),
  ];
  const paused = steps.flatMap((step): Sample[] => {
    const over = pausesOn(step, pauses, config);
    return ['operator', 'breaker', 'brake'].map((by) => [{ step, by }, Number(over.some((pause) => pause.by === by))]);
  });
  const stillFailing = failing.filter(({ recovered }) => !recovered);
  return [
    gauge('waiting_orders', 'Orders that wait at a step', byStep(waiting)),
    gauge(
      'compensating_orders',
      'Those on the slow retries',
      byStep(waiting.filter(({ state }) => state === 'compensating')),
    ),
    gauge('dead_letters', 'Dead letters', byStep(causes)),
    gauge(
      'failing_orders',
      'Orders whose step has been failing or hanging for more than a moment',
      byStep(stillFailing),
    ),
    gauge(
      'late_payments',
      'Late payments that neither a step nor a person has dealt with',
      latePayments.count + refunded.count,
    ),
    gauge('paused', 'Whether a step is paused, by an operator, its breaker or a brake', paused),
  ];
}

function ofWorkers(config: Config, readings: Facts): Gauge[] {
  const { outages } = readings;
  const { problems } = verdictOn(readings, config);
  return [
    gauge('workers', 'Workers that are running', readings.workers.length),
    gauge(
      'outage',
      'Whether any worker reports an outage of a server',
      ['mysql', 'redis'].map((server) => [{ server }, Number(outages.some((outage) => outage.server === server))]),
    ),
    gauge(
      'problems',
      'The problems that `order-timeout status` lists',
      ['critical', 'warning'].map((level) => [{ level }, problems.filter((problem) => problem.level === level).length]),
    ),
  ];
}

/** Samples with the same labels add up. */
function gauge(name: string, help: string, value: number | Sample[]): Gauge {
  const samples: Sample[] = typeof value === 'number' ? [[{}, value]] : value;
  const labelNames = Object.keys(samples[0]?.[0] ?? {});
  const result = new Gauge({ name: `order_timeout_${name}`, help, labelNames, registers: [] });
  for (const [labels, amount] of samples) result.inc(labels, amount);
  return result;
}
