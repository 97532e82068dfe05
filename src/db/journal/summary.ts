/** What each heartbeat reads, in one statement. It does not look for problems, but says whether there is more to read. */
import type { Knex } from 'knex';
import { textLiteral } from '../../lib/sql/literals.ts';
import { NOW_MS } from '../../lib/time/clock.ts';
import { select } from '../query.ts';
import { OPEN_STATES } from './late-payments.ts';
import { FINDING_COLUMNS } from './mapping-state.ts';
import { ALIVE_FOR, MISSED_FOR } from './workers.ts';

export type MappingSummary = {
  now: number;
  leaseHolder: string | null;
  leaseEndsAt: number;
  /** The ids of the workers that are alive. */
  workerIds: string[];
  /** The steps at which an entry is due. */
  due: string[];
  /** Whether there is an unfinished entry, a pause, an alert or a message for a robot. */
  pending: boolean;
  /** Changes with the other facts: what the scans have found, and what the workers report. */
  digest: string;
};

/** `undefined` for a mapping whose row is gone. `steps` are those that this worker can run. */
export async function readSummaries(
  db: Knex,
  asked: { name: string; steps: string[] }[],
): Promise<(MappingSummary | undefined)[]> {
  const rows = await select(
    db,
    asked.map(({ name, steps }) => summaryStatement(textLiteral(name), steps)).join(' UNION ALL '),
  );
  return asked.map(({ name, steps }) => {
    const row = rows.find((one) => one.name === name);
    return (
      row && {
        now: Number(row.now),
        leaseHolder: row.lease_holder as string | null,
        leaseEndsAt: Number(row.lease_ends_at),
        workerIds: typeof row.workerIds === 'string' ? row.workerIds.split(',') : [],
        due: steps.filter((_, index) => String(row.due)[index] === '1'),
        pending: Number(row.pending) === 1,
        digest: [row.state, row.reports, row.workerIds].join(),
      }
    );
  });
}

function summaryStatement(name: string, steps: string[]): string {
  const any = (table: string, where = 'TRUE'): string =>
    `EXISTS (SELECT 1 FROM order_timeout_${table} WHERE name = ${name} AND ${where})`;
  const entry = (where: string): string => any('journal FORCE INDEX (by_due)', where);
  const waiting = "state IN ('open', 'compensating')";
  const due = steps.map((step) => entry(`${waiting} AND lane = ${textLiteral(step)} AND due_at <= ${NOW_MS}`));
  const pending = [
    entry(`state IN (${OPEN_STATES.map(textLiteral).join()})`),
    any('pauses', 'paused_by IS NOT NULL'),
    any('alerts'),
    any('outbox'),
  ];
  const ofWorkers = (value: string, within: number): string =>
    `(SELECT ${value} FROM order_timeout_workers WHERE name = ${name} AND seen_at > ${NOW_MS} - ${within})`;
  return `SELECT name, ${NOW_MS} AS now, lease_holder, lease_ends_at, CONCAT(${due.join()}) AS due, ${pending.join(' OR ')} AS pending,
    ${ofWorkers('GROUP_CONCAT(id)', ALIVE_FOR)} AS workerIds, ${ofWorkers('BIT_XOR(CRC32(CONCAT(id, report)))', MISSED_FOR)} AS reports,
    CRC32(CONCAT_WS(',', ${FINDING_COLUMNS.join()})) AS state FROM order_timeout_mappings WHERE name = ${name}`;
}
