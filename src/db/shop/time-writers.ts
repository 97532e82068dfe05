/** What is known to write the order's time, besides the shop's own code. */
import { namesIn } from '../../lib/sql/assignments.ts';
import { readProgram } from '../../lib/sql/program.ts';
import { valuesAfterEdit } from '../../lib/sql/trigger.ts';
import type { StoredCode } from '../stored-code.ts';
import { bareName } from '../tables.ts';
import { cancelAssignments } from './cancelled.ts';
import type { Orders } from './orders.ts';

/** `afterEdit` is SQL for what any edit of the order makes of the column, where that can be told. */
export type TimeWriter = { column: string; writer: 'server' | 'trigger' | 'cancel'; afterEdit?: string };

export function writersOfTime({ keyed, mapping, deadlines }: Orders, { programs }: StoredCode): TimeWriter[] {
  const { column: own } = deadlines.time;
  const inputs = [own?.name.toLowerCase(), ...namesIn(mapping.time.sql ?? own?.generatedAs ?? '')];
  const triggers = programs.flatMap(({ table, event, body }) =>
    table === bareName(keyed.table) && event === 'UPDATE' ? body : [],
  );
  const triggered = triggers.flatMap((body) => readProgram(body).sets);
  const values = valuesAfterEdit(triggers);
  const assigned = cancelAssignments(mapping, keyed.table).map(({ column }) => column);

  return keyed.table.columns.flatMap((one): TimeWriter | [] => {
    const [column, name] = [one.name, one.name.toLowerCase()];
    if (!inputs.includes(name)) return [];
    if (one.autoUpdates) return { column, writer: 'server', afterEdit: 'NOW()' };
    if (!own && !deadlines.time.inputs.includes(one)) return [];
    if (triggered.includes(name)) return { column, writer: 'trigger', afterEdit: values.get(name) };
    return assigned.includes(name) && deadlines.time.inputs.includes(one) ? { column, writer: 'cancel' } : [];
  });
}
