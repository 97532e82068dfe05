import { readdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Config, DatabaseAddress } from './config.ts';
import { isSection } from './conflicts.ts';
import { parseDatabaseUrl } from './database.ts';
import { loadEnvFiles } from './environment.ts';
import { ConfigError } from './error.ts';
import { mappingsIn } from './resolve.ts';
import { readTextFile } from './text-file.ts';
import { inOneProcess } from './together.ts';
import { parseYaml } from './yaml.ts';

/** Reads and checks files and folders of them, and adds their `.env` to `process.env`. Throws a ConfigError. */
export async function loadConfigs(paths = ['order-timeout.yaml'], { redis = true } = {}): Promise<Config[]> {
  const named = (await Promise.all(paths.map(filesAt))).flat();
  const files = [...new Map(named.map((file) => [resolve(file), file])).values()];
  const envNames = await loadEnvFiles(files.map((file) => dirname(resolve(file))));
  const texts = await Promise.all(files.map((file) => readTextFile(file)));
  // The variables that no file names may be the secrets of a `run` module, and are hidden in messages.
  const inEnvFile = envNames.filter((name) => !texts.some((text) => text?.includes(`\${${name}}`)));
  const configs: Config[] = [];
  for (const [index, file] of files.entries()) {
    const text = texts[index];
    if (text === undefined) {
      throw new ConfigError(`${file}: no such file. Write one with \`order-timeout init\`, or name it with --config.`);
    }
    const { value, ...place } = parseYaml(file, text);
    const keys = redis || !isSection(value) ? value : { ...value, redis: 'redis://unused' };
    configs.push(...(await mappingsIn(keys, { ...place, directory: dirname(resolve(file)), inEnvFile })));
  }
  return inOneProcess(configs);
}

async function filesAt(path: string): Promise<string[]> {
  // Any other path is read as a file, and that error names the cause.
  const names = await readdir(path).catch(() => undefined);
  if (!names) return [path];
  const files = names.filter((name) => /^[^.].*\.ya?ml$/i.test(name)).toSorted();
  if (files.length === 0) throw new ConfigError(`${path}: this folder holds no .yaml or .yml file.`);
  return files.map((name) => join(path, name));
}

/** The database alone, before there is a configuration: from `url`, else DATABASE_URL in the environment or `.env`. */
export async function loadDatabaseAddress(url?: string, directory = '.'): Promise<DatabaseAddress> {
  await loadEnvFiles([directory]);
  const written = url ?? process.env.DATABASE_URL;
  if (!written) {
    throw new ConfigError(
      'DATABASE_URL is not set. Add a line to .env: DATABASE_URL=mysql://user:password@host:3306/shop',
    );
  }
  try {
    return parseDatabaseUrl(written, directory);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new ConfigError(`${url ? 'The database URL' : 'DATABASE_URL'}: ${error.message}`);
  }
}
