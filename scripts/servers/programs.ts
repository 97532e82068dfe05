/** Finds a program on PATH, else fetches it into `.servers/`, else says how to install it. */
import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { cached, cachePath } from './cache.ts';
import { FILES, fetchFromApt, fetchFromConda } from './fetch.ts';
import type { Executable } from './scratch.ts';

export interface Program {
  name: string;
  command: string;
  /** Must match what `command --version` prints, and capture the version. Without it, any `command` will do. */
  version?: RegExp;
  /** Its packages, for each package manager that has it. */
  packages: { micromamba?: string[]; 'apt-get'?: string[]; dnf?: string[]; brew?: string[] };
}

export interface Found extends Executable {
  version: string;
}

const SOURCES = [
  { tool: 'micromamba', label: 'conda-forge', fetch: fetchFromConda },
  { tool: 'apt-get', label: "the system's packages", fetch: fetchFromApt },
] as const;

const INSTALLERS = [
  { tool: 'apt-get', command: 'sudo apt-get install' },
  { tool: 'dnf', command: 'sudo dnf install' },
  { tool: 'brew', command: 'brew install' },
] as const;

export async function findProgram(program: Program): Promise<Found> {
  const entry = program.name.toLowerCase();
  const present = (await firstThatRuns(program, onPath(program.command))) ?? (await findFetched(program, entry));
  if (present) return present;

  const failures: string[] = [];
  for (const { tool, label, fetch } of SOURCES) {
    const packages = program.packages[tool];
    if (!packages || onPath(tool).length === 0) continue;
    try {
      await cached(entry, `Fetching ${program.name} from ${label}`, (scratch) => fetch(scratch, packages));
      const fetched = await findFetched(program, entry);
      if (fetched) return fetched;
      failures.push(`The copy in ${cachePath(entry)} does not run. Delete it to fetch it again.`);
      break;
    } catch (error) {
      failures.push(error instanceof Error ? error.message : String(error));
    }
  }
  throw new Error(
    [...failures, `${program.name} is not on PATH and could not be fetched. ${advice(program)}`].join('\n'),
  );
}

function onPath(command: string): Executable[] {
  // Debian puts servers in /usr/sbin, which only root has on PATH.
  return [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin']
    .map((dir) => ({ path: join(dir, command) }))
    .filter(({ path }) => existsSync(path));
}

async function findFetched(program: Program, entry: string): Promise<Found | undefined> {
  const files = join(cachePath(entry), FILES);
  const bins = ['bin', 'usr/bin', 'usr/sbin'].map((dir) => join(files, dir));
  const libraries = ['lib', 'usr/lib']
    .map((dir) => join(files, dir))
    .filter((dir) => existsSync(dir))
    .flatMap((dir) => readdirSync(dir).map((name) => join(dir, name)))
    .filter((dir) => dir.includes('-linux-gnu'));
  const env = { PATH: [...bins, process.env.PATH].join(delimiter), LD_LIBRARY_PATH: libraries.join(delimiter) };
  const candidates = bins.map((dir) => ({ path: join(dir, program.command), env }));
  return firstThatRuns(
    program,
    candidates.filter(({ path }) => existsSync(path)),
  );
}

async function firstThatRuns(program: Program, candidates: Executable[]): Promise<Found | undefined> {
  for (const candidate of candidates) {
    const version = program.version ? program.version.exec(await printedVersion(candidate))?.[1] : 'unknown';
    if (version) return { ...candidate, version };
  }
  return undefined;
}

function printedVersion({ path, env }: Executable): Promise<string> {
  return promisify(execFile)(path, ['--version'], { env: { ...process.env, ...env } }).then(
    ({ stdout }) => stdout,
    () => '',
  );
}

function advice({ command, packages }: Program): string {
  for (const installer of INSTALLERS) {
    const names = packages[installer.tool];
    if (names && onPath(installer.tool).length > 0) return `Install it with: ${installer.command} ${names.join(' ')}`;
  }
  return `Put ${packages.micromamba ? `micromamba or ${command}` : command} on PATH.`;
}
