/** What this worker cannot do right now. Each part reports its own trouble, and clears it when it works again. */
import type { Config } from '../config/config.ts';
import { messageOf } from '../errors.ts';
import type { OutageReport } from '../journal/workers.ts';
import type { Log } from '../log.ts';
import { nameRedis } from '../redis/connect.ts';
import type { Redact } from '../secrets.ts';
import { nameDatabase } from '../sql/connect.ts';
import type { Clock } from '../time/clock.ts';
import { MINUTE, SECOND } from '../time/units.ts';
import { Outage } from './failure.ts';

type Server = OutageReport['server'];

/** Trouble that is over at the next try, such as a dropped connection, is not worth an alert. */
const BLIP = 2 * SECOND;
/** A part with work retries within seconds. One that has been quiet this long has no work left to fail at. */
const FORGET_AFTER = MINUTE;

export class Outages {
  private readonly open = new Map<string, OutageReport>();

  constructor(private readonly parts: { config: Config; clock: Clock; log: Log; redact: Redact }) {}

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
    const { config, clock, log, redact } = this.parts;
    const server = error instanceof Outage ? error.server : suspect;
    const where = server === 'mysql' ? nameDatabase(config.database) : nameRedis(config.redis);
    // A `redis` step may use a Redis of its own, and names it.
    const named = server === 'redis' && error instanceof Outage ? messageOf(error) : `${where}: ${messageOf(error)}`;
    const message = redact(named).slice(0, 500);
    const known = this.open.get(source);
    // A server that is away fails every part. One line says it.
    if (!known && !this.current().some((other) => other.message === message))
      log.error({ source, err: error }, `${source} failed, and will be tried again. ${message}`);
    this.open.set(source, { server, source, message, since: known?.since ?? clock.now(), lastSeen: clock.now() });
  }

  clear(source: string): void {
    if (this.open.delete(source)) this.parts.log.info({ source }, `${source} works again`);
  }

  /** When MySQL is back, whatever still cannot work will say so again. */
  clearServer(server: Server, except: string): void {
    for (const outage of this.open.values())
      if (outage.server === server && outage.source !== except) this.clear(outage.source);
  }

  current(): OutageReport[] {
    const now = this.parts.clock.now();
    for (const [source, { lastSeen }] of this.open) if (now - lastSeen > FORGET_AFTER) this.open.delete(source);
    return [...this.open.values()];
  }

  /** Those that a later try has confirmed. */
  lasting(): OutageReport[] {
    return this.current().filter(({ since, lastSeen }) => lastSeen - since >= BLIP);
  }
}
