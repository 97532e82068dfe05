/** A throwaway build, for the tests, the benchmark and the chaos run. It leaves dist/ to whoever runs from it. */
import { execFile } from 'node:child_process';
import { cp, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
const ASSETS = 'src/app/console/assets';

/** Builds into `dir`/dist, and returns the path of the command. */
export async function buildCopy(dir: string, project = 'tsconfig.build.json'): Promise<string> {
  const dist = join(dir, 'dist');
  const options = ['-p', project, '--outDir', dist, '--declaration', 'false'];
  await promisify(execFile)(join(ROOT, 'node_modules/.bin/tsc'), options, { cwd: ROOT });
  await cp(join(ROOT, ASSETS), join(dist, ASSETS), { recursive: true });
  await cp(join(ROOT, 'package.json'), join(dir, 'package.json'));
  await symlink(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  return join(dist, 'src/app/cli/main.js');
}
