/** Sabotage edits a throwaway build, so the product needs no switch for it. */
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** Each takes one piece of text out of one built file. */
export const SABOTAGES = {
  // The worker decides on an unlocked read, and then cancels.
  recheck: { file: 'src/db/shop/orders.js', remove: ' FOR UPDATE SKIP LOCKED' },
  // After a start or a gap, the scan looks no further back than usual.
  'reach-back': { file: 'src/schedule/scan.js', remove: 'reachBack ? 0 : ' },
};
export type Sabotage = keyof typeof SABOTAGES;

export async function applySabotage(dir: string, sabotage: Sabotage): Promise<void> {
  const { file, remove } = SABOTAGES[sabotage];
  const pieces = (await readFile(join(dir, 'dist', file), 'utf8')).split(remove);
  if (pieces.length !== 2) {
    throw new Error(
      `The sabotage "${sabotage}" no longer applies: ${file} has "${remove}" ${pieces.length - 1} times, not once. ` +
        'Update it in scripts/chaos/sabotage.ts.',
    );
  }
  await writeFile(join(dir, 'dist', file), pieces.join(''));
}
