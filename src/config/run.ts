import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { z } from 'zod';
import { ConfigError } from './error.ts';
import type { StepFunction } from './functions.ts';
import { reading, text } from './values.ts';

/** The shop's function, or the path from `directory` to a module that exports it. */
export function runnable<Run extends StepFunction>(directory: string) {
  const error = 'must be the path of a module, such as ./step.mjs, or a function.';
  const given = z.custom<Run>((value) => typeof value === 'function', error);
  const path = text.transform(reading((file: string) => importFunction<Run>(resolve(directory, file))));
  return z.union([path, given], { error });
}

async function importFunction<Run>(file: string): Promise<Run> {
  if (!existsSync(file)) throw new ConfigError(`${file} does not exist. A path starts at the configuration's folder.`);
  let exported: unknown;
  try {
    exported = defaultOf(await import(pathToFileURL(file).href));
  } catch (error) {
    // The module's own message may quote its keys, which are unknown here and so cannot be masked.
    const { name, code } = Object(error) as Partial<NodeJS.ErrnoException>;
    throw new ConfigError(`${file} failed to load (${code ?? name ?? 'it threw'}). To see why, run: node "${file}"`);
  }
  // TypeScript's CommonJS output puts the default export one level down.
  const run = typeof exported === 'function' ? exported : defaultOf(exported);
  if (typeof run === 'function') return run as Run;
  throw new ConfigError(`${file} must export a function: export default async function (call) { … }`);
}

function defaultOf(module: unknown): unknown {
  return (Object(module) as { default?: unknown }).default;
}
