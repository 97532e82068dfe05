/** One mapping's alerts on their way to the log and the robots. `review.ts` decides which stand. */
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
  /** Whether this worker holds the lease, and its heartbeat has seen that a message may be stored. */
  sendsStored = false;
  private readonly senders: Sender[];

  constructor(
    readonly runtime: Runtime,
    spacingOf: (robot: Robot) => { nextAt: number },
  ) {
    this.senders = runtime.config.alerts.map((robot) => new Sender(runtime, robot, spacingOf(robot)));
  }

  get refusing(): Refusing[] {
    return this.senders.flatMap(({ refusal }, index) =>
      refusal ? { robot: nameRobot(this.runtime.config, index), reason: refusal } : [],
    );
  }

  /** Of several workers that raise or clear the same alert, one tells of it. */
  async raise(alert: Alert): Promise<void> {
    await inTransaction(this.runtime.journal, async (trx) => (await addAlert(trx, alert)) && this.notify(trx, alert));
  }

  async clear(alert: Alert, { tell }: { tell: boolean }): Promise<void> {
    await inTransaction(
      this.runtime.journal,
      async (trx) => (await removeAlert(trx, alert.key)) && tell && this.notify(trx, allClear(alert)),
    );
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
    await Promise.all(this.senders.map((sender) => repeat(SECOND / 2, stop, () => sender.deliver(this.sendsStored))));
  }

  private log(alert: Alert): void {
    const level = ({ critical: 'error', warning: 'warn', notice: 'info', resolved: 'info' } as const)[alert.level];
    this.runtime.log[level]({ alert: { ...alert, trouble: undefined } }, `alert: ${alert.title}`);
  }
}
