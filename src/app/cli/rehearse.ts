import type { Command } from 'commander';
import { groupBy } from '../../lib/lists.ts';
import { counted } from '../../lib/wording.ts';
import type { Rehearsal, Run } from '../../ops/rehearsal/rehearse.ts';
import type { RowChange } from '../../ops/rehearsal/watch.ts';
import { JSON_OPTION, plain, report, styled, table } from './output.ts';
import { change, shown } from './preview.ts';
import { withTables } from './session.ts';

export function addRehearseCommand(program: Command): void {
  program
    .command('rehearse [id...]')
    .description('cancel real orders in a transaction, show every changed row, and roll back')
    .addOption(JSON_OPTION)
    .action(async (ids: string[], _options: unknown, command: Command) => {
      const { rehearse } = await import('../../ops/rehearsal/rehearse.ts');
      const { verifyReads } = await import('../../ops/checks/start.ts');
      const rehearsal = await withTables(
        command,
        (context) => verifyReads(context).then(() => rehearse(context, ids)),
        { migrated: false, redis: false },
      );
      report(command, rehearsal, describe);
      if (!rehearsal.passed) process.exitCode = 1;
    });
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
