/**
 * An alert stands for as long as its cause does. The lease holder compares the problems that MySQL shows with the
 * alerts that stand, raises the new ones and clears the gone ones. So a restart repeats none and loses none.
 */

import type { Robot } from '../../config/config.ts';
import { type Alert, addAlert, addMessages, removeAlert } from '../../db/journal/alerts.ts';
import { inTransaction, type Journal } from '../../db/journal/journal.ts';
import type { Refusing } from '../../db/journal/workers.ts';
import { SECOND } from '../../lib/time/units.ts';
import { repeat } from '../../lib/time/wait.ts';
import { allClear } from '../problems/problem.ts';
import type { Runtime } from '../runtime.ts';
import { nameRobot, Sender } from './sender.ts';

export class Alerts {
  /** Whether this worker holds the lease, and its heartbeat has seen a sign that there is anything to do here. */
  troubled = false;
  /** When the last outage of MySQL ended, by `performance.now()`. */
  mysqlBackAt = Number.NEGATIVE_INFINITY;
  private readonly senders: Sender[];

  constructor(
    private readonly runtime: Runtime,
    spacingOf: (robot: Robot) => { nextAt: number },
  ) {
    this.senders = runtime.config.alerts.map((robot) => new Sender(runtime, robot, spacingOf(robot)));
  }

  get refusing(): Refusing[] {
    return this.senders.flatMap(({ refusal }, index) =>
      refusal ? { robot: nameRobot(this.runtime.config, index), reason: refusal } : [],
    );
  }

  /** Read `standing` before the problems, or an alert that is raised in between would be cleared at once. */
  async reconcile(standing: Alert[], problems: Alert[]): Promise<void> {
    const { journal } = this.runtime;
    for (const alert of without(problems, standing)) {
      await inTransaction(journal, async (trx) => (await addAlert(trx, alert)) && this.notify(trx, alert));
    }
    for (const alert of without(standing, problems)) {
      await inTransaction(
        journal,
        async (trx) => (await removeAlert(trx, alert.key)) && this.notify(trx, allClear(alert)),
      );
    }
  }

  /** Logs it, and stores a message for each robot. Pass the transaction that records its cause. */
  async notify(journal: Journal, alert: Alert): Promise<void> {
    await addMessages(
      journal,
      this.senders.map(({ id }) => id),
      alert,
    );
    this.log(alert);
  }

  notifyWithoutMysql(alert: Alert): void {
    for (const sender of this.senders) sender.keep(alert);
    this.log(alert);
  }

  async deliver(stop: AbortSignal): Promise<void> {
    await Promise.all(this.senders.map((sender) => repeat(SECOND / 2, stop, () => sender.deliver(this.troubled))));
  }

  private log(alert: Alert): void {
    const level = ({ critical: 'error', warning: 'warn', notice: 'info', resolved: 'info' } as const)[alert.level];
    this.runtime.log[level]({ alert: { ...alert, trouble: undefined } }, `alert: ${alert.title}`);
  }
}

function without(alerts: Alert[], others: Alert[]): Alert[] {
  return alerts.filter(({ key }) => !others.some((other) => other.key === key));
}
