/** The checks, in the order in which they run. None leaves anything changed. */
import type { Config } from '../../config/config.ts';
import { connectDatabase } from '../../db/connect.ts';
import { latestOrders } from '../../db/shop/latest-orders.ts';
import type { RedisClient } from '../../lib/redis/connect.ts';
import { redactor } from '../../lib/secrets.ts';
import { MINUTE } from '../../lib/time/units.ts';
import { readAdoption } from '../adoption.ts';
import { type Finding, isFailure, warning } from '../checks/check.ts';
import { checkFragments, checkLocks } from '../checks/fragments.ts';
import type { JournalContext } from '../context.ts';
import { checkChannels } from './channels.ts';
import { Checklist } from './checklist.ts';
import { checkEvents } from './events.ts';
import { checkKeys, shopSetsKeys } from './keys.ts';
import { checkOrderIndexes, checkSnapshots } from './locks.ts';
import { checkCancel, checkSteps, checkTargets, checkTimeouts, checkWholeSchema, openTables } from './mapping.ts';
import { checkBacklog, checkBrakes, checkChange, checkLatePayments } from './next-start.ts';
import { checkScanPlan, checkStepPlans } from './plans.ts';
import { checkOwnTables } from './privileges.ts';
import { checkRobots } from './robots.ts';
import { checkClocks, checkEviction, checkMysql, checkRedis, checkStepServers, reachRedis } from './servers.ts';
import { checkZone } from './zone.ts';

export type Diagnosis = { passed: boolean; findings: Finding[] };

const MYSQL_FIX = 'Check the host, port, user, password and database in the URL, and that this machine may connect.';
const INCOMPLETE = warning('Some checks depend on what failed.', 'Put that right, and run this again.');

export async function doctor(config: Config, { sendAlert = false, askChannels = false } = {}): Promise<Diagnosis> {
  const checklist = new Checklist();
  const pool = { connections: 2, timezone: config.orders.timezone, silenceMs: 30 * MINUTE };
  const db = await checklist.attempt('mysql', connectDatabase(config.database, pool), MYSQL_FIX);
  const database = db && { config, journal: { db, name: config.name } };
  if (db) await checklist.add('mysql', checkMysql(db, config));
  const redis = await reachRedis(checklist, config.redis);
  try {
    if (redis) await checklist.add('redis', checkRedis(redis, config));
    await checkStepServers(checklist, config);
    if (redis) await checklist.add('eviction', checkEviction(redis, config));
    await checklist.add('steps', checkSteps(config));
    const complete = database && (await checkShop(checklist, { ...database, redis }, askChannels));
    if (redis) await checklist.add('events', checkEvents(redis, config, shopSetsKeys(checklist.findings)));
    if (sendAlert) await checklist.add('alerts', checkRobots(config));
    if (!complete || !redis) await checklist.add('not checked', INCOMPLETE);
  } finally {
    redis?.disconnect();
    await db?.destroy();
  }

  const redact = redactor(config.secrets);
  return {
    passed: !checklist.findings.some(isFailure),
    findings: checklist.findings.map((finding) => ({ ...finding, message: redact(finding.message) })),
  };
}

/** The checks that need MySQL. Returns whether all of them could run. */
async function checkShop(
  checklist: Checklist,
  servers: JournalContext & { redis?: RedisClient },
  askChannels: boolean,
): Promise<boolean> {
  const { journal, redis } = servers;
  await checklist.add('clocks', checkClocks(journal.db, redis));
  await checklist.add('own tables', checkOwnTables(servers));
  const adoption = await checklist.attempt('brakes', readAdoption(servers));
  if (adoption?.state) await checklist.add('brakes', checkBrakes(servers, adoption.state));

  const shop = await checklist.attempt('tables', openTables(checklist, servers));
  if (!shop) return false;
  const context = { ...servers, ...shop };
  await checklist.add('sql', checkFragments(context));
  const sqlRuns = !checklist.hasFailed('sql');
  await checklist.add('locks', checkLocks(context));
  if (sqlRuns) await checklist.add('schema', checkWholeSchema(context));
  await checklist.add('scan plan', checkScanPlan(context));
  await checklist.add('step plans', checkStepPlans(context));
  await checklist.add('locks', checkOrderIndexes(context));
  await checklist.add('locks', checkSnapshots(context));

  const reading = latestOrders(journal.db, shop.orders);
  // A fragment that the server refuses has been named already.
  const latest = await (sqlRuns ? checklist.attempt('sql', reading) : reading.catch(() => undefined));
  if (!latest) return false;
  if (sqlRuns) {
    await checklist.add('cancel', checkCancel(context, latest));
    await checklist.add('targets', checkTargets(context, latest));
    await checklist.add('channels', checkChannels(context, latest, askChannels));
    if (adoption) await checklist.add('late payments', checkLatePayments(context, adoption));
  }
  await checklist.add('timeout', checkTimeouts(context));
  await checklist.add('time zone', checkZone(context, latest));
  if (redis) await checklist.add('keys', checkKeys({ ...context, redis }, latest));

  // With wrong deadlines, a count of the orders that are due would mislead.
  if (!adoption || checklist.hasFailed('schema', 'time zone')) return false;
  await checklist.add('backlog', checkBacklog(context, adoption));
  await checklist.add('change', checkChange(context, adoption));
  return sqlRuns;
}
