/** The alerts that stand, and the messages that robots have yet to be sent. */
import { HOUR } from '../../lib/time/units.ts';
import type { Trouble } from '../../lib/words/text.ts';
import { type Journal, now, rowsOf, table } from './journal.ts';

export type Alert = {
  /** The same for the same cause. */
  key: string;
  /** A `notice` is shown, and never sent. */
  level: 'critical' | 'warning' | 'notice' | 'resolved';
  /** What happened, in one line. */
  title: string;
  detail: string;
  /** How many orders it concerns, where that is known. */
  orders: number | null;
  /** The command to run next. */
  command: string;
  /** Releases 0.1 and 0.2 stored none of these. */
  advice?: string;
  trouble?: Trouble;
  /** The shards that have it, for a file with `shards`. */
  shards?: string[];
};
export type OutboxMessage = { id: number | string; at: number; alert: Alert };

/** After this, a message that its robot would not take lets newer ones go first. */
const STALE_AFTER = HOUR;

export async function standingAlerts(journal: Journal): Promise<Alert[]> {
  const alerts: string[] = await rowsOf(journal, 'alerts').pluck('alert');
  return alerts.map((alert) => JSON.parse(alert) as Alert);
}

/** Returns whether it is new. Of several workers, one gets `true`. */
export async function addAlert(journal: Journal, alert: Alert): Promise<boolean> {
  const [result]: { affectedRows: number }[] = await journal.db.raw(
    'INSERT IGNORE INTO order_timeout_alerts (name, alert_key, raised_at, alert) VALUES (?, ?, ?, ?)',
    [journal.name, alert.key, now(journal), JSON.stringify(alert)],
  );
  return result?.affectedRows === 1;
}

export async function removeAlert(journal: Journal, key: string): Promise<boolean> {
  return (await rowsOf(journal, 'alerts').where({ alert_key: key }).delete()) > 0;
}

export async function addMessages(journal: Journal, robots: string[], alert: Alert): Promise<void> {
  if (robots.length === 0) return;
  const message = { name: journal.name, created_at: now(journal), alert: JSON.stringify(alert) };
  await table(journal, 'outbox').insert(robots.map((robot) => ({ ...message, robot })));
}

export async function messagesFor(journal: Journal, robot: string): Promise<OutboxMessage[]> {
  const rows: { id: number; at: number; alert: string; stale: number }[] = await rowsOf(journal, 'outbox')
    .where({ robot })
    .orderBy(['stale', 'id'])
    .limit(20)
    .select('id', 'alert', { at: 'created_at', stale: journal.db.raw('created_at < ?', [now(journal, -STALE_AFTER)]) });
  return rows
    .filter(({ stale }) => stale === rows[0]?.stale)
    .map(({ id, at, alert }) => ({ id, at, alert: JSON.parse(alert) as Alert }));
}

export async function removeMessages(journal: Journal, messages: OutboxMessage[]): Promise<void> {
  const ids = messages.map(({ id }) => id);
  await table(journal, 'outbox').whereIn('id', ids).delete();
}
