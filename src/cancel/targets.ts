/** The rows that a group gives back to, across all its `restore` steps. */
import type { Knex } from 'knex';
import { asStep } from '../failure.ts';
import type { Line } from '../steps/amounts.ts';
import type { Reservation, Restore } from '../steps/restore.ts';
import type { FreeSql } from '../steps/sql.ts';

export type Target = { restore: Restore; key: string };
export type Wanted = Map<Restore, Map<string, Line[]>>;
export type Reservations = Map<Restore, Reservation>;

/** A target turned out busy after its order had been changed, so the transaction must start again. */
export class Contended extends Error {}

export async function readWanted(trx: Knex.Transaction, steps: (Restore | FreeSql)[], ids: string[]): Promise<Wanted> {
  const wanted: Wanted = new Map();
  for (const step of steps)
    if (step.kind === 'restore') wanted.set(step, await asStep(step.name, step.readLines(trx, ids)));
  return wanted;
}

export async function reserve(trx: Knex.Transaction, wanted: Wanted): Promise<Reservations> {
  const reservations: Reservations = new Map();
  for (const [step, lines] of wanted) reservations.set(step, await asStep(step.name, step.reserve(trx, lines)));
  return reservations;
}

/** By order, for the orders that have any. */
export function targetsThatAre(which: 'busy' | 'missing', reservations: Reservations): Map<string, Target[]> {
  const byOrder = new Map<string, Target[]>();
  for (const [restore, reservation] of reservations) {
    const keys = reservation[which];
    for (const [id, lines] of keys.size > 0 ? reservation.lines : []) {
      const targets = lines.filter(({ target }) => keys.has(target)).map(({ target }) => ({ restore, key: target }));
      if (targets.length > 0) byOrder.set(id, [...(byOrder.get(id) ?? []), ...targets]);
    }
  }
  return byOrder;
}
