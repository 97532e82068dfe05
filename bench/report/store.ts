/** `--write`: keeps each scenario's latest report in results.json, and draws the page's tables and chart from that. */
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../../scripts/build-copy.ts';
import type { Rig } from '../rig.ts';
import { chart } from './chart.ts';
import { peerWins, type Report, type Table, textRows } from './report.ts';

type Stored = Report & { date: string; machine: string; versions: Record<string, string> };

const RESULTS = join(ROOT, 'bench/results.json');
const PAGE = join(ROOT, 'docs/performance.md');
const IMAGES = join(ROOT, 'docs/images');

export function store(rig: Rig, scenario: string, report: Report): void {
  const results = existsSync(RESULTS) ? (JSON.parse(readFileSync(RESULTS, 'utf8')) as Record<string, Stored>) : {};
  const stored = { ...conditions(rig), ...report };
  results[scenario] = stored;
  writeFileSync(RESULTS, `${JSON.stringify(results, null, 2)}\n`);

  const tables = Object.values(results).flatMap((result) => result.tables);
  mkdirSync(IMAGES, { recursive: true });
  writeFileSync(join(IMAGES, 'benchmark.svg'), chart(tables));
  const image = '![Lateness, burst speed and checkout time, as in the tables below](images/benchmark.svg)';
  const page = replaceBlock(readFileSync(PAGE, 'utf8'), scenario, markdown(scenario, stored));
  writeFileSync(PAGE, replaceBlock(page, 'chart', image));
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

function markdown(scenario: string, { tables, targets, date, machine, versions }: Stored): string {
  const verdicts = targets.map(({ target, measured, held }) => [target, measured, held ? 'held' : '**missed**']);
  const software = Object.entries(versions).map((pair) => pair.join(' '));
  return [
    ...tables.flatMap(section),
    grid(['Target', 'Measured', ''], verdicts),
    `\`npm run bench -- ${scenario}\` on ${date}: ${machine}; ${software.join(', ')}.`,
  ].join('\n\n');
}

function section(table: Table): string[] {
  const wins = peerWins(table).map((win) => `- ${win}`);
  return [
    `**${table.title}**`,
    grid(['', ...table.columns.map(({ label }) => label)], textRows(table)),
    ...(wins.length > 0 ? ['Where a peer wins:', wins.join('\n')] : []),
  ];
}

function grid(head: string[], rows: string[][]): string {
  const rule = head.map((_, index) => (index === 0 ? '---' : '---:'));
  return [head, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
