/** `.servers/` holds what is slow to make. An entry appears whole or not at all, so runs need no lock. */
import { existsSync } from 'node:fs';
import { mkdir, rm, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Scratch } from './scratch.ts';

const CACHE = fileURLToPath(new URL('../../.servers', import.meta.url));

export function cachePath(name: string): string {
  return join(CACHE, name);
}

/** Returns the entry's path. If it is missing, `fill` makes it while `doing` is shown as progress. */
export async function cached(name: string, doing: string, fill: (scratch: Scratch) => Promise<void>): Promise<string> {
  const entry = cachePath(name);
  if (existsSync(entry)) return entry;

  await mkdir(CACHE, { recursive: true });
  const scratch = new Scratch(name, CACHE);
  try {
    await withProgress(doing, () => fill(scratch));
    await scratch.keep();
  } finally {
    await scratch.remove();
  }

  // A link, not a rename: conda packages have the path of their installation written into them.
  try {
    await symlink(basename(scratch.dir), entry);
  } catch (error) {
    await rm(scratch.dir, { recursive: true });
    const anotherRunWon = existsSync(entry);
    if (!anotherRunWon) throw new Error(`Cannot create ${entry}. Delete ${CACHE} and try again.`, { cause: error });
  }
  return entry;
}

async function withProgress(doing: string, work: () => Promise<void>): Promise<void> {
  process.stderr.write(`${doing} (first run only) .`);
  const dots = setInterval(() => process.stderr.write('.'), 1000);
  let ending = 'failed';
  try {
    await work();
    ending = 'done';
  } finally {
    clearInterval(dots);
    process.stderr.write(` ${ending}\n`);
  }
}
