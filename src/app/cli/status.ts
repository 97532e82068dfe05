import { baseNameOf, type Config } from '../../config/config.ts';
import { groupBy } from '../../lib/lists.ts';
import { counted, formatDuration } from '../../lib/wording.ts';
import { ENGLISH } from '../../lib/words/english.ts';
import { STATUS } from '../../observe/problems/problem.ts';
import { type Verdict, verdictAcross } from '../../observe/problems.ts';
import { type Status, status } from '../../ops/status.ts';
import { ago, type Lines, plain, styled, table } from './output.ts';
import { type Session, withJournal } from './session.ts';
import { reportEach } from './several.ts';

export async function showStatus(session: Session): Promise<void> {
  const configs = await session.configs();
  const shards = new Map<string, Status>();
  async function read(config: Config): Promise<Status> {
    const whole = await withJournal(config, status);
    if (config.shardOf) shards.set(config.name, whole);
    return whole;
  }
  const lines = (whole: Status, several: boolean): Lines =>
    several ? [inBrief(whole), ...(shards.has(whole.name) ? [] : findings(session, whole))] : inFull(session, whole);
  await reportEach(session, read, lines, configs);
  if (session.options.json || configs.length === 1) return;
  // What the shards of a file have in common is told once, below their list.
  for (const own of groupBy(configs, baseNameOf).values()) {
    const shared = findings(session, verdictAcross(own.flatMap(({ name }) => shards.get(name) ?? [])));
    if (shared[0]) console.log(['', ...shared].join('\n'));
  }
}

function inFull(session: Session, whole: Status): Lines {
  const { count, medianAgeMs, p95AgeMs } = whole.deadLetters;
  return [
    whole.healthy && styled('green', `${whole.name}: healthy`),
    ...findings(session, whole),
    `\n${figures(whole)}\n\n${steps(whole)}`,
    medianAgeMs !== null &&
      p95AgeMs !== null &&
      `\n${counted(count, 'dead letter')}: median age ${formatDuration(medianAgeMs)}, p95 ${formatDuration(p95AgeMs)}`,
  ];
}

function inBrief(whole: Status): string {
  const work = `${counted(whole.workers.length, 'worker')}, ${counted(whole.lastHour.cancelled, 'order')} cancelled in the last hour`;
  return `${whole.healthy ? styled('green', 'healthy') : styled('red', 'not healthy')}; ${work}`;
}

function findings(session: Session, { problems, notices }: Verdict): string[] {
  return [...problems, ...notices].flatMap(({ level, title, detail, advice, command }) => [
    styled(level === 'critical' ? 'red' : 'yellow', `${ENGLISH.alerts.levels[level]}: ${plain(title)}`),
    `  ${plain(detail, 500)}`,
    `  ${plain(advice)}`,
    ...(command === STATUS ? [] : [`  ${ENGLISH.alerts.next(plain(session.suggest(command)))}`]),
  ]);
}

function figures({ now, mapping, workers, lostWorkers, scan, lastHour, reminders, actions }: Status): string {
  const { cancelled, byTrigger, latenessP50Ms: p50, latenessP99Ms: p99 } = lastHour;
  const triggers = Object.entries(byTrigger).map(([trigger, count]) => `${trigger} ${count}`);
  const [action] = actions;
  const rows = [
    workers.length === 0 && ['Workers', 'none'],
    ...workers.map((one) => [
      'Worker',
      `${one.host}:${one.pid}, version ${one.version}, mapping ${one.mapping}` +
        `${one.mapping === mapping ? '' : ' (not this file)'}${one.runsTriggers ? ', runs the triggers' : ''}`,
    ]),
    ...lostWorkers.map(({ host, pid, seenAt }) => ['Lost worker', `${host}:${pid}, last heard ${ago(seenAt, now)}`]),
    [
      'Last hour',
      `${counted(cancelled, 'order')} cancelled${triggers.length > 0 ? `, found by ${triggers.join(', ')}` : ''}`,
    ],
    ...Object.entries(lastHour.missingTargets).map(([step, count]) => [
      'No row',
      `for ${counted(count, 'target')} of ${step} in the last hour`,
    ]),
    p50 !== null &&
      p99 !== null && ['Lateness', `half within ${formatDuration(p50)}, 99% within ${formatDuration(p99)}`],
    ...reminders.map(({ name, sent, dropped, paid }) => [
      'Reminders',
      `${name}, last 7 days: ${ENGLISH.steps.reminders(String(sent), String(dropped), paid?.toString())}`,
    ]),
    ['Last scan', scan.at ? `${ago(scan.at, now)}, ${counted(scan.overdue, 'order')} overdue` : 'none yet'],
    !!action && ['Last action', `${action.action} ${action.detail}, ${ago(action.at, now)}, from the ${action.source}`],
  ];
  return table(
    [],
    rows.filter((row) => row !== false),
  );
}

function steps(whole: Status): string {
  const words = ENGLISH.steps;
  return table(
    Object.values(words.columns),
    whole.steps.map(({ name, state, paused, waiting, failing, deadLetters, successesByAttempt }) => [
      name,
      paused && paused.step !== name
        ? words.stoppedBy(paused.step)
        : [words.states[state], paused?.channel ?? []].flat().join(': '),
      waiting,
      failing,
      deadLetters,
      Object.entries(successesByAttempt)
        .map(([attempt, count]) => `#${attempt}: ${count}`)
        .join('  '),
    ]),
  );
}
