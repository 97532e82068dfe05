/**
 * A group must leave the rows that single orders would. A write runs for the whole group before the next begins only
 * where that is known to make no difference. All others run order by order, as do those that lie between them.
 */
import { type Alteration, affectsOthers, type Footprint, rereads } from '../db/shop/footprint.ts';
import type { StoredCode } from '../db/stored-code.ts';
import { isPlain } from '../lib/sql/calls.ts';
import type { Read } from '../lib/sql/reads.ts';

/** For each write, whether it runs order by order, in step with its neighbours. */
export function inStep(writes: Footprint[], code: StoredCode): boolean[] {
  if (!writes.every((write) => showsAll(write, code))) return writes.map(() => true);
  const disturbs = (one: Footprint, other: Footprint): boolean => othersChange(other.reads, one.written).length > 0;
  const bound = writes.map(
    (one) => rereads(one) || writes.some((other) => other !== one && (disturbs(one, other) || disturbs(other, one))),
  );
  return writes.map((_, index) => bound.slice(0, index + 1).includes(true) && bound.includes(true, index));
}

/** Whether the statement's own text shows all that it reads and changes. */
export function showsAll({ statement, reads, written }: Footprint, { views, triggered }: StoredCode): boolean {
  return (
    isPlain(statement.tokens) &&
    (statement.verb === 'SELECT' || written.length > 0) &&
    !reads.some(({ table }) => views.some(({ name }) => name === table)) &&
    !written.some(({ name }) => triggered.includes(name))
  );
}

/** Those of an order's reads that the cancellation of another order can change. */
export function othersChange(reads: Read[], alterations: Alteration[]): Read[] {
  return reads.filter((read) => alterations.some((alteration) => affectsOthers(alteration, read)));
}
