import { randomBytes } from 'node:crypto';
import type { Config } from '../config/config.ts';
import type { Journal } from '../db/journal/journal.ts';
import { readNow } from '../db/query.ts';
import { HttpClient } from '../lib/http.ts';
import type { RedisClient } from '../lib/redis/connect.ts';
import { type Redact, redactor } from '../lib/secrets.ts';
import { Clock } from '../lib/time/clock.ts';
import { LockedRows } from './locked-rows.ts';
import { createLog, type Log } from './log.ts';
import { Meter } from './meter.ts';
import { Outages } from './outages.ts';

type Servers = { config: Config; journal: Journal; redis: RedisClient };

/** What all mappings of a process have in common. Nothing is kept at the level of a module. */
export type Common = { workerId: string; http: HttpClient; log: Log; redact: Redact };

/** What everything that runs for one mapping shares. */
export type Runtime = Servers & Common & { clock: Clock; meter: Meter; outages: Outages; lockedRows: LockedRows };

/** A command has its own output, and is `silent` in the log. */
export async function createCommon(configs: Config[], { silent = false } = {}): Promise<Common> {
  const redact = redactor(configs.flatMap(({ secrets }) => secrets));
  const log = await createLog(redact, silent);
  return { workerId: randomBytes(8).toString('hex'), http: new HttpClient(), log, redact };
}

export async function createRuntime({ config, journal, redis }: Servers, common: Common): Promise<Runtime> {
  const clock = new Clock();
  await clock.sync(async () => ({ now: await readNow(journal.db) }));
  const base = { ...common, config, journal, redis, clock, log: common.log.child({ name: config.name }) };
  return { ...base, meter: new Meter(clock), outages: new Outages(base), lockedRows: new LockedRows() };
}
