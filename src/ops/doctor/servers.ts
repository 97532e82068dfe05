/** The servers themselves. Redis is asked through INFO, since hosts forbid or fake CONFIG. */

import { Cluster } from 'ioredis';
import type { Knex } from 'knex';
import { tryKeyCheck } from '../../cancel/key-check.ts';
import { type Config, outsideSteps } from '../../config/config.ts';
import { productOf } from '../../db/dialect.ts';
import { nameDatabase } from '../../db/first-contact.ts';
import { readNow } from '../../db/query.ts';
import { readOnlyBy, serverFaults } from '../../db/server.ts';
import { messageOf } from '../../lib/errors.ts';
import { connectRedis, nameRedis, ping, type RedisAddress, type RedisClient } from '../../lib/redis/connect.ts';
import { Clock } from '../../lib/time/clock.ts';
import { SECOND } from '../../lib/time/units.ts';
import { formatDuration } from '../../lib/wording.ts';
import { queuePrefix } from '../../schedule/queue.ts';
import { failed, ok, type Result, warning } from '../checks/check.ts';
import type { Checklist } from './checklist.ts';

const OLDEST = { Redis: '6.2', Valkey: '7.2' };
const MAX_SKEW = 2 * SECOND;

export async function checkMysql(db: Knex, config: Config): Promise<Result[]> {
  const readOnly = await readOnlyBy(db);
  const server =
    readOnly.length > 0
      ? failed(`The server is read-only, as a replica is (${readOnly.join(', ')}).`, 'Point the URL at the primary.')
      : ok(`${nameDatabase(config.database)} runs ${productOf(db.client.config.version)}.`);
  return [server, ...(await serverFaults(db, config)).map((fault) => failed(fault))];
}

export async function reachRedis(checklist: Checklist, address: RedisAddress): Promise<RedisClient | undefined> {
  const client = connectRedis(address);
  const fix = `Check that ${nameRedis(address)} is running, and the password, db number and TLS in its URL.`;
  const answered = ping(client).then(() => client);
  const reached = await checklist.attempt('redis', answered, fix);
  if (!reached) client.disconnect();
  return reached;
}

export async function checkStepServers(checklist: Checklist, config: Config): Promise<void> {
  for (const step of outsideSteps(config)) {
    if (step.kind !== 'redis' || step.address === config.redis) continue;
    const client = await reachRedis(checklist, step.address);
    client?.disconnect();
    if (client) await checklist.add('redis', ok(`${nameRedis(step.address)} answers, for ${step.name}.`));
  }
}

export function checkVersion(product: keyof typeof OLDEST, version: string, where: string): Result {
  return version.localeCompare(OLDEST[product], 'en', { numeric: true }) >= 0
    ? ok(`${where} runs ${product} ${version}.`)
    : failed(`${where} runs ${product} ${version}, which is too old.`, `Upgrade to ${OLDEST[product]} or later.`);
}

export async function checkRedis(redis: RedisClient, config: Config): Promise<Result[]> {
  const where = nameRedis(config.redis);
  // Valkey also gives a redis_version, which stays at 7.2.
  const [valkey] = await infoField(redis, 'valkey_version');
  const [version] = valkey ? [valkey] : await infoField(redis, 'redis_version');
  const hidden =
    config.redis.kind === 'sentinel'
      ? warning(`${where} refuses INFO, by which the worker tells a primary from a replica.`, 'Allow this user INFO.')
      : ok(`${where} answers, and hides its version.`);
  const results = [version ? checkVersion(valkey ? 'Valkey' : 'Redis', version, where) : hidden];
  // Redis holds a script's keys against the ACL, for reading and writing, before it runs it.
  await redis.eval('return 1', 1, `${queuePrefix(config)}:cancel:meta`).catch((error: unknown) => {
    const fix = `Allow this user the @scripting commands, and the keys ~${queuePrefix(config)}:*`;
    results.push(failed(`Redis refuses scripts on the queue's keys: ${messageOf(error)}`, fix));
  });
  await tryKeyCheck(redis, config).catch((error: unknown) => {
    const fix = 'Allow this user PTTL on the timeout keys. If this is a Cluster, name it as one, with redis.cluster.';
    results.push(failed(`Redis refuses the key check, so a live key would protect no order: ${messageOf(error)}`, fix));
  });
  return results;
}

export async function checkEviction(redis: RedisClient, config: Config): Promise<Result> {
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

export async function checkClocks(db: Knex, redis?: RedisClient): Promise<Result[]> {
  const clock = new Clock();
  // The first reading may include the time that it took to connect.
  for (let readings = 0; readings < 3; readings++) {
    await clock.sync(async () => ({ now: await readNow(db) }));
  }
  const skews = new Map([["This machine's", Date.now() - clock.now()]]);
  // Typed as numbers, but sent as text.
  const [seconds, micros]: unknown[] = (await redis?.time().catch(() => undefined)) ?? [];
  if (seconds) skews.set("Redis's", Number(seconds) * SECOND + Number(micros) / 1000 - clock.now());

  const results = [...skews]
    .filter(([, skew]) => Math.abs(skew) > MAX_SKEW)
    .map(([whose, skew]) =>
      warning(
        `${whose} clock is ${formatDuration(Math.abs(skew))} ${skew > 0 ? 'ahead of' : 'behind'} MySQL's, which decides when an order is due.`,
        "Run NTP on the shop's, MySQL's and Redis's machines.",
      ),
    );
  return results.length > 0 ? results : [ok(`They agree with MySQL's within ${formatDuration(MAX_SKEW)}.`)];
}
