/** Every check, in the order in which they run. None leaves anything changed. */
import type { Config } from '../../config/config.ts';
import { ServerTooOld } from '../../db/connect.ts';
import { messageOf } from '../../lib/errors.ts';
import { redactor } from '../../lib/secrets.ts';
import { check, type Finding, failed, runChecks, type Subject, type Verdict, warning } from '../checks/check.ts';
import { MAPPING, SERVER } from '../checks/start.ts';
import { checkChange } from './change.ts';
import { checkChannels } from './channels.ts';
import { checkEvents } from './events.ts';
import { checkKeys } from './keys.ts';
import { checkLatePayments } from './late-payments.ts';
import { checkOrderIndexes, checkSnapshots } from './locks.ts';
import {
  checkCancel,
  checkSteps,
  checkTargets,
  checkVersions,
  openTables,
  readLatest,
  sumUpSchema,
} from './mapping.ts';
import { checkScanPlan, checkStepPlans } from './plans.ts';
import { checkOwnTables } from './privileges.ts';
import { checkRobots } from './robots.ts';
import { checkBacklog, checkBrakes, checkTimeouts } from './schedule.ts';
import { checkClocks, checkEviction, checkRedis, checkStepServers, reachMysql, reachRedis } from './servers.ts';
import { checkZone } from './zone.ts';

export type Diagnosis = { passed: boolean; findings: Finding[] };

/** A worker runs `SERVER` and `MAPPING` at its start too. */
const CHECKS = [
  check('mysql', [], reachMysql),
  SERVER,
  check('redis', [], reachRedis),
  check('redis', ['redis'], checkRedis),
  check('redis', [], checkStepServers),
  check('eviction', ['redis'], checkEviction),
  check('clocks', ['journal'], checkClocks),
  check('own tables', ['journal'], checkOwnTables),
  check('brakes', ['journal'], checkBrakes),
  check('tables', ['journal'], openTables),
  ...MAPPING,
  check('schema', ['shop'], checkVersions, { after: 'sql' }),
  check('schema', ['journal', 'shop'], sumUpSchema, { after: 'sql' }),
  check('scan plan', ['orders'], checkScanPlan),
  check('step plans', ['journal', 'shop'], checkStepPlans),
  check('locks', ['journal', 'shop'], checkOrderIndexes),
  check('locks', ['journal'], checkSnapshots),
  check('steps', [], checkSteps),
  check('sql', ['journal', 'orders'], readLatest),
  check('cancel', ['journal', 'orders', 'latest'], checkCancel, { after: 'sql' }),
  check('targets', ['journal', 'shop', 'latest'], checkTargets, { after: 'sql' }),
  check('timeout', ['journal', 'orders', 'latest'], checkTimeouts),
  check('time zone', ['journal', 'orders', 'latest'], (subject) => checkZone(subject, subject.latest)),
  check('keys', ['journal', 'redis', 'orders', 'latest'], checkKeys),
  check('events', ['redis'], checkEvents),
  check('backlog', ['journal', 'orders', 'latest'], checkBacklog, { after: ['schema', 'time zone'] }),
  check('late payments', ['journal', 'orders', 'latest'], checkLatePayments, { after: 'sql' }),
  check('change', ['journal', 'orders', 'latest'], checkChange, { after: ['schema', 'time zone'] }),
];

export async function doctor(config: Config, { sendAlert = false, askChannels = false } = {}): Promise<Diagnosis> {
  const checks = [
    ...CHECKS,
    check('channels', ['journal', 'shop', 'latest'], (subject) => checkChannels(subject, askChannels), {
      after: 'sql',
    }),
    ...(sendAlert ? [check('alerts', [], () => checkRobots(config))] : []),
  ];
  const subject: Subject = { config };
  const { findings, complete } = await runChecks(checks, subject, asFailure).finally(() => {
    subject.redis?.disconnect();
    return subject.journal?.db.destroy();
  });
  if (!complete) {
    const verdict = warning('Some checks depend on what failed.', 'Put that right, and run this again.');
    findings.push({ check: 'not checked', ...verdict });
  }

  const redact = redactor(config.secrets);
  return {
    passed: findings.every(({ level }) => level !== 'failed'),
    findings: findings.map((finding) => ({ ...finding, message: redact(finding.message) })),
  };
}

/** One check's error keeps no other from running. */
function asFailure(error: unknown): Verdict {
  if (error instanceof ServerTooOld) throw error;
  return failed(messageOf(error));
}
