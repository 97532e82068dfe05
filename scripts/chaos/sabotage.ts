/** Sabotage edits a throwaway build, so the product needs no switch for it. */
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** Each takes pieces of text out of built files. */
export const SABOTAGES = {
  // The worker decides on an unlocked read, and then cancels.
  recheck: { 'src/db/shop/orders.js': ' FOR UPDATE SKIP LOCKED' },
  // After a start or a gap, the scan looks no further back than usual.
  'reach-back': { 'src/schedule/scan.js': ['full ? 0 : ', ', this.reach.next(now)'] },
  // It refunds without a fact.
  refunds: { 'src/steps/late-payment.js': "reopens === 'with-new-time' && " },
  // It takes every transaction for one that is not atomic.
  brake: { 'src/cancel/brakes/atomicity.js': '.some(({ Code }) => Number(Code) === NOT_ROLLED_BACK)' },
};
export type Sabotage = keyof typeof SABOTAGES;

export async function applySabotage(dir: string, sabotage: Sabotage): Promise<void> {
  const files = Object.entries<string | string[] | RegExp>(SABOTAGES[sabotage]);
  for (const [file, remove] of files.flatMap(([name, texts]) => [texts].flat().map((text) => [name, text] as const))) {
    const pieces = (await readFile(join(dir, 'dist', file), 'utf8')).split(remove);
    if (pieces.length !== 2) {
      throw new Error(
        `The sabotage "${sabotage}" no longer applies: ${file} has "${String(remove)}" ${pieces.length - 1} times, not once. ` +
          'Update it in scripts/chaos/sabotage.ts.',
      );
    }
    await writeFile(join(dir, 'dist', file), pieces.join(''));
  }
}
