/**
 * An alert stands for as long as its cause does. One worker compares the problems that MySQL shows with the alerts
 * that stand, raises the new ones and clears the gone ones. So a restart repeats none and loses none.
 *
 * That worker speaks for all the shards of a file, so that one cause is one alert. A file without `shards` is one shard.
 */
import { serverOf } from '../../config/config.ts';
import { type Alert, standingAlerts } from '../../db/journal/alerts.ts';
import { buryOrphans } from '../../db/journal/dead-letters.ts';
import type { MappingSummary } from '../../db/journal/summary.ts';
import { ALIVE_FOR, type OutageReport } from '../../db/journal/workers.ts';
import { groupBy } from '../../lib/lists.ts';
import { SECOND } from '../../lib/time/units.ts';
import { repeat, sleep } from '../../lib/time/wait.ts';
import { type Facts, readFacts } from '../facts.ts';
import { allClear, type Definition, type Problem, problemOf } from '../problems/problem.ts';
import { outageProblem } from '../problems/workers.ts';
import { acrossShards, definitionsIn } from '../problems.ts';
import type { Alerts } from './alerts.ts';
import { type Seen, speakerAmong } from './speaker.ts';

/** What a heartbeat has found. While MySQL is away there is no `summary`, and once that has lasted, an `outage`. */
type Beat = { leading: boolean; summary?: MappingSummary; outage?: OutageReport };
type Shard = Seen & {
  alerts: Alerts;
  summary?: MappingSummary;
  /** When MySQL was last out of reach, by `performance.now()`. */
  awayAt?: number;
  /** Whether to read it. One that is not has no problem and no alert. */
  suspect?: boolean;
  /** What the last review has read, and the summary's digest before that. */
  read?: { digest: string; facts: Facts };
};
type Reading = { name: string; alerts: Alerts; standing: Alert[]; found: Definition[] };

/** Shards meet one cause at different heartbeats. Its alert waits this long, to name them all. */
const GATHER_FOR = 6 * SECOND;

export class AlertReview {
  private readonly shards = new Map<string, Shard>();
  /** By key, since when a problem has waited for more shards. */
  private gathering = new Map<string, number>();
  /** By server, the alerts that MySQL could not store, because they are about MySQL. */
  private readonly outages = new Map<string, { alert: Alert; alerts: Alerts }>();

  /** `names` are those of all the shards, in the file's order. */
  constructor(
    private readonly names: string[],
    stop: AbortSignal,
  ) {
    void repeat(SECOND / 2, stop, () => this.runOnce(stop));
  }

  /** Call it after each heartbeat of each shard. */
  heard(alerts: Alerts, { leading, summary, outage }: Beat): void {
    const { config } = alerts.runtime;
    const shard: Shard = Object.assign(this.shards.get(config.name) ?? {}, { alerts, leading, away: !summary });
    this.shards.set(config.name, shard);
    if (summary) shard.summary = summary;
    else shard.awayAt = performance.now();
    shard.suspect = isSuspect(shard);
    alerts.sendsStored = leading && !!summary?.pending;
    if (outage) this.raiseOutage(serverOf(config), outage);
    else if (this.outages.size > 0) this.clearOutage(serverOf(config));
  }

  private async runOnce(stop: AbortSignal): Promise<void> {
    const speaker = this.speaker();
    if (!speaker) return;
    const began = performance.now();
    const readings: Reading[] = [];
    const unread = new Set<string>();
    for (const name of this.names) {
      const shard = this.shards.get(name);
      if (!shard || shard.away || stop.aborted) unread.add(name);
      else if (shard.suspect) {
        const read = async (): Promise<unknown> => readings.push(await readShard(name, shard));
        if (!(await shard.alerts.runtime.outages.guard('alerting', read))) unread.add(name);
      }
    }
    const cost = performance.now() - began;
    if (stop.aborted) return;
    await speaker.runtime.outages.guard('alerts', () => this.reconcile(readings, unread));
    // Counting a great many dead letters must not keep the database busy.
    if (readings.length > 0) await sleep(Math.min(SECOND / 2 + 10 * cost, 10 * SECOND), stop);
  }

  private speaker(): Alerts | undefined {
    return speakerAmong(this.names.flatMap((name) => this.shards.get(name) ?? []))?.alerts;
  }

  /** An alert is stored with the first shard that had its problem, and stays there until no shard has it. */
  private async reconcile(readings: Reading[], unread: Set<string>): Promise<void> {
    const standing = groupBy(
      readings.flatMap(({ alerts, standing: own }) => own.map((alert) => ({ alerts, alert }))),
      ({ alert }) => alert.key,
    );
    const fresh = readings.map(({ name, found }) => ({
      name,
      problems: found.flatMap((one) => (one.covered || standing.has(one.key) ? [] : problemOf(one))),
    }));
    for (const problem of this.gathered(this.merged(fresh)))
      await readings.find(({ name }) => name === (problem.shards?.[0] ?? name))?.alerts.raise(problem);

    const found = new Set(readings.flatMap((reading) => reading.found.map(({ key }) => key)));
    for (const [key, own] of standing) {
      if (found.has(key) || own[0].alert.shards?.some((name) => unread.has(name))) continue;
      for (const [index, { alerts, alert }] of own.entries()) await alerts.clear(alert, { tell: index === 0 });
    }
  }

  private merged(shards: { name: string; problems: Problem[] }[]): Problem[] {
    return this.names.length > 1 ? acrossShards(shards) : shards.flatMap(({ problems }) => problems);
  }

  /** One problem for each key, once every shard has it or it has waited for the others. */
  private gathered(problems: Problem[]): Problem[] {
    const now = performance.now();
    this.gathering = new Map(problems.map(({ key }) => [key, this.gathering.get(key) ?? now]));
    const byKey = [...groupBy(problems, ({ key }) => key).values()].map(([problem]) => problem);
    return byKey.filter(
      ({ key, shards = this.names }) =>
        shards.length === this.names.length || now - this.gathering.get(key)! >= GATHER_FOR,
    );
  }

  private raiseOutage(server: string, outage: OutageReport): void {
    const alerts = !this.outages.has(server) && this.speaker();
    if (!alerts) return;
    const problems = [problemOf(outageProblem(outage))];
    for (const alert of this.merged(this.awayOn(server).map((name) => ({ name, problems })))) {
      this.outages.set(server, { alert, alerts });
      alerts.notifyWithoutMysql(alert);
    }
  }

  private clearOutage(server: string): void {
    const standing = this.outages.get(server);
    if (!standing || this.awayOn(server).length > 0) return;
    this.outages.delete(server);
    standing.alerts.notifyWithoutMysql(allClear(standing.alert));
  }

  private awayOn(server: string): string[] {
    const configs = [...this.shards.values()].flatMap(({ away, alerts }) => (away ? alerts.runtime.config : []));
    return configs.filter((config) => serverOf(config) === server).map(({ name }) => name);
  }
}

async function readShard(name: string, shard: Shard): Promise<Reading> {
  const { alerts, summary, awayAt = Number.NEGATIVE_INFINITY } = shard;
  const { journal, config } = alerts.runtime;
  // The alerts first, or one that is raised in between would be cleared at once.
  const standing = await standingAlerts(journal);
  const facts = await readFacts(journal, config);
  shard.read = { digest: summary!.digest, facts };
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

/** While the summary is unchanged the last facts still hold. They are judged again, since time alone can make a problem. */
function isSuspect(shard: Shard): boolean {
  const { away, summary, read } = shard;
  if (away || !summary || !read?.facts.state || summary.pending || summary.digest !== read.digest) return true;
  return alertable({ ...read.facts, state: { ...read.facts.state, now: summary.now } }, shard).length > 0;
}

/** A backlog raises no alert until it is `overdue`, and `no-worker` cannot be true while this one runs. */
function alertable(facts: Facts, { alerts }: Shard): Definition[] {
  return definitionsIn(facts, alerts.runtime.config).filter(
    ({ key, level }) => level !== 'notice' && key !== 'backlog' && key !== 'no-worker',
  );
}
