/** The checks that also run at a start. It is refused if the mapping could never work, or would give a wrong result. */
import { ConfigError } from '../../config/error.ts';
import { serverFaults } from '../../db/server.ts';
import type { JournalContext } from '../context.ts';
import { type Context, isFailure, type Result } from './check.ts';
import { checkFragments, checkLocks } from './fragments.ts';
import { checkSchema } from './schema.ts';

export async function verifyServer({ journal, config }: JournalContext): Promise<void> {
  const faults = await serverFaults(journal.db, config);
  if (faults.length > 0) throw new ConfigError(faults.join('\n'));
}

export async function verifyMapping(context: Context): Promise<void> {
  const fragments = await checkFragments(context);
  const locks = await checkLocks(context);
  const schema = fragments.some(isFailure) ? [] : await checkSchema(context);
  throwFailures([...fragments, ...locks, ...schema]);
}

/** For commands that need no privilege but SELECT. */
export async function verifyReads(context: Context): Promise<void> {
  throwFailures(await checkFragments(context, { readsOnly: true }));
}

function throwFailures(results: Result[]): void {
  const failures = results.filter(isFailure).map(({ message, fix }) => (fix ? `${message} ${fix}` : message));
  if (failures.length > 0) throw new ConfigError(failures.join('\n'));
}
