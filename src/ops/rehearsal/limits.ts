/** What a rehearsal must not try, and what it cannot see. */
import type { Knex } from 'knex';
import type { Shop } from '../../cancel/shop.ts';
import type { Config } from '../../config/config.ts';
import { seesTriggers } from '../../db/stored-code.ts';
import { callsIn } from '../../lib/sql/calls.ts';
import { UsageError } from '../context.ts';
import type { Area } from './watch.ts';

/** The tables that a cancellation changes, and whose triggers this user cannot list. */
export async function tablesWithHiddenTriggers(db: Knex, { writes }: Shop): Promise<string[]> {
  const hidden = new Set<string>();
  for (const { table } of writes.flatMap(({ written }) => written))
    if (!(await seesTriggers(db, table))) hidden.add(table.name);
  return [...hidden];
}

/** `openShop` has refused SQL that is known to commit. This also refuses SQL that might, because it cannot be read. */
export function requireRollback({ writes, programs, code }: Shop, hidden: string[]): void {
  const refuse = (why: string): never => {
    throw new UsageError(
      `A rehearsal might not roll back: ${why}. Or rehearse on a copy of the database, as its owner.`,
    );
  };
  const calls = [...writes.map(({ statement }) => callsIn(statement.tokens)), ...programs.map((one) => one.calls)];
  for (const { kind, name } of calls.flat()) {
    if (kind === 'PROCEDURE' && !programs.some((one) => one.kind === kind && one.name === name))
      refuse(`this user cannot read ${name}, and it might commit. Grant SHOW_ROUTINE`);
  }
  for (const { name, body, table, executes } of programs) {
    // MariaDB lists a trigger that this user cannot read. No trigger may commit.
    if (!body && !table) refuse(`this user cannot read ${name}, and it might commit. Grant SHOW_ROUTINE`);
    if (executes) refuse(`${name} runs SQL that it builds, which might commit. Write that out`);
  }
  const [plain] = code.untransactional;
  if (plain && hidden[0])
    refuse(
      `${plain} has no transactions, and a trigger on ${hidden[0]} might write to it unseen. Grant TRIGGER on ${hidden.join(', ')}`,
    );
}

export function unseenBy({ orders, payment, followUps }: Config, hidden: string[], areas: Area[]): string[] {
  const large = areas.filter(({ conditions }) => conditions).map(({ table }) => table.name);
  return [
    orders.cancel.kind === 'via' && "What the shop's own code does when it is called to cancel.",
    payment.channels.length + followUps.length > 0 && 'What the calls would answer and do. None was made.',
    hidden.length > 0 &&
      `What triggers on ${hidden.join(', ')} do to other rows. This user lacks the TRIGGER privilege.`,
    large.length > 0 && `Older rows of ${large.join(', ')} that a trigger or a statement changes without naming them.`,
    "Whether the shop's own cancellation does more than this. Compare it with the shop's code.",
  ].filter((line) => line !== false);
}
