/** `npm run bench`. docs/performance.md explains the method. */
import { resolve } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { CONTENDERS } from './contenders.ts';
import { print } from './report/print.ts';
import type { Report } from './report/report.ts';
import { store } from './report/store.ts';
import { type Options, type Rig, withRig } from './rig.ts';
import { backlog } from './scenarios/backlog.ts';
import { burst } from './scenarios/burst.ts';
import { calls } from './scenarios/calls.ts';
import { checkouts, mall } from './scenarios/checkouts.ts';
import { deadlocks } from './scenarios/deadlocks.ts';
import { hot } from './scenarios/hot.ts';
import { idle } from './scenarios/idle.ts';
import { lateness } from './scenarios/lateness.ts';
import { noIndex } from './scenarios/no-index.ts';
import { scale } from './scenarios/scale.ts';
import { shardKeys } from './scenarios/shard-keys.ts';
import { shards } from './scenarios/shards.ts';
import { status } from './scenarios/status.ts';
import { stress } from './scenarios/stress.ts';

const SCENARIOS = {
  checkouts,
  mall,
  calls,
  hot,
  deadlocks,
  backlog,
  lateness,
  burst,
  idle,
  scale,
  shards,
  'shard-keys': shardKeys,
  stress,
  'no-index': noIndex,
  status,
} satisfies Record<string, (rig: Rig) => Promise<Report>>;
type Scenario = keyof typeof SCENARIOS;

function parseScale(text: string): number {
  const share = Number(text);
  if (share > 0 && share <= 1) return share;
  throw new InvalidArgumentError('Give a number above 0 and up to 1, such as 0.05.');
}

function parseContenders(text: string): string[] {
  const names = text.split(',');
  if (names.every((name) => Object.hasOwn(CONTENDERS, name))) return names;
  throw new InvalidArgumentError(`Choose from ${Object.keys(CONTENDERS).join(', ')}.`);
}

const command: Command = new Command('npm run bench --')
  .addArgument(
    new Argument('[scenario...]').choices([...Object.keys(SCENARIOS), 'all']).default(['checkouts'], 'checkouts'),
  )
  .option('--only <names>', `compare only these: ${Object.keys(CONTENDERS).join(', ')}`, parseContenders)
  .option('--scale <share>', 'a smaller run, such as 0.05', parseScale, 1)
  .option('--baseline <command>', "also run another build's order-timeout command", (path) => resolve(path))
  .option('--profile', 'write a CPU profile of each run of the worker to bench/profiles/')
  .option('--write', 'store the results, and rewrite the tables and the chart of docs/performance.md')
  .parse();

const options = command.opts<Options & { write?: boolean }>();
if (process.platform !== 'linux')
  command.error('The benchmark reads memory and CPU time from /proc, so it needs Linux.');
if (options.write && (options.scale < 1 || options.only || options.profile)) {
  command.error('--write stores only full runs. Leave out --scale, --only and --profile.');
}
const [asked] = command.processedArgs as [(Scenario | 'all')[]];
const names = (Object.keys(SCENARIOS) as Scenario[]).filter((name) => asked.includes(name) || asked.includes('all'));

await withRig(options, async (rig) => {
  if (options.scale < 1)
    console.log(`At scale ${options.scale} the figures say little: the targets are for a full run.`);
  for (const name of names) {
    console.error(`Running ${name}`);
    const began = Date.now();
    try {
      const report = await SCENARIOS[name](rig);
      console.error(`  took ${Math.round((Date.now() - began) / 1000)} s`);
      print(report);
      if (options.write) store(rig, name, report);
    } catch (error) {
      // The other scenarios are still worth their time.
      console.error(`${name} failed:`, error);
      process.exitCode = 1;
    }
  }
});
