import { setTimeout as sleep } from 'node:timers/promises';

type Falsy = false | 0 | '' | null | undefined;

/**
 * Polls until `condition` gives a truthy value, and returns it. An error from `condition` ends the wait.
 * The usual limit only ends a test that hangs, however busy the machine is. Give one where the time is a promise.
 */
export async function until<T>(
  what: string,
  condition: () => T | Falsy | Promise<T | Falsy>,
  timeoutMs = 60_000,
): Promise<T> {
  // Made here so that its stack points at the caller.
  const timedOut = new Error(`Timed out after ${timeoutMs} ms waiting for ${what}`);
  let timer: NodeJS.Timeout | undefined;
  const timeout = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, timeoutMs, timedOut);
  });
  try {
    for (;;) {
      const value = await Promise.race([timeout, condition()]);
      if (value) return value;
      await Promise.race([timeout, sleep(25)]);
    }
  } finally {
    clearTimeout(timer);
  }
}
