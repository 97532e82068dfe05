/**
 * A group must leave the rows that single orders would. A write runs for the whole group before the next begins only
 * where that is known to make no difference. All others run order by order, as do those that lie between them.
 */
import { type Alteration, affects, affectsOthers, type Footprint, rereads } from '../db/shop/footprint.ts';
import type { Cascade, StoredCode } from '../db/stored-code.ts';
import { isPlain } from '../lib/sql/calls.ts';
import type { Read } from '../lib/sql/reads.ts';
import { findsNoMore } from '../steps/shapes.ts';
import { programsReached } from './programs.ts';

export class Sequence {
  /** `writes` are those of one cancellation, in their order. */
  constructor(
    private readonly writes: Footprint[],
    private readonly code: StoredCode,
  ) {}

  /** Whether it runs order by order, in step with its neighbours. */
  runsInStep(write: Footprint): boolean {
    const { writes } = this;
    if (!writes.every((one) => this.showsAll(one))) return true;
    const disturbs = (one: Footprint, other: Footprint): boolean =>
      one !== other && this.contested(other, [one]).length > 0;
    const bound = (one: Footprint): boolean =>
      rereads(one) || writes.some((other) => disturbs(one, other) || disturbs(other, one));
    const at = writes.indexOf(write);
    return writes.slice(0, at + 1).some(bound) && writes.slice(at).some(bound);
  }

  /** Whether it will find no row that it could not have found before the first write. */
  foresees(write: Footprint): boolean {
    const earlier = this.writes.slice(0, this.writes.indexOf(write)).flatMap((one) => this.alterationsBy(one));
    const changes = [...earlier, ...this.cascadesOf(write)];
    const affected = write.reads.some((read) => changes.some((alteration) => affects(alteration, read)));
    return !affected && !this.runsInStep(write) && findsNoMore(write);
  }

  /** Whether a query gives an order the same rows, whichever other orders have been cancelled before. */
  readsAlike(query: Footprint): boolean {
    const throughView = this.writes.some(({ written }) => written.some(({ table }) => table.engine === null));
    return this.writes.length === 0 || (!throughView && this.showsAll(query) && this.contested(query).length === 0);
  }

  /** Whether the last check answers the same, whichever other orders have been cancelled before. */
  decidesAlike(lastCheck: Footprint): boolean {
    const [order] = lastCheck.reads;
    // Rows of another table that hold the order's id, such as its history, are its own.
    return this.contested(lastCheck).every(({ table, ownedBy }) => table !== order?.table && ownedBy.size > 0);
  }

  /** Those of its reads that these writes can change when they run for another order. */
  contested({ reads }: Footprint, writes = this.writes): Read[] {
    const alterations = writes.flatMap((write) => this.alterationsBy(write));
    return reads.filter((read) => alterations.some((alteration) => affectsOthers(alteration, read)));
  }

  /** Whether the statement's own text shows all that it reads and changes. */
  private showsAll({ statement, reads, written }: Footprint): boolean {
    const { views, triggered } = this.code;
    return (
      isPlain(statement.tokens) &&
      (statement.verb === 'SELECT' || written.length > 0) &&
      !reads.some(({ table }) => views.some(({ name }) => name === table)) &&
      !written.some(({ name }) => triggered.includes(name))
    );
  }

  private alterationsBy(write: Footprint): Alteration[] {
    // Nothing tells whose rows a trigger or a routine changes.
    const unowned = programsReached([write], this.code)
      .flatMap(({ events, table, sets }) => (table && sets.length > 0 ? [...events, { table, columns: sets }] : events))
      .map(({ table, columns }) => ({ name: table, columns, ownedBy: [] }));
    return [...write.written, ...this.cascadesOf(write), ...unowned];
  }

  private cascadesOf({ statement, written }: Footprint): Alteration[] {
    const deleted = ['DELETE', 'REPLACE'].includes(statement.verb) ? written : [];
    return deleted.flatMap((rows) => cascadesFrom(rows, this.code.cascades));
  }
}

function cascadesFrom({ name, ownedBy }: Alteration, cascades: Cascade[]): Alteration[] {
  const others = cascades.filter(({ parent }) => parent !== name);
  return cascades.flatMap(({ parent, parentColumn, child, childColumn }) => {
    const rows = { name: child, ownedBy: ownedBy.includes(parentColumn) ? [childColumn] : [] };
    return parent === name ? [rows, ...cascadesFrom(rows, others)] : [];
  });
}
