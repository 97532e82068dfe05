/** What this worker cannot do right now. Each part reports its own trouble, and clears it when it works again. */

import type { Config } from '../config/config.ts';
import { nameDatabase } from '../db/first-contact.ts';
import type { OutageReport } from '../db/journal/workers.ts';
import { isBug, messageOf, propertyOf } from '../lib/errors.ts';
import { Failure, Outage } from '../lib/failure.ts';
import { nameRedis } from '../lib/redis/connect.ts';
import { isRefusal } from '../lib/redis/time-left.ts';
import type { Redact } from '../lib/secrets.ts';
import type { Clock } from '../lib/time/clock.ts';
import { MINUTE, SECOND } from '../lib/time/units.ts';
import { sayStored, stored, type Text } from '../lib/words/text.ts';
import type { Log } from './log.ts';

type Server = OutageReport['server'];

/** Trouble that is over at the next try, such as a dropped connection, is not worth an alert. */
const BLIP = 2 * SECOND;
/** A part with work retries within seconds. One that has been quiet this long has no work left to fail at. */
const FORGET_AFTER = MINUTE;
const UNREACHABLE = 'unreachable';
const DROPPED_FOR_IDLENESS = 4031;
const LEAVING = /SERVER_SHUTDOWN|INTERACTION_TIMEOUT/;

export class Outages {
  private readonly open = new Map<string, OutageReport>();
  /** What each source's trouble was logged as. Sources with one cause share a line, at its start and at its end. */
  private readonly causes = new Map<string, string>();
  /** The refusals that have been logged since all was last well. */
  private readonly refusals = new Set<string>();

  constructor(private readonly runtime: { config: Config; clock: Clock; log: Log; redact: Redact }) {}

  /** Returns whether `work` succeeded. */
  async guard(source: string, work: () => Promise<unknown>, server: Server = 'mysql'): Promise<boolean> {
    try {
      await work();
      this.clear(source);
      return true;
    } catch (error) {
      this.report(source, error, server);
      return false;
    }
  }

  report(source: string, error: unknown, suspect: Server = 'mysql'): void {
    const { config, clock, log, redact } = this.runtime;
    const server = error instanceof Outage ? error.server : isBug(error) ? 'worker' : suspect;
    const where = { mysql: nameDatabase(config.database), redis: nameRedis(config.redis), worker: 'A bug' }[server];
    const quote = server === 'mysql' ? mysqlText(error) : textIn(error);
    // A `redis` step may use a Redis of its own, and names it.
    const named: Text = server === 'redis' && error instanceof Outage ? quote : { code: 'at', where, quote };
    const message = stored(named, (part) => redact(part).slice(0, 500));
    const known = this.open.get(source);
    const refusal = refusalIn(error);
    const cause = server === 'mysql' && !refusal && isUnreachable(error) ? UNREACHABLE : message;
    if (this.current().length === 0) this.refusals.clear();
    // A server that was away may come back and refuse the worker. That needs another fix, so it is logged too.
    const news = !known || (refusal !== undefined && !this.refusals.has(refusal));
    if (refusal) this.refusals.add(refusal);
    if (news && !this.stands(cause))
      log.error({ source, err: error }, `${source} failed, and will be tried again. ${sayStored(message)}`);
    this.causes.set(source, cause);
    const now = clock.now();
    this.open.set(source, { server, source, message, since: Math.min(known?.since ?? now, now), lastSeen: now });
  }

  clear(source: string): void {
    const cause = this.causes.get(source);
    if (!this.open.delete(source) || this.stands(cause)) return;
    this.runtime.log.info({ source }, `${cause === UNREACHABLE ? 'MySQL' : source} works again`);
  }

  /** When MySQL is back, whatever still cannot work will say so again. */
  clearServer(server: Server, except: string): void {
    for (const outage of this.open.values())
      if (outage.server === server && outage.source !== except) this.clear(outage.source);
  }

  current(): OutageReport[] {
    const now = this.runtime.clock.now();
    for (const [source, { lastSeen }] of this.open)
      if (Math.abs(now - lastSeen) > FORGET_AFTER) this.open.delete(source);
    return [...this.open.values()];
  }

  /** Those that a later try has confirmed. */
  lasting(): OutageReport[] {
    return this.current().filter(({ since, lastSeen }) => lastSeen - since >= BLIP);
  }

  private stands(cause: string | undefined): boolean {
    return this.current().some(({ source }) => this.causes.get(source) === cause);
  }
}

/** Where MySQL has said nothing there is nothing to quote, so the worker's own words stand in, in any language. */
export function mysqlText(error: unknown): Text {
  for (let cause = error; cause instanceof Error; cause = cause.cause) {
    if (propertyOf(cause, 'code') === 'ETIMEDOUT') return { code: 'MySQL is silent' };
    if (cause.name === 'KnexTimeoutError') return { code: 'no free connection' };
  }
  return textIn(error);
}

function textIn(error: unknown): Text {
  return error instanceof Outage || error instanceof Failure ? error.text : messageOf(error);
}

/** The code with which a server that is there has said no. */
function refusalIn(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (isRefusal(error)) return error.message.split(' ')[0];
  const code = String(propertyOf(error, 'code'));
  return /^(ER|AUTH|HANDSHAKE|PUBLIC_KEY)_/.test(code) && !LEAVING.test(code) ? code : refusalIn(error.cause);
}

/** A server that goes away resets one part's connection, refuses the next one's, and lets a third time out. */
function isUnreachable(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const lost = propertyOf(error, 'fatal') === true || propertyOf(error, 'code') === DROPPED_FOR_IDLENESS;
  return lost || error.name === 'KnexTimeoutError' || isUnreachable(error.cause);
}
