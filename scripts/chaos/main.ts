/** `npm run chaos`. Exit 0 if every seed passes, 1 if the audit fails one, 2 for bad usage or a run that broke. */
import { writeFile } from 'node:fs/promises';
import { Command, InvalidArgumentError, Option } from 'commander';
import { buildCopy } from '../build-copy.ts';
import { Scratch } from '../servers/scratch.ts';
import { type RunOptions, runSeed } from './run.ts';
import { applySabotage, SABOTAGES, type Sabotage } from './sabotage.ts';

type Options = { seed: number; seeds?: number[]; seconds: number; parallel: number; sabotage?: Sabotage };

const CASES_SHOWN = 3;

const options = new Command('npm run chaos --')
  .description('Breaks workers, servers, connections and services under a busy shop, then audits the books.')
  .option('--seed <n>', 'the seed of the orders and the faults', wholeNumber, 1)
  .addOption(new Option('--seeds <from-to>', 'several seeds, such as 1-20').argParser(range).conflicts('seed'))
  .option('--seconds <n>', 'how long faults go on; each happens at least once', wholeNumber, 35)
  .option('--parallel <n>', 'how many seeds run side by side', wholeNumber, 2)
  .addOption(
    new Option('--sabotage <part>', 'take a safeguard out; the audit must fail').choices(Object.keys(SABOTAGES)),
  )
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse()
  .opts<Options>();

try {
  process.exit((await runAll(options)) ? 0 : 1);
} catch (error) {
  console.error(error);
  process.exit(2);
}

async function runAll({ seed, seeds = [seed], seconds, parallel, sabotage }: Options): Promise<boolean> {
  console.log(sabotage ? `Building the worker without its ${sabotage}` : 'Building the worker');
  const { dir } = new Scratch('chaos');
  const entry = await buildCopy(dir);
  if (sabotage) await applySabotage(dir, sabotage);
  const waiting = seeds.values();
  const failed: number[] = [];
  async function takeSeeds(): Promise<void> {
    for (const next of waiting) if (!(await runOne({ seed: next, seconds, entry }))) failed.push(next);
  }
  await Promise.all(Array.from({ length: Math.min(parallel, seeds.length) }, takeSeeds));
  const failures = failed.length > 0 ? ` Failed: ${failed.join(', ')}.` : '';
  console.log(`\n${seeds.length - failed.length} of ${seeds.length} passed.${failures}`);
  return failed.length === 0;
}

async function runOne(run: RunOptions): Promise<boolean> {
  const began = Date.now();
  console.log(`seed ${run.seed}: started`);
  const { findings, exercised, faults, log } = await runSeed(run);
  const passed = findings.length === 0;
  const took = Math.round((Date.now() - began) / 1000);
  const tally = Object.entries(exercised).map(([what, seen]) => `${seen} ${what}`);
  const lines = [`seed ${run.seed}: ${passed ? 'passed' : 'FAILED'} in ${took} s, with ${faults} faults`];
  lines.push(`  ${tally.slice(0, 5).join(', ')},`, `  ${tally.slice(5).join(', ')}`);
  for (const { rule, cases } of findings) {
    lines.push(`  ✗ ${rule} (${cases.length})`, ...cases.slice(0, CASES_SHOWN).map((one) => `      ${one}`));
  }
  if (!passed) {
    const file = `chaos-seed-${run.seed}.log`;
    await writeFile(file, `${JSON.stringify(findings, null, 2)}\n${log}`);
    lines.push(`  The faults and the workers' logs are in ${file}`);
  }
  console.log(lines.join('\n'));
  return passed;
}

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError('Use a whole number from 1 to 999999.');
  return Number(text);
}

function range(text: string): number[] {
  const [from, to, ...rest] = text.split('-').map(wholeNumber);
  if (!from || !to || to < from || rest.length > 0) throw new InvalidArgumentError('Use a range, such as 1-20.');
  return Array.from({ length: to - from + 1 }, (_, index) => from + index);
}
