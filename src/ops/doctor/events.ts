/** Only a probe proves that `expired` events arrive: some hosts answer OK to CONFIG SET and do nothing. */
import { randomBytes } from 'node:crypto';
import type { Config } from '../../config/config.ts';
import { messageOf } from '../../lib/errors.ts';
import { connectRedis, firstAttempt, nameRedis, type RedisAddress, type RedisClient } from '../../lib/redis/connect.ts';
import { SECOND } from '../../lib/time/units.ts';
import { settlesWithin, sleep } from '../../lib/time/wait.ts';
import { expiredChannel, nodesToHear } from '../../schedule/listener.ts';
import { failed, ok, type Result, warning } from '../checks/check.ts';

const KEY_LIFE = 20;
const PATIENCE = 2 * SECOND;
/** Enough to hit a slot of each master of a large cluster. */
const MAX_NAMES = 2000;

export async function checkEvents(redis: RedisClient, config: Config, setsKeys: boolean): Promise<Result[]> {
  return Promise.all(nodesToHear({ config, redis }).map((address) => probe(address, setsKeys)));
}

async function probe(address: RedisAddress, setsKeys: boolean): Promise<Result> {
  const where = `${nameRedis(address)}, db ${address.db}`;
  const [subscriber, writer] = [connectRedis(address), connectRedis(address)];
  try {
    await Promise.all([firstAttempt(subscriber), firstAttempt(writer)]);
    const prefix = `order-timeout:probe:${randomBytes(8).toString('hex')}:`;
    const heard = new Promise<void>((resolve) => {
      subscriber.on('message', (_channel: string, key: string) => key.startsWith(prefix) && resolve());
    });
    await subscriber.subscribe(expiredChannel(address));
    const key = await setProbe(writer, prefix);
    // Asking makes Redis collect the key as soon as it is overdue.
    while ((await writer.pttl(key)) >= 0) await sleep(KEY_LIFE);
    if (await settlesWithin(PATIENCE, heard)) return ok(`A probe key's expired event arrived from ${where}.`);
    const message = `No expired event arrived from ${where}. The worker would find orders by its scan alone.`;
    const fix =
      "Add Ex to notify-keyspace-events: in redis.conf, or in the host's console, where CONFIG SET may do nothing.";
    // A shop that sets no keys has no use for events.
    return setsKeys ? failed(message, fix) : warning(message, `If the shop is to set keys: ${fix}`);
  } catch (error) {
    return failed(
      `The probe was refused by ${where}: ${messageOf(error)}`,
      `Use the primary, with free memory, and a user who may write keys and subscribe to ${expiredChannel(address)}.`,
    );
  } finally {
    subscriber.disconnect();
    writer.disconnect();
  }
}

/** A cluster's master only takes names that fall in its own slots. */
async function setProbe(node: RedisClient, prefix: string): Promise<string> {
  for (let name = 1; ; name++) {
    try {
      await node.set(prefix + name, 1, 'PX', KEY_LIFE);
      return prefix + name;
    } catch (error) {
      if (name === MAX_NAMES || !/^(MOVED|ASK) /.test(messageOf(error))) throw error;
    }
  }
}
