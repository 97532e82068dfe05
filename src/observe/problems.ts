/**
 * What is wrong right now, across all workers. Alerts, `status`, the metrics and the page all ask here. Pure.
 * A new problem is one definition in `problems/`, and its two wordings in `lib/words/`.
 */
import type { Config } from '../config/config.ts';
import { groupBy } from '../lib/lists.ts';
import type { Facts } from './facts.ts';
import { ofScan } from './problems/overdue.ts';
import { ofPauses } from './problems/pauses.ts';
import { type Definition, type Problem, problemOf, worded } from './problems/problem.ts';
import { ofFailures, ofLetters, ofSlowSteps } from './problems/steps.ts';
import { ofServers, ofWorkers } from './problems/workers.ts';

const FINDERS = [ofServers, ofPauses, ofLetters, ofFailures, ofSlowSteps, ofScan, ofWorkers];
const LEVELS = ['critical', 'warning', 'notice'];

/** `problems` have the most pressing first. `notices` are worth knowing, although nothing is wrong with the worker. */
export type Verdict = { problems: Problem[]; notices: Problem[] };

export function verdictOn(facts: Facts, config: Config): Verdict {
  const all = byLevel(definitionsIn(facts, config).flatMap((one) => (one.covered ? [] : problemOf(one))));
  return {
    problems: all.filter(({ level }) => level !== 'notice'),
    notices: all.filter(({ level }) => level === 'notice'),
  };
}

export function definitionsIn(facts: Facts, config: Config): Definition[] {
  return FINDERS.flatMap((find) => find(facts, config)).flatMap((one) => one || []);
}

/** The problems of one file's shards. What several of them have is one problem, which names them. */
export function acrossShards(shards: { name: string; problems: Problem[] }[]): Problem[] {
  const all = shards.flatMap(({ name, problems }) => problems.map((problem) => ({ name, problem })));
  const merged = [...groupBy(all, ({ problem }) => `${problem.key} ${problem.trouble.kind}`).values()].map((own) => {
    const { problem } = own.reduce((most, one) =>
      (one.problem.orders ?? 0) > (most.problem.orders ?? 0) ? one : most,
    );
    const count = own.reduce((total, one) => total + (one.problem.orders ?? 0), 0);
    const trouble = 'count' in problem.trouble ? { ...problem.trouble, count } : problem.trouble;
    return worded({ ...problemOf({ ...problem, trouble }), shards: own.map(({ name }) => name) });
  });
  return byLevel(merged);
}

export function verdictAcross(shards: (Verdict & { name: string })[]): Verdict {
  const notices = acrossShards(shards.map((shard) => ({ name: shard.name, problems: shard.notices })));
  return { problems: acrossShards(shards), notices };
}

function byLevel(problems: Problem[]): Problem[] {
  return problems.toSorted((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
}
