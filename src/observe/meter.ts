/** Counts what this worker does, for Prometheus and for the charts. A killed worker loses the last second of these. */
import { Counter, Histogram, Registry } from 'prom-client';
import { Counts } from '../db/journal/counts.ts';
import type { Trigger } from '../db/journal/entries.ts';
import type { Journal } from '../db/journal/journal.ts';
import type { FailureClass } from '../lib/failure.ts';
import type { Clock } from '../lib/time/clock.ts';
import { SECOND } from '../lib/time/units.ts';
import { bucketOf, LATENESS_BUCKETS } from './lateness.ts';

export class Meter {
  readonly registry = new Registry();
  private readonly cancellations = this.counter('cancelled_total', 'Orders cancelled, by what found them', 'trigger');
  private readonly attempts = this.counter('attempts_total', "Attempts: ok, or the failure's class", 'step', 'result');
  private readonly missing = this.counter('missing_targets_total', 'Targets of a restore that had no row', 'step');
  private readonly reminded = this.counter('reminders_total', 'Reminders: sent, dropped or paid', 'step', 'result');
  private readonly events = this.counter('events_total', 'Expired timeout keys heard, by Redis node', 'node');
  private readonly scanTime = this.counter('scan_seconds_total', "Time that scans spent reading the shop's orders");
  private readonly lateness = new Histogram({
    name: 'order_timeout_lateness_seconds',
    help: "From an order's deadline, or the end of its key if that is later, to its cancellation",
    buckets: LATENESS_BUCKETS.map((ms) => ms / SECOND),
    registers: [this.registry],
  });
  private readonly unwritten = new Counts();

  constructor(private readonly clock: Clock) {}

  cancelled(trigger: Trigger, dueAt: number): void {
    this.cancellations.inc({ trigger });
    // Such an order is years late, which says nothing about the worker.
    if (trigger === 'backfill') return;
    const lateness = Math.max(0, this.clock.now() - dueAt);
    this.lateness.observe(lateness / SECOND);
    this.unwritten.add('lateness', '', bucketOf(lateness));
  }

  succeeded(step: string, count = 1): void {
    this.attempts.inc({ step, result: 'ok' }, count);
  }

  failed(step: string, failureClass: FailureClass): void {
    this.attempts.inc({ step, result: failureClass });
  }

  missed(step: string): void {
    this.missing.inc({ step });
    this.unwritten.add('missing', step, '');
  }

  reminders(step: string, result: 'sent' | 'dropped' | 'paid', count: number): void {
    this.reminded.inc({ step, result }, count);
    if (count > 0) this.unwritten.add('reminders', step, result, count);
  }

  heard(node: string): void {
    this.events.inc({ node });
  }

  scanned(ms: number): void {
    this.scanTime.inc(ms / SECOND);
  }

  overdue(count: number): void {
    this.unwritten.add('overdue', '', '', count);
  }

  async write(journal: Journal): Promise<void> {
    await this.unwritten.write(journal, this.clock.now());
  }

  private counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `order_timeout_${name}`, help, labelNames, registers: [this.registry] });
  }
}
