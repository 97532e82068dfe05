/**
 * An alert stands for as long as its cause does. One worker compares the problems that MySQL shows with the alerts
 * that stand, raises the new ones and clears the gone ones. So a restart repeats none and loses none.
 *
 * That worker speaks for all the shards of a file, whoever holds their leases, so that one cause is one alert. It is
 * the one that holds the lease of the first shard within reach. A file without `shards` is one shard.
 */
import { serverOf } from '../../config/config.ts';
import { type Alert, standingAlerts } from '../../db/journal/alerts.ts';
import { buryOrphans } from '../../db/journal/dead-letters.ts';
import type { MappingSummary } from '../../db/journal/summary.ts';
import { ALIVE_FOR, type OutageReport } from '../../db/journal/workers.ts';
import { groupBy } from '../../lib/lists.ts';
import { SECOND } from '../../lib/time/units.ts';
import { sleep } from '../../lib/time/wait.ts';
import { type Facts, readFacts } from '../facts.ts';
import { allClear, type Definition, type Problem, problemOf } from '../problems/problem.ts';
import { outageProblem } from '../problems/workers.ts';
import { acrossShards, definitionsIn } from '../problems.ts';
import type { Alerts } from './alerts.ts';

/** What a heartbeat has found. While MySQL is away there is no `summary`, and once that has lasted, an `outage`. */
type Beat = { leading: boolean; summary?: MappingSummary; outage?: OutageReport };
type Shard = Beat & {
  alerts: Alerts;
  /** When MySQL was last out of reach, by `performance.now()`. */
  awayAt: number;
  /** Whether to read it. One that is not has no problem and no alert. */
  suspect: boolean;
  read?: { digest: string; facts: Facts };
};
type Reading = { name: string; alerts: Alerts; standing: Alert[]; found: Definition[] };

/** Shards meet one cause at different beats. Its alert waits until no more join for this long, to name them all. */
const GATHER_FOR = 4 * SECOND;
const GATHER_AT_MOST = 15 * SECOND;

export class AlertReview {
  private readonly shards = new Map<string, Shard>();
  /** By key, the problems that wait for more shards. */
  private gathering = new Map<string, { shards: number; since: number; grewAt: number }>();
  /** By server, the alerts that MySQL could not store, because they are about MySQL. */
  private readonly outages = new Map<string, { alert: Alert; alerts: Alerts }>();

  /** `names` are those of all the shards, in the file's order. */
  constructor(private readonly names: string[]) {}

  /** Call it after each heartbeat of each shard. */
  heard(alerts: Alerts, { leading, summary, outage }: Beat): void {
    const { config } = alerts.runtime;
    const { awayAt = Number.NEGATIVE_INFINITY, read } = this.shards.get(config.name) ?? {};
    const shard = {
      alerts,
      leading,
      summary,
      outage,
      read,
      suspect: false,
      awayAt: summary ? awayAt : performance.now(),
    };
    this.shards.set(config.name, { ...shard, suspect: isSuspect(shard) });
    alerts.sendsStored = leading && !!summary?.pending;
    if (outage || this.outages.size > 0) this.reviewServer(serverOf(config));
  }

  /** Does nothing unless these are the alerts of the shard that speaks for all. */
  async runOnce(alerts: Alerts, stop: AbortSignal): Promise<void> {
    if (this.speaker()?.alerts !== alerts) return;
    const began = performance.now();
    const readings: Reading[] = [];
    const unknown = new Set<string>();
    for (const name of this.names) {
      const shard = this.shards.get(name);
      if (shard?.summary && !shard.suspect) continue;
      const read = async (): Promise<unknown> => shard && readings.push(await this.read(name, shard));
      if (stop.aborted || !shard?.summary || !(await shard.alerts.runtime.outages.guard('alerting', read)))
        unknown.add(name);
    }
    const cost = performance.now() - began;
    if (stop.aborted) return;
    await alerts.runtime.outages.guard('alerts', () => this.reconcile(readings, unknown));
    // Counting a great many dead letters must not keep the database busy.
    if (readings.length > 0) await sleep(Math.min(SECOND / 2 + 10 * cost, 10 * SECOND), stop);
  }

  private speaker(): Shard | undefined {
    const name =
      this.names.find((one) => this.shards.get(one)?.summary) ?? this.names.find((one) => this.shards.has(one));
    const shard = this.shards.get(name ?? '');
    return shard?.leading ? shard : undefined;
  }

  private async read(name: string, { alerts, summary, awayAt }: Shard): Promise<Reading> {
    const { journal, config } = alerts.runtime;
    // The alerts first, or one that is raised in between would be cleared at once.
    const standing = await standingAlerts(journal);
    const facts = await readFacts(journal, config);
    // A heartbeat may have come meanwhile.
    const shard = Object.assign(this.shards.get(name)!, { read: { digest: summary!.digest, facts } });
    shard.suspect = standing.length > 0 || isSuspect(shard);
    // During a rolling deploy, a step that only the new workers know is not gone.
    const steps = facts.workers.flatMap((worker) => worker.steps);
    if (steps.length > 0 && facts.waiting.length > 0) await buryOrphans(journal, steps);
    // After an outage, the other workers need a moment to be heard again.
    const returning = performance.now() - awayAt < ALIVE_FOR + SECOND;
    const found = alertable(facts, shard).map((one) =>
      one.key === 'lost-workers' && returning ? { ...one, covered: true } : one,
    );
    return { name, alerts, standing, found };
  }

  /** An alert is stored with the first shard that had its problem, and stays there until no shard has it. */
  private async reconcile(readings: Reading[], unknown: Set<string>): Promise<void> {
    const standing = groupBy(
      readings.flatMap(({ alerts, standing: own }) => own.map((alert) => ({ alerts, alert }))),
      ({ alert }) => alert.key,
    );
    const fresh = readings.map(({ name, found }) => ({
      name,
      problems: found.flatMap((one) => (one.covered || standing.has(one.key) ? [] : problemOf(one))),
    }));
    const [first] = fresh;
    for (const problem of this.names.length > 1 ? this.gathered(acrossShards(fresh)) : (first?.problems ?? []))
      await readings.find(({ name }) => name === (problem.shards?.[0] ?? name))?.alerts.raise(problem);

    const found = new Set(readings.flatMap((reading) => reading.found.map(({ key }) => key)));
    for (const [key, own] of standing) {
      if (found.has(key) || own[0].alert.shards?.some((name) => unknown.has(name))) continue;
      for (const [index, { alerts, alert }] of own.entries()) await alerts.clear(alert, { tell: index === 0 });
    }
  }

  private gathered(problems: Problem[]): Problem[] {
    const now = performance.now();
    const byKey = [...groupBy(problems, ({ key }) => key).values()].map(([problem]) => problem);
    this.gathering = new Map(
      byKey.map(({ key, shards = [] }) => {
        const known = this.gathering.get(key) ?? { shards: 0, since: now, grewAt: now };
        return [key, shards.length > known.shards ? { ...known, shards: shards.length, grewAt: now } : known];
      }),
    );
    return byKey.filter(({ key }) => {
      const { shards, since, grewAt } = this.gathering.get(key)!;
      return shards === this.names.length || now - grewAt >= GATHER_FOR || now - since >= GATHER_AT_MOST;
    });
  }

  private reviewServer(server: string): void {
    const away = [...this.shards].filter(
      ([, { summary, alerts }]) => !summary && serverOf(alerts.runtime.config) === server,
    );
    const [standing, outage] = [this.outages.get(server), away.find(([, shard]) => shard.outage)?.[1].outage];
    const alerts = this.speaker()?.alerts;
    if (standing && away.length === 0) {
      this.outages.delete(server);
      standing.alerts.notifyWithoutMysql(allClear(standing.alert));
    } else if (outage && alerts && !standing) {
      const problems = [problemOf(outageProblem(outage))];
      const [alert] = this.names.length > 1 ? acrossShards(away.map(([name]) => ({ name, problems }))) : problems;
      this.outages.set(server, { alert: alert!, alerts });
      alerts.notifyWithoutMysql(alert!);
    }
  }
}

/** The facts that were last read still hold while the summary is the same, though time alone may make a problem of them. */
function isSuspect(shard: Shard): boolean {
  const { summary, read } = shard;
  if (!summary || !read?.facts.state || summary.pending || summary.digest !== read.digest) return true;
  return alertable({ ...read.facts, state: { ...read.facts.state, now: summary.now } }, shard).length > 0;
}

/** A backlog is alerted once it is `overdue`. A worker that asks is running, whatever the table says. */
function alertable(facts: Facts, { alerts }: Shard): Definition[] {
  return definitionsIn(facts, alerts.runtime.config).filter(
    ({ key, level }) => level !== 'notice' && key !== 'backlog' && key !== 'no-worker',
  );
}
