/** The servers themselves. Redis is asked through INFO, since hosts forbid or fake CONFIG. */

import { Cluster } from 'ioredis';
import { tryKeyCheck } from '../../cancel/key-check.ts';
import { outsideSteps } from '../../config/config.ts';
import { connectDatabase, nameDatabase, productOf, ServerTooOld } from '../../db/connect.ts';
import { readNow } from '../../db/query.ts';
import { readOnlyBy } from '../../db/server.ts';
import { messageOf } from '../../lib/errors.ts';
import { connectRedis, nameRedis, ping, type RedisAddress, type RedisClient } from '../../lib/redis/connect.ts';
import { Clock } from '../../lib/time/clock.ts';
import { MINUTE, SECOND } from '../../lib/time/units.ts';
import { formatDuration } from '../../lib/wording.ts';
import { queuePrefix } from '../../schedule/queue.ts';
import { failed, ok, type Subject, type Verdict, warning } from '../checks/check.ts';

const OLDEST = { Redis: '6.2', Valkey: '7.2' };
const MAX_SKEW = 2 * SECOND;

export async function reachMysql(subject: Subject): Promise<Verdict> {
  const { name, database, orders } = subject.config;
  try {
    const db = await connectDatabase(database, { connections: 2, timezone: orders.timezone, silenceMs: 30 * MINUTE });
    subject.journal = { db, name };
    const readOnly = await readOnlyBy(db);
    if (readOnly.length === 0) return ok(`${nameDatabase(database)} runs ${productOf(db.client.config.version)}.`);
    return failed(
      `The server is read-only, as a replica is (${readOnly.join(', ')}).`,
      'Point the URL at the primary.',
    );
  } catch (error) {
    if (error instanceof ServerTooOld) throw error;
    const fix = 'Check the host, port, user, password and database in the URL, and that this machine may connect.';
    return failed(messageOf(error), fix);
  }
}

export async function reachRedis(subject: Subject): Promise<Verdict[]> {
  const client = connectRedis(subject.config.redis);
  const fault = await faultOf(client, subject.config.redis);
  if (fault) client.disconnect();
  else subject.redis = client;
  return fault ? [fault] : [];
}

export async function checkStepServers({ config }: Subject): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  for (const step of outsideSteps(config)) {
    if (step.kind !== 'redis' || step.address === config.redis) continue;
    const client = connectRedis(step.address);
    verdicts.push((await faultOf(client, step.address)) ?? ok(`${nameRedis(step.address)} answers, for ${step.name}.`));
    client.disconnect();
  }
  return verdicts;
}

function faultOf(client: RedisClient, address: RedisAddress): Promise<Verdict | undefined> {
  const fix = `Check that ${nameRedis(address)} is running, and the password, db number and TLS in its URL.`;
  return ping(client).then(
    () => undefined,
    (error: unknown) => failed(messageOf(error), fix),
  );
}

export function checkVersion(product: keyof typeof OLDEST, version: string, where: string): Verdict {
  return version.localeCompare(OLDEST[product], 'en', { numeric: true }) >= 0
    ? ok(`${where} runs ${product} ${version}.`)
    : failed(`${where} runs ${product} ${version}, which is too old.`, `Upgrade to ${OLDEST[product]} or later.`);
}

export async function checkRedis({ redis, config }: Subject<'redis'>): Promise<Verdict[]> {
  const where = nameRedis(config.redis);
  // Valkey also gives a redis_version, which stays at 7.2.
  const [valkey] = await infoField(redis, 'valkey_version');
  const [version] = valkey ? [valkey] : await infoField(redis, 'redis_version');
  const hidden =
    config.redis.kind === 'sentinel'
      ? warning(`${where} refuses INFO, by which the worker tells a primary from a replica.`, 'Allow this user INFO.')
      : ok(`${where} answers, and hides its version.`);
  const verdicts = [version ? checkVersion(valkey ? 'Valkey' : 'Redis', version, where) : hidden];
  // Redis holds a script's keys against the ACL, for reading and writing, before it runs it.
  await redis.eval('return 1', 1, `${queuePrefix(config)}:cancel:meta`).catch((error: unknown) => {
    const fix = `Allow this user the @scripting commands, and the keys ~${queuePrefix(config)}:*`;
    verdicts.push(failed(`Redis refuses scripts on the queue's keys: ${messageOf(error)}`, fix));
  });
  await tryKeyCheck(redis, config).catch((error: unknown) => {
    const fix = 'Allow this user PTTL on the timeout keys. If this is a Cluster, name it as one, with redis.cluster.';
    verdicts.push(
      failed(`Redis refuses the key check, so a live key would protect no order: ${messageOf(error)}`, fix),
    );
  });
  return verdicts;
}

export async function checkEviction({ redis, config }: Subject<'redis'>): Promise<Verdict> {
  const policies = await infoField(redis, 'maxmemory_policy');
  const fix = "Set maxmemory-policy to noeviction, in redis.conf or the host's console.";
  if (policies.length === 0) return warning(`${nameRedis(config.redis)} does not tell its eviction policy.`, fix);
  const evicting = policies.find((policy) => policy !== 'noeviction');
  return evicting
    ? warning(`maxmemory-policy is ${evicting}: a full Redis drops timeout keys without an expired event.`, fix)
    : ok('maxmemory-policy is noeviction.');
}

/** One value for each master that tells it. */
async function infoField(redis: RedisClient, field: string): Promise<string[]> {
  const nodes = redis instanceof Cluster ? redis.nodes('master') : [redis];
  const infos = await Promise.all(nodes.map((node) => node.info().catch(() => '')));
  return infos.flatMap((info) => new RegExp(`^${field}:(\\S+)`, 'm').exec(info)?.[1] ?? []);
}

export async function checkClocks({ journal, redis }: Subject<'journal'>): Promise<Verdict[]> {
  const clock = new Clock();
  // The first reading may include the time that it took to connect.
  for (let readings = 0; readings < 3; readings++) {
    await clock.sync(async () => ({ now: await readNow(journal.db) }));
  }
  const skews = new Map([["This machine's", Date.now() - clock.now()]]);
  // Typed as numbers, but sent as text.
  const [seconds, micros]: unknown[] = (await redis?.time().catch(() => undefined)) ?? [];
  if (seconds) skews.set("Redis's", Number(seconds) * SECOND + Number(micros) / 1000 - clock.now());

  const verdicts = [...skews]
    .filter(([, skew]) => Math.abs(skew) > MAX_SKEW)
    .map(([whose, skew]) =>
      warning(
        `${whose} clock is ${formatDuration(Math.abs(skew))} ${skew > 0 ? 'ahead of' : 'behind'} MySQL's, which decides when an order is due.`,
        "Run NTP on the shop's, MySQL's and Redis's machines.",
      ),
    );
  return verdicts.length > 0 ? verdicts : [ok(`They agree with MySQL's within ${formatDuration(MAX_SKEW)}.`)];
}
