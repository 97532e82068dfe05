/** The routines that a statement calls and the triggers that it fires, and theirs in turn. */
import type { Footprint } from '../db/shop/footprint.ts';
import type { Program, StoredCode } from '../db/stored-code.ts';
import { callsIn } from '../lib/sql/calls.ts';
import { eventsOf, type ProgramShape, readProgram } from '../lib/sql/program.ts';

/** With the tables that it may write to, in lower case. */
export type Reached = Program & ProgramShape & { writes: string[] };

export function programsReached(footprints: Footprint[], { programs }: StoredCode): Reached[] {
  const reached = new Map<Program, Reached>();
  function follow({ events, calls }: Pick<ProgramShape, 'events' | 'calls'>): void {
    for (const one of programs) {
      const fired = events.some(({ table, event }) => table === one.table && event === one.event);
      const called = calls.some(({ kind, name }) => kind === one.kind && name === one.name);
      if (reached.has(one) || !(fired || called)) continue;
      const shape = readProgram(one.body);
      reached.set(one, { ...one, ...shape, writes: [...new Set(shape.events.map(({ table }) => table))] });
      follow(shape);
    }
  }
  for (const { statement } of footprints) follow({ events: eventsOf(statement), calls: callsIn(statement.tokens) });
  return [...reached.values()];
}
