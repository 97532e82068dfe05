/** Frameworks change a key on its way to Redis. If recent orders have none under the configured name, this looks for it. */
import type { Config } from '../../config/config.ts';
import type { Order } from '../../db/shop/orders.ts';
import { connectRedis, firstAttempt, type RedisAddress, type RedisClient } from '../../lib/redis/connect.ts';
import { timeLeft } from '../../lib/redis/time-left.ts';
import { decodeKey, type KeyFormat } from '../../lib/redis/timeout-keys.ts';
import { nodesToHear } from '../../schedule/listener.ts';
import { type Finding, failed, ok, type Result, warning } from '../checks/check.ts';
import type { ShopContext } from '../context.ts';

type FoundKey = { bytes: Buffer; db: number; format: KeyFormat; prefix: string; id: string };

/** In each db, SCAN looks at about this many times a thousand keys. */
const MAX_ROUNDS = 50;
const MAX_FOUND = 1000;
const USUAL_DBS = 16;
const LIKELY_NAME = /^(?=.*order).*(timeout|expir|unpaid|cancel|close|delay)/is;
const NO_KEYS = 'Found no timeout key. Orders are cancelled without keys too, but nothing then checks their deadlines.';

export function shopSetsKeys(findings: Finding[]): boolean {
  return findings.some(({ check, message }) => check === 'keys' && message !== NO_KEYS);
}

export async function checkKeys(context: ShopContext, latest: Order[]): Promise<Result> {
  const { config, redis, orders, journal } = context;
  const unpaid = latest.filter((order) => order.unpaid).map(({ id }) => id);
  const lefts = await timeLeft(redis, config, unpaid);
  const live = lefts.filter((left) => left >= 0).length;
  if (live > 0) return ok(`Live keys: ${live} of the newest ${unpaid.length} unpaid orders.`);
  if (lefts.includes(-1)) {
    const key = config.timeoutKeyPrefix + unpaid[lefts.indexOf(-1)];
    return warning(`The key ${key} has no TTL, so it never expires.`, 'Have the shop set it with EX.');
  }

  const found = await search(redis, config);
  const changed = found.filter((key) => settingsFor(config, key).length > 0);
  const ours = changed.filter(({ id }) => unpaid.includes(id));
  const certain = ours.find(({ prefix }) => prefix.endsWith(config.timeoutKeyPrefix));
  const best = certain ?? ours[0] ?? changed.find(({ prefix }) => prefix.endsWith(config.timeoutKeyPrefix));
  if (best) {
    const message = `The shop ${certain ? 'writes' : 'may be writing'} its keys under another name or db: found ${shown(best.bytes)} in db ${best.db}.`;
    return (certain ? failed : warning)(message, `Set ${settingsFor(config, best).join(' and ')}`);
  }

  const named = found.filter((key) => !changed.includes(key));
  const ids = named.flatMap(({ id }) => orders.parseId(id) ?? []);
  if (named[0] && (await orders.read(journal.db, ids)).size === 0) {
    return warning(
      `Found ${shown(named[0].bytes)}, but no order has that ${config.orders.id}.`,
      `End each key in the order's ${config.orders.id}, or set orders.id to the column that the keys hold.`,
    );
  }
  if (named[0]) return ok(`The shop writes keys such as ${shown(named[0].bytes)}.`);
  return warning(
    NO_KEYS,
    `Have the shop run SET ${config.timeoutKeyPrefix}<id> 1 EX <seconds> for each new order. Place one, and run this again.`,
  );
}

function settingsFor(config: Config, { format, prefix, db }: FoundKey): string[] {
  return [
    format !== config.timeoutKeyFormat && `timeoutKeyFormat: ${format}`,
    prefix !== config.timeoutKeyPrefix && `timeoutKeyPrefix: ${JSON.stringify(prefix)}`,
    db !== config.redis.db && `the Redis URL's db to /${db}`,
  ].filter((setting) => setting !== false);
}

async function search(redis: RedisClient, config: Config): Promise<FoundKey[]> {
  const found: FoundKey[] = [];
  const dbs = config.redis.kind === 'cluster' ? [0] : await dbsInUse(redis);
  for (const node of nodesToHear({ config, redis })) {
    for (const db of dbs) found.push(...(await searchDb(config, { ...node, db })));
  }
  return found;
}

async function dbsInUse(redis: RedisClient): Promise<number[]> {
  const info = await redis.info('keyspace').catch(() => undefined);
  if (info === undefined) return Array.from({ length: USUAL_DBS }, (_, db) => db);
  return [...info.matchAll(/^db(\d+):/gm)].map(([, db]) => Number(db)).slice(0, USUAL_DBS);
}

async function searchDb(config: Config, address: RedisAddress): Promise<FoundKey[]> {
  const client = connectRedis(address);
  const found: FoundKey[] = [];
  try {
    await firstAttempt(client);
    let cursor = '0';
    for (let round = 0; round < MAX_ROUNDS && found.length < MAX_FOUND; round++) {
      const [next, keys] = await client.scanBuffer(cursor, 'COUNT', 1000);
      found.push(...keys.flatMap((bytes) => readKey(config, bytes, address.db) ?? []));
      cursor = next.toString();
      if (cursor === '0') break;
    }
  } catch {
    // A host may forbid SCAN or other dbs. Then there is nothing to show.
  } finally {
    client.disconnect();
  }
  return found;
}

function readKey({ timeoutKeyPrefix }: Config, bytes: Buffer, db: number): FoundKey | undefined {
  for (const format of ['jdk', 'json', 'plain'] as const) {
    const name = decodeKey(format, bytes);
    if (name === undefined) continue;
    if (/^\{?order-timeout:/.test(name) && !name.startsWith(timeoutKeyPrefix)) return undefined;
    const at = name.indexOf(timeoutKeyPrefix);
    if (at < 0 && !LIKELY_NAME.test(name)) return undefined;
    const end = at >= 0 ? at + timeoutKeyPrefix.length : name.search(/[a-z\d-]*$/i);
    return { bytes, db, format, prefix: name.slice(0, end), id: name.slice(end) };
  }
  return undefined;
}

/** As redis-cli prints it. */
function shown(bytes: Buffer): string {
  const text = bytes.subarray(0, 200).toString('latin1').replace(/["\\]/g, '\\$&');
  return `"${text.replace(/[^ -~]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`)}"`;
}
