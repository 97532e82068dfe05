/** `.env` files, and the variables in a configuration's values. */
import { resolve } from 'node:path';
import { parse } from 'dotenv';
import { propertyOf } from '../lib/errors.ts';
import { isSection, type Section } from './conflicts.ts';
import { ConfigError } from './error.ts';
import type { Path, Problem } from './problems.ts';
import { isGarbled, readTextFile } from './text-file.ts';

const REFERENCE = /\$\$\{|\$\{([A-Za-z_]\w*)(?::-([^{}]*))?\}|\$\{/g;
/** The keys that an empty variable turns off. A variable that is not set at all is still an error, since it may be forgotten. */
const MAY_BE_EMPTY = /^alerts\.\d+\.\w+\.url$|^limits\.\w+$|\.secret\.\d+$/;
const HASH_STAND_IN = '\ue000';

/**
 * Adds the `.env` of the configurations' folders to `process.env`, and then that of the working folder. What is set
 * already wins. Returns the names.
 */
export async function loadEnvFiles(directories: string[]): Promise<string[]> {
  const working = await readEnvFile(resolve('.env'));
  const found = new Map<string, Variable>();
  for (const file of new Set(directories.map((directory) => resolve(directory, '.env')))) {
    for (const [name, variable] of new Map([...working, ...(await readEnvFile(file))])) {
      const other = found.get(name) ?? variable;
      // Or one mapping would silently run on the other's database.
      if (other.value !== variable.value && process.env[name] === undefined)
        throw new ConfigError(
          `${other.file} and ${variable.file} differ in ${name}. One process has one environment, so rename it in one.`,
        );
      found.set(name, variable);
    }
  }
  for (const [name, { value }] of found) process.env[name] ??= value;
  return [...found.keys()];
}

type Variable = { value: string; file: string };

async function readEnvFile(file: string): Promise<[name: string, Variable][]> {
  // dotenv would cut the password ab#cd short. As in a shell, only a # after a space starts a comment.
  const text = (await readTextFile(file))?.replace(/(?<=\S)#/g, HASH_STAND_IN) ?? '';
  return Object.entries(parse(text)).map(([name, value]) => [
    name,
    { value: value.replaceAll(HASH_STAND_IN, '#'), file },
  ]);
}

/** `used` has each variable with the key that takes it. */
export type Filled = { given: Section; problems: Problem[]; used: [name: string, key: unknown][] };

/** Fills `${VAR}` and `${VAR:-default}` in every value from the environment. `$${` stands for `${`. */
export function fillVariables(keys: Section): Filled {
  const used: Filled['used'] = [];
  const problems: Problem[] = [];
  const given = replaceReferences(keys, [], (path, reference, name, fallback) => {
    if (reference === '$${') return '${';
    if (name && process.env[name] === '' && MAY_BE_EMPTY.test(path.join('.'))) return fallback ?? '';
    const message = faultOf(name, fallback);
    if (name) used.push([name, path.at(-1)]);
    if (message) problems.push({ path, message });
    return process.env[name ?? ''] || (fallback ?? reference);
  }) as Section;
  // A robot that is off needs none of its other variables.
  const robotAt = (path: Path): unknown => path.slice(0, 3).map(String).reduce<unknown>(propertyOf, given);
  const isOff = (path: Path): boolean => path[0] === 'alerts' && propertyOf(robotAt(path), 'url') === '';
  return { given, used, problems: problems.filter(({ path }) => !isOff(path)) };
}

/** The keys as they are for one shard. Other variables stay, also those in the shard's own values. */
export function inShard(keys: Section, own: Record<string, string | number>): Section {
  const filled = replaceReferences(keys, [], (_, reference, name = '', fallback = '') =>
    Object.hasOwn(own, name) ? String(own[name]) || fallback : reference,
  ) as Section;
  return { database: own.DATABASE_URL, redis: own.REDIS_URL, ...filled };
}

type Replace = (path: Path, reference: string, name?: string, fallback?: string) => string;

function replaceReferences(value: unknown, path: Path, replace: Replace): unknown {
  const inner = (item: unknown, key: PropertyKey): unknown => replaceReferences(item, [...path, key], replace);
  if (Array.isArray(value)) return value.map(inner);
  if (isSection(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item, key)]));
  return typeof value === 'string' ? value.replace(REFERENCE, replace.bind(null, path)) : value;
}

function faultOf(name: string | undefined, fallback: string | undefined): string | undefined {
  if (!name) return 'write a variable as ${NAME} or ${NAME:-default}, and a literal ${ as $${.';
  const value = process.env[name];
  if (!value) {
    if (fallback !== undefined) return undefined;
    if (value === '')
      return `the variable ${name} is empty. Give it a value, or write \${${name}:-} if the setting is optional.`;
    return `the variable ${name} is not set. Set it in the environment, or add a line ${name}=… to .env.`;
  }
  if (isGarbled(value)) return `the variable ${name} is not UTF-8. Save .env as UTF-8.`;
  if (/\$\{\w+\}/.test(value)) return `the variable ${name} holds a \${…}, which .env does not fill. Write it out.`;
  return undefined;
}
