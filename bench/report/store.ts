/** `--write`: keeps each scenario's latest report in results.json, and draws the page's tables and chart from that. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../../scripts/build-copy.ts';
import type { Rig } from '../rig.ts';
import { chart } from './chart.ts';
import { type Report, type Table, textRows } from './report.ts';

type Stored = Report & { date: string; machine: string; versions: Record<string, string> };

const RESULTS = join(ROOT, 'bench/results.json');
const PAGE = join(ROOT, 'docs/performance.md');
const IMAGES = join(ROOT, 'docs/images');
/** The page has the tables of these scenarios, and only the targets of the others. */
const SHOWN = ['checkouts', 'lateness'];

export function store(rig: Rig, scenario: string, report: Report): void {
  const results = existsSync(RESULTS) ? (JSON.parse(readFileSync(RESULTS, 'utf8')) as Record<string, Stored>) : {};
  results[scenario] = { ...conditions(rig), ...report };
  writeFileSync(RESULTS, `${JSON.stringify(results, null, 2)}\n`);

  const all = Object.entries(results);
  mkdirSync(IMAGES, { recursive: true });
  writeFileSync(join(IMAGES, 'benchmark.svg'), chart(all.flatMap(([, { tables }]) => tables)));
  let page = replaceBlock(readFileSync(PAGE, 'utf8'), 'targets', targetsOf(all));
  if (SHOWN.includes(scenario)) page = replaceBlock(page, scenario, report.tables.map(gridOf).join('\n\n'));
  writeFileSync(PAGE, page);
}

function conditions({ servers }: Rig): Omit<Stored, keyof Report> {
  const bullmq = JSON.parse(readFileSync(join(ROOT, 'node_modules/bullmq/package.json'), 'utf8')) as {
    version: string;
  };
  return {
    date: new Date().toISOString().slice(0, 10),
    machine: `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`,
    versions: {
      Node: process.versions.node,
      MySQL: servers.mysql.version,
      Redis: servers.redis.version,
      BullMQ: bullmq.version,
      ...(servers.rabbitmq && { RabbitMQ: servers.rabbitmq.version }),
    },
  };
}

function replaceBlock(page: string, name: string, content: string): string {
  const [open, close] = [`<!-- bench:${name} -->`, `<!-- /bench:${name} -->`];
  const [from, to] = [page.indexOf(open), page.indexOf(close)];
  if (from < 0 || to < from) throw new Error(`${PAGE} needs the lines ${open} and ${close}.`);
  return `${page.slice(0, from)}${open}\n${content}\n${page.slice(to)}`;
}

function targetsOf(results: [string, Stored][]): string {
  const rows = results.flatMap(([scenario, { targets }]) =>
    targets.map(({ target, measured, held }) => [
      `\`${scenario}\`: ${target}`,
      held ? measured : `${measured}, **missed**`,
    ]),
  );
  const distinct = (values: string[]): string => [...new Set(values)].join(', ');
  const runs = results.map(([, run]) => run);
  const software = runs.flatMap(({ versions }) => Object.entries(versions).map((pair) => pair.join(' ')));
  const where = `${distinct(runs.map(({ date }) => date))}, on ${distinct(runs.map(({ machine }) => machine))}`;
  return `${grid(['Target', 'Measured'], rows)}\n\nMeasured on ${where}, with ${distinct(software)}.`;
}

function gridOf(table: Table): string {
  return `**${table.title}**\n\n${grid(['', ...table.columns.map(({ label }) => label)], textRows(table))}`;
}

function grid(head: string[], rows: string[][]): string {
  const rule = head.map((_, index) => (index === 0 ? '---' : '---:'));
  return [head, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
