/**
 * An alert stands for as long as its cause does. The lease holder compares the problems that MySQL shows with the
 * alerts that stand, raises the new ones and clears the gone ones. So a restart repeats none and loses none.
 */
import type { Config } from '../config/config.ts';
import { type Alert, addAlert, addMessages, removeAlert, standingAlerts } from '../journal/alerts.ts';
import { inTransaction, type Journal } from '../journal/journal.ts';
import { SECOND } from '../time/units.ts';
import { repeat } from '../time/wait.ts';
import { Courier, type CourierParts } from './courier.ts';
import { allClear } from './texts.ts';

export class Alerts {
  private readonly couriers: Courier[];

  constructor(private readonly parts: CourierParts & { config: Config }) {
    this.couriers = parts.config.alerts.map((robot) => new Courier(parts, robot));
  }

  async reconcile(problems: Alert[]): Promise<void> {
    const { journal } = this.parts;
    const standing = await standingAlerts(journal);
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
      this.couriers.map(({ id }) => id),
      alert,
    );
    this.log(alert);
  }

  notifyWithoutMysql(alert: Alert): void {
    for (const courier of this.couriers) courier.carry(alert);
    this.log(alert);
  }

  async deliver(stop: AbortSignal, leading: () => boolean): Promise<void> {
    await Promise.all(this.couriers.map((courier) => repeat(SECOND / 2, stop, () => courier.deliver(leading()))));
  }

  private log(alert: Alert): void {
    const level = ({ critical: 'error', warning: 'warn', resolved: 'info' } as const)[alert.level];
    this.parts.log[level]({ alert }, `alert: ${alert.title}`);
  }
}

function without(alerts: Alert[], others: Alert[]): Alert[] {
  return alerts.filter(({ key }) => !others.some((other) => other.key === key));
}
