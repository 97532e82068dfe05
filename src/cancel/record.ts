/** What the journal keeps of a cancellation. Some shops zero an order's totals or delete its lines as they cancel. */
import { isDeepStrictEqual } from 'node:util';
import type { Knex } from 'knex';
import type { Config, FollowUp } from '../config/config.ts';
import type { CancellationRecord } from '../db/journal/entries.ts';
import { isTooLarge, jsonRow, type Row, readSparing } from '../db/query.ts';
import { type Locks, showKey } from '../db/shop/targets.ts';
import { asStep, classifySql, isTemporary, Outage } from '../lib/failure.ts';
import { formatAmount } from '../steps/amounts.ts';
import type { TargetAmount } from '../steps/restore.ts';
import type { Shop } from './shop.ts';
import type { Needs } from './writes.ts';

export type Missing = { step: string; table: string; key: string };

type RecordContext = Shop & { config: Config };
type Records = Map<string, CancellationRecord>;

/** By order, as things are before `cancel`. */
export async function readRecords(db: Knex, context: RecordContext, ids: string[]): Promise<Records> {
  const { config, orders } = context;
  const fields = await orders.fields(db, ids);
  const steps = config.followUps.length > 0 ? config.followUps.map(({ name }) => name) : undefined;
  const ran = config.sqlSteps.map(({ name }) => name);
  const records: Records = new Map(ids.map((id) => [id, { fields: fields.get(id), ran, steps }]));
  // What a late payment does to Redis is not the cancellation's to record.
  for (const step of [...config.followUps, ...config.onLatePayment.filter(({ kind }) => kind !== 'redis')]) {
    for (const [id, rows] of await rowsOf(db, context, step, ids)) keep(records.get(id), step, rows);
  }
  return records;
}

/**
 * A `redis` step gives back the rows that its query finds once the order is cancelled. Where it finds none, as when a
 * step has deleted the lines, those from before stay. Returns the orders whose records have changed.
 */
export async function recordAfterWrites(
  db: Knex,
  context: RecordContext,
  ids: string[],
  records: Records,
): Promise<Set<string>> {
  const { orders, followUps } = context.config;
  const changed = new Set<string>();
  for (const step of followUps) {
    if (step.kind !== 'redis' || orders.cancel.kind === 'statement') continue;
    const after = new Map(await rowsOf(db, context, step, ids));
    for (const id of ids) {
      const [record, rows] = [records.get(id), after.get(id)];
      const before = record?.items?.[step.name];
      // The query fails now and found nothing before, so what the order holds is unknown. The step must ask again.
      if (!rows && before?.length === 0) delete record?.items?.[step.name];
      else if (rows?.[0] && !isDeepStrictEqual(rows, before)) keep(record, step, rows);
      else continue;
      changed.add(id);
    }
  }
  return changed;
}

function keep(record: CancellationRecord | undefined, { name }: FollowUp, rows: Row[]): void {
  if (record) record.items = { ...record.items, [name]: rows };
}

/** A query that fails is its step's trouble. Such an order is left out, and is cancelled all the same. */
async function rowsOf(
  db: Knex,
  { config, queries }: RecordContext,
  step: FollowUp,
  ids: string[],
): Promise<[string, Row[]][]> {
  const query = queries.get(step.name);
  if (!query) return [];
  const read = async (some: string[]): Promise<[string, Row[]][]> =>
    [...(await query.rowsByOrder(db, some, true))].map(([id, rows]) => [
      id,
      rows.map(step.kind === 'redis' ? asText : jsonRow),
    ]);
  // But a statement may delete what the step has to give back, so those rows must be kept, or nothing happens.
  if (step.kind === 'redis' && config.orders.cancel.kind === 'statement') return asStep(step.name, read(ids));
  return (await readSparing(ids, read).catch(unlessEnded)).filter(([, rows]) => !isTooLarge(rows));
}

function asText(row: Row): Row {
  return Object.fromEntries(
    Object.entries(row).map(([name, value]) => [name, Buffer.isBuffer(value) ? String(value) : value]),
  );
}

/** A faulty query gives no rows. Any other error may have ended the transaction, and is thrown on. */
function unlessEnded(error: unknown): [] {
  const failure = classifySql(error);
  if (failure instanceof Outage && !failure.cause && !isTemporary(error)) return [];
  throw error;
}

/** Puts into the record what each `restore` gives. Returns the targets that `locks` has found to have no row. */
export function noteRestored(record: CancellationRecord, needs: Needs, id: string, locks: Locks): Missing[] {
  const missing: Missing[] = [];
  record.gave = undefined;
  record.missed = undefined;
  for (const [step, byOrder] of needs) {
    for (const line of step.kind === 'restore' ? (byOrder.get(id) as TargetAmount[]) : []) {
      const outcome = locks.stateOf(line) === 'missing' ? 'missed' : 'gave';
      (record[outcome] ??= []).push([step.name, line.key, formatAmount(line.amount)]);
      if (outcome === 'missed') missing.push({ step: step.name, table: line.table.table.name, key: showKey(line.key) });
    }
  }
  return missing;
}
