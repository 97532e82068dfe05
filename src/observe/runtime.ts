import { randomBytes } from 'node:crypto';
import type { Config } from '../config/config.ts';
import type { Journal } from '../db/journal/journal.ts';
import { readNow } from '../db/query.ts';
import { HttpClient } from '../lib/http.ts';
import type { RedisClient } from '../lib/redis/connect.ts';
import { type Redact, redactor } from '../lib/secrets.ts';
import { Clock } from '../lib/time/clock.ts';
import { createLog, type Log } from './log.ts';
import { Meter } from './meter.ts';
import { Outages } from './outages.ts';

type Servers = { config: Config; journal: Journal; redis: RedisClient };

/** What everything that runs for one mapping shares. Nothing is kept at the level of a module. */
export type Runtime = Servers & {
  workerId: string;
  http: HttpClient;
  clock: Clock;
  log: Log;
  redact: Redact;
  meter: Meter;
  outages: Outages;
};

/** A command has its own output, and is `silent` in the log. */
export async function createRuntime({ config, journal, redis }: Servers, { silent = false } = {}): Promise<Runtime> {
  const redact = redactor(config.secrets);
  const log = await createLog(config.name, redact, silent);
  const clock = new Clock();
  await clock.sync(async () => ({ now: await readNow(journal.db) }));
  const base = { config, journal, redis, clock, log, redact, workerId: randomBytes(8).toString('hex') };
  return { ...base, http: new HttpClient(), meter: new Meter(clock), outages: new Outages(base) };
}
