/** The checks that also run at the start, which refuses what could never work or would give a wrong result. */
import type { Shop } from '../../cancel/shop.ts';
import { ConfigError } from '../../config/error.ts';
import { serverFaults } from '../../db/server.ts';
import type { JournalContext } from '../context.ts';
import { type Check, check, failed, runChecks, type Subject } from './check.ts';
import { checkFragments, checkLocks } from './fragments.ts';
import { checkSchema } from './schema.ts';

export const SERVER = check('mysql', ['journal'], async ({ journal, config }) =>
  (await serverFaults(journal.db, config)).map((fault) => failed(fault)),
);

export const MAPPING: Check[] = [
  check('sql', ['journal', 'shop'], (subject) => checkFragments(subject)),
  check('locks', ['journal', 'shop'], checkLocks),
  check('schema', ['journal', 'shop'], checkSchema, { after: 'sql' }),
];

/** Throws a `ConfigError` that names every failure. */
export async function requirePassing(checks: Check[], subject: Subject): Promise<void> {
  const { findings } = await runChecks(checks, subject);
  const failures = findings.filter(({ level }) => level === 'failed');
  if (failures.length === 0) return;
  throw new ConfigError(failures.map(({ message, fix }) => (fix ? `${message} ${fix}` : message)).join('\n'));
}

/** For commands that need no privilege but SELECT. */
export function verifyReads(context: JournalContext & Shop): Promise<void> {
  const reads = check('sql', ['journal', 'shop'], (subject) => checkFragments(subject, { readsOnly: true }));
  return requirePassing([reads], { ...context, shop: context });
}
