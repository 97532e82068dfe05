import { openShop } from '../cancel/shop.ts';
import type { Config } from '../config/config.ts';
import { firstAttempt } from '../lib/redis/connect.ts';
import { controller } from '../lib/time/wait.ts';
import { createCommon, createRuntime } from '../observe/runtime.ts';
import { verifyReads } from '../ops/checks/start.ts';
import { Shadow } from '../ops/shadow/shadow.ts';
import { Shared } from './shared.ts';

export async function runShadow(configs: Config[], options: { migrate: boolean }): Promise<{ stop(): Promise<void> }> {
  const common = await createCommon(configs);
  const stopping = controller();
  const shared = new Shared(configs, common, common.log, stopping.signal);
  for (const config of configs) {
    const [db, redis] = [await shared.database(config), shared.redis(config.redis)];
    const shop = await openShop(db, config);
    const journal = { db, name: config.name };
    await verifyReads({ config, journal, ...shop });
    await shared.prepareTables(config, db, options.migrate);
    await firstAttempt(redis);
    const runtime = await createRuntime({ config, journal, redis }, common);
    await new Shadow({ ...runtime, ...shop }).start(stopping.signal);
  }
  common.log.info({ shadow: true }, 'worker ready');
  return { stop: async () => stopping.abort() };
}
