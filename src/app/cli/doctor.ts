import { type Config, commandFor } from '../../config/config.ts';
import { counted } from '../../lib/wording.ts';
import { audienceOf } from '../../observe/alerts/robots.ts';
import type { Finding } from '../../ops/checks/check.ts';
import { type Diagnosis, doctor } from '../../ops/doctor/doctor.ts';
import { plain, styled } from './output.ts';
import type { Session } from './session.ts';
import { reportEach } from './several.ts';

const COLOURS = { ok: 'green', warning: 'yellow', failed: 'red' } as const;
const LEVEL_WIDTH = 9;
const CHECK_WIDTH = 'late payments'.length + 2;

export function runDoctor(session: Session, options: { sendAlert?: boolean; askChannels?: boolean }): Promise<void> {
  // Shards that share their robots send one test alert between them.
  const tried = new Set<string>();
  async function run(config: Config): Promise<Diagnosis> {
    const sendAlert = options.sendAlert && !tried.has(audienceOf(config));
    tried.add(audienceOf(config));
    const diagnosis = await doctor(config, { sendAlert, askChannels: options.askChannels });
    if (!diagnosis.passed) process.exitCode = 1;
    return diagnosis;
  }
  return reportEach(session, run, (diagnosis, several, config) => [
    ...diagnosis.findings
      .filter(({ level, check }) => !several || level !== 'ok' || check === 'alerts')
      .flatMap(describe),
    ...grantsIn(diagnosis.findings),
    !several && '',
    conclusion(diagnosis, session.suggest(commandFor(config, 'rehearse'))),
  ]);
}

function describe({ level, check, message, fix, grants = [] }: Finding): string[] {
  const label = level === 'ok' ? level : level.toUpperCase();
  const indent = ' '.repeat(LEVEL_WIDTH + CHECK_WIDTH);
  const others = fix?.split('\n').slice(grants.length) ?? [];
  const steps = grants.length > 0 ? ['Run the grants below.', ...others] : others;
  return [
    `${styled(COLOURS[level], label.padEnd(LEVEL_WIDTH))}${check.padEnd(CHECK_WIDTH)}${plain(message)}`,
    ...steps.map((line, index) => `${indent}${index === 0 ? 'Fix: ' : '     '}${plain(line)}`),
  ];
}

/** In one block, to paste. */
function grantsIn(findings: Finding[]): string[] {
  const grants = new Set(findings.flatMap((finding) => finding.grants ?? []));
  return grants.size > 0 ? ['', 'For an administrator to run:', ...[...grants].map((grant) => plain(grant))] : [];
}

function conclusion({ passed, findings }: Diagnosis, next: string): string {
  const count = (wanted: Finding['level']): number => findings.filter(({ level }) => level === wanted).length;
  const warnings = counted(count('warning'), 'warning');
  return passed
    ? `No check failed; ${warnings}. Next: ${next}`
    : `${counted(count('failed'), 'check')} failed; ${warnings}.`;
}
