import { pendingMigrations } from '../../db/journal/migrate.ts';
import { type Privilege, tablesLacking } from '../../db/journal/privileges.ts';
import { counted } from '../../lib/wording.ts';
import { ok, type Result } from '../checks/check.ts';
import { missingGrants } from '../checks/grants.ts';
import type { JournalContext } from '../context.ts';

const TO_RUN: Privilege[] = ['SELECT', 'INSERT', 'UPDATE', 'DELETE'];

export async function checkOwnTables(context: JournalContext): Promise<Result> {
  const { db } = context.journal;
  const migrated = await pendingMigrations(db).then(
    (pending) => pending.length === 0,
    () => false,
  );
  const wanted: Privilege[] = migrated ? TO_RUN : [...TO_RUN, 'CREATE', 'ALTER'];
  const tables = await tablesLacking(db, wanted);
  if (tables.length === 0) {
    return ok(
      migrated ? 'They are up to date, and this user may use them.' : 'The next start will create or update them.',
    );
  }
  const message = `This user lacks privileges on ${counted(tables.length, 'table')} of the worker's own.`;
  const result = await missingGrants(context, message, wanted, tables);
  if (!migrated)
    result.fix += '\nTo do without CREATE and ALTER, have a DBA run what `order-timeout migrate --sql` prints.';
  return result;
}
