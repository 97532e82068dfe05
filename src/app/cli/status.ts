import type { Command } from 'commander';
import { formatDuration } from '../../config/duration.ts';
import { counted } from '../../lib/wording.ts';
import { type Status, status } from '../../ops/status.ts';
import { ago, JSON_OPTION, plain, report, styled, table } from './output.ts';
import { withJournal } from './session.ts';

export function addStatusCommand(program: Command): void {
  program
    .command('status')
    .description('show what all workers are doing, and what is wrong')
    .addOption(JSON_OPTION)
    .action(async (_options: unknown, command: Command) => {
      report(command, await withJournal(command, status), (whole) => [
        ...verdict(whole),
        '',
        figures(whole),
        '',
        steps(whole),
        ...letters(whole),
      ]);
    });
}

function verdict({ name, healthy, problems }: Status): string[] {
  if (healthy) return [styled('green', `${name}: healthy`)];
  return problems.flatMap(({ level, title, detail, command }) => [
    styled(level === 'critical' ? 'red' : 'yellow', `${level.toUpperCase()}: ${plain(title)}`),
    `  ${plain(detail, 300)}`,
    `  Next: ${plain(command)}`,
  ]);
}

function figures({ now, workers, scan, lastHour, actions }: Status): string {
  const { cancelled, byTrigger, latenessP50Ms: p50, latenessP99Ms: p99 } = lastHour;
  const triggers = Object.entries(byTrigger).map(([trigger, count]) => `${trigger} ${count}`);
  const [action] = actions;
  const rows = [
    [
      'Workers',
      workers.map(({ host, pid, runsTriggers }) => `${host}:${pid}${runsTriggers ? ' (triggers)' : ''}`).join(', ') ||
        'none',
    ],
    [
      'Last hour',
      `${counted(cancelled, 'order')} cancelled${triggers.length > 0 ? `, found by ${triggers.join(', ')}` : ''}`,
    ],
    ...Object.entries(lastHour.missingTargets).map(([step, count]) => [
      'No row',
      `for ${counted(count, 'target')} of ${step} in the last hour`,
    ]),
    p50 !== null &&
      p99 !== null && ['Lateness', `p50 within ${formatDuration(p50)}, p99 within ${formatDuration(p99)}`],
    ['Last scan', scan.at ? `${ago(scan.at, now)}, ${counted(scan.overdue, 'order')} overdue` : 'none yet'],
    !!scan.beforeAdoption && [
      'Left alone',
      `${counted(scan.beforeAdoption, 'order')} from before adoption; see \`order-timeout backfill\``,
    ],
    !!action && ['Last action', `${action.action} ${action.detail}, ${ago(action.at, now)}, from the ${action.source}`],
  ];
  return table(
    [],
    rows.filter((row) => row !== false),
  );
}

function steps(whole: Status): string {
  return table(
    ['Step', 'State', 'Waiting', 'Compensating', 'Dead letters', 'Successes by attempt, 7 days'],
    whole.steps.map(({ name, paused, waiting, compensating, deadLetters, successesByAttempt }) => [
      name,
      paused ? `paused by ${paused.by}` : whole.paused ? 'paused' : 'running',
      waiting,
      compensating,
      deadLetters,
      Object.entries(successesByAttempt)
        .map(([attempt, count]) => `#${attempt}: ${count}`)
        .join('  '),
    ]),
  );
}

function letters({ deadLetters: { count, medianAgeMs, p95AgeMs } }: Status): string[] {
  if (medianAgeMs === null || p95AgeMs === null) return [];
  return [
    '',
    `${counted(count, 'dead letter')}: median age ${formatDuration(medianAgeMs)}, p95 ${formatDuration(p95AgeMs)}`,
  ];
}
