/** Builds the product into a throwaway folder. Sabotage edits that copy, so the product needs no switch for it. */
import { execFile } from 'node:child_process';
import { copyFile, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Each takes one piece of text out of one built file. */
export const SABOTAGES = {
  // The worker decides on an unlocked read, and then cancels.
  recheck: { file: 'src/shop/orders.js', remove: ' FOR UPDATE SKIP LOCKED' },
  // After a start or a gap, the scan looks no further back than usual.
  'reach-back': { file: 'src/triggers/scan.js', remove: 'reachBack ? 0 : ' },
};
export type Sabotage = keyof typeof SABOTAGES;

/** Returns the path of the built command. */
export async function build(dir: string, sabotage?: Sabotage): Promise<string> {
  const dist = join(dir, 'dist');
  const options = ['-p', 'tsconfig.build.json', '--outDir', dist, '--noCheck', '--declaration', 'false'];
  await promisify(execFile)(join(ROOT, 'node_modules/.bin/tsc'), options, { cwd: ROOT });
  await copyFile(join(ROOT, 'package.json'), join(dir, 'package.json'));
  await symlink(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  if (sabotage) await apply(dist, sabotage);
  return join(dist, 'src/cli/main.js');
}

async function apply(dist: string, sabotage: Sabotage): Promise<void> {
  const { file, remove } = SABOTAGES[sabotage];
  const pieces = (await readFile(join(dist, file), 'utf8')).split(remove);
  if (pieces.length !== 2) {
    throw new Error(
      `The sabotage "${sabotage}" no longer applies: ${file} has "${remove}" ${pieces.length - 1} times, not once. ` +
        'Update it in scripts/chaos/build.ts.',
    );
  }
  await writeFile(join(dist, file), pieces.join(''));
}
