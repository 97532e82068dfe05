import { setTimeout as sleep } from 'node:timers/promises';

/** Gives up after a minute without a word: whatever was missing then shows in the audit. */
export async function waitFor(condition: () => boolean | Promise<boolean>): Promise<void> {
  const giveUpAt = Date.now() + 60_000;
  while (!(await condition()) && Date.now() < giveUpAt) await sleep(250);
}
