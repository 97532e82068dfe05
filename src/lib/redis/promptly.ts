import { SECOND } from '../time/units.ts';
import { settlesWithin } from '../time/wait.ts';

/** A connection that owes an answer for this long is taken for dead, and replaced. */
export const SILENCE_MS = 4 * SECOND;

/** For commands that orders wait on. A cluster's client can hold one through all its retries, or a whole fail-over. */
export async function promptly<Answer>(command: Promise<Answer>): Promise<Answer> {
  if (await settlesWithin(SILENCE_MS, command)) return command;
  throw new Error('Redis did not answer in time');
}
