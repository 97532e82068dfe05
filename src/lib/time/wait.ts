import { setTimeout as delay } from 'node:timers/promises';

/** Returns early, without an error, when `stop` aborts. */
export async function sleep(ms: number, stop?: AbortSignal): Promise<void> {
  await delay(ms, undefined, { signal: stop }).catch(() => {});
}

/** Whether `work` settled in time. It goes on either way, and its failure is for its owner to handle. */
export function settlesWithin(ms: number, work: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    const settled = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    work.then(settled, settled);
  });
}

/** Runs `work` now, and again `ms` after each run ends, until `stop` aborts. `work` handles its own failures. */
export async function repeat(ms: number, stop: AbortSignal, work: () => Promise<unknown>): Promise<void> {
  while (!stop.aborted) {
    await work();
    await sleep(ms, stop);
  }
}
