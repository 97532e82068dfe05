/** Each worker stores that it is alive, and its own problems, so that any worker can report on all. */
import type { Knex } from 'knex';
import { textLiteral } from '../../lib/sql/literals.ts';
import { NOW_MS } from '../../lib/time/clock.ts';
import { MINUTE, SECOND } from '../../lib/time/units.ts';
import { execute } from '../query.ts';
import { type Journal, now, rowsOf, table } from './journal.ts';
import type { Failing } from './totals.ts';

export type OutageReport = {
  /** `worker` stands for a bug of its own. */
  server: 'mysql' | 'redis' | 'worker';
  source: string;
  /** A stored text. */
  message: string;
  since: number;
  lastSeen: number;
};
export type WorkerReport = {
  host: string;
  pid: number;
  startedAt: number;
  version: string;
  /** The digest of its configuration. */
  mapping: string;
  steps: string[];
  outages: OutageReport[];
  /** Each is left out while there are none. */
  hanging?: Failing[];
  refusing?: Refusing[];
  locked?: Locked;
};
/** The first few rows, such as `skus 7`, whose locks have held up orders for seconds, and how many orders wait for a lock. */
export type Locked = { rows: string[]; count: number };
/** A robot that takes no alert. `robot` is its key in the configuration, such as `alerts[0].slack`. */
export type Refusing = { robot: string; reason: string };
export type SeenWorker = WorkerReport & { id: string; seenAt: number };

export const ALIVE_FOR = 10 * SECOND;
/** A worker that stops in good order removes its row. One that has not counts as lost for this long. */
export const MISSED_FOR = 5 * MINUTE;

export async function reportWorker(journal: Journal, id: string, report: WorkerReport): Promise<void> {
  await table(journal, 'workers')
    .insert({ name: journal.name, id, seen_at: now(journal), report: JSON.stringify(report) })
    .onConflict()
    .merge(['seen_at', 'report']);
}

/**
 * Says that the worker is alive for these mappings, in one statement. With `leaseMs` it also extends their leases,
 * which it must hold. Returns whether it could for all.
 */
export async function renewWorker(db: Knex, names: string[], id: string, leaseMs?: number): Promise<boolean> {
  const lease = leaseMs !== undefined;
  const matched = await execute(
    db,
    `UPDATE order_timeout_workers AS w ${lease ? 'JOIN order_timeout_mappings AS m ON m.name = w.name AND m.lease_holder = w.id' : ''}
     SET w.seen_at = ${NOW_MS}${lease ? `, m.lease_ends_at = ${NOW_MS} + ${leaseMs}` : ''}
     WHERE w.id = ${textLiteral(id)} AND w.name IN (${names.map(textLiteral).join()})`,
  );
  return matched === names.length * (lease ? 2 : 1);
}

export async function removeWorker(journal: Journal, id: string): Promise<void> {
  await rowsOf(journal, 'workers').where({ id }).delete();
}

export async function readWorkers(journal: Journal): Promise<{ live: SeenWorker[]; lost: SeenWorker[] }> {
  const rows: { id: string; seenAt: number; report: string; now: number }[] = await rowsOf(journal, 'workers')
    .where('seen_at', '>', now(journal, -MISSED_FOR))
    .select('id', 'report', { seenAt: 'seen_at', now: now(journal) });
  const [live, lost]: [SeenWorker[], SeenWorker[]] = [[], []];
  for (const { id, seenAt, report, now: at } of rows)
    (seenAt > at - ALIVE_FOR ? live : lost).push({ ...(JSON.parse(report) as WorkerReport), id, seenAt });
  return { live, lost };
}

export async function liveWorkers(journal: Journal): Promise<SeenWorker[]> {
  return (await readWorkers(journal)).live;
}
