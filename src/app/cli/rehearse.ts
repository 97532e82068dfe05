import { groupBy } from '../../lib/lists.ts';
import { counted } from '../../lib/wording.ts';
import { verifyReads } from '../../ops/checks/start.ts';
import { type Rehearsal, type Run, rehearse } from '../../ops/rehearsal/rehearse.ts';
import type { RowChange } from '../../ops/rehearsal/watch.ts';
import { plain, styled, table } from './output.ts';
import { change, shown } from './preview.ts';
import { onlyOne, type Session, withTables } from './session.ts';

export async function runRehearsal(session: Session, ids: string[]): Promise<void> {
  const rehearsal = await withTables(
    onlyOne(await session.configs({ redis: false })),
    (context) => verifyReads(context).then(() => rehearse(context, ids)),
    { migrated: false },
  );
  session.report(rehearsal, describe);
  if (!rehearsal.passed) process.exitCode = 1;
}

function describe({ passed, runs, findings, unseen }: Rehearsal): string[] {
  const warnings = findings.length > 0 ? `, with ${counted(findings.length, 'warning')}` : '';
  return [
    ...runs.flatMap(story),
    ...findings.map(
      ({ level, message }) =>
        `${styled(level === 'failed' ? 'red' : 'yellow', level.toUpperCase().padEnd(9))}${plain(message)}`,
    ),
    ...(findings.length > 0 ? [''] : []),
    'It cannot see:',
    ...unseen.map((line) => `  ${plain(line)}`),
    '',
    `The rehearsal ${passed ? `passed${warnings}` : 'failed'}. Everything was rolled back.`,
  ];
}

function story({ orderIds, rows, calls, lockedMs }: Run): string[] {
  const alike = [...groupBy(calls, ({ step, call }) => `${step} ${call}`).values()];
  const planned = alike.map((own) => [own[0].step, own[0].call, own.map(({ orderId }) => orderId).join(', ')]);
  return [
    `${styled('bold', `${counted(orderIds.length, 'order')}: ${plain(orderIds.join(', '))}`)} (locked for ${lockedMs} ms)`,
    ...(rows.length > 0 ? [table(['Row', 'Before → after'], rows.map(rowOf))] : []),
    ...(calls.length > 0 ? ['', table(['Step', 'Would call', 'For'], planned)] : []),
    '',
  ];
}

function rowOf({ table: name, key, kind, changes }: RowChange): string[] {
  const values = changes.map(({ column, before, after }) => `${column} ${shown(kind === 'inserted' ? after : before)}`);
  return [
    `${name} ${key}`,
    kind === 'updated' ? changes.map(change).join(', ') : `${kind}: ${plain(values.join(', '), 300)}`,
  ];
}
