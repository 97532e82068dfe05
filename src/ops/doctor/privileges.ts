import type { Knex } from 'knex';
import type { Config } from '../../config/config.ts';
import { pendingMigrations } from '../../db/journal/migrate.ts';
import { type Privilege, tablesLacking } from '../../db/journal/privileges.ts';
import { select } from '../../db/query.ts';
import { identifier } from '../../lib/sql/literals.ts';
import { counted } from '../../lib/wording.ts';
import { failed, ok, type Verdict } from './finding.ts';

const TO_RUN: Privilege[] = ['SELECT', 'INSERT', 'UPDATE', 'DELETE'];

export async function checkOwnTables(db: Knex, config: Config): Promise<Verdict> {
  const migrated = await pendingMigrations(db).then(
    (pending) => pending.length === 0,
    () => false,
  );
  const wanted: Privilege[] = migrated ? TO_RUN : [...TO_RUN, 'CREATE', 'ALTER'];
  const lacking = await tablesLacking(db, wanted);
  if (lacking.length === 0) {
    return ok(
      migrated ? 'They are up to date, and this user may use them.' : 'The next start will create or update them.',
    );
  }
  const instead = migrated
    ? ''
    : '\nTo do without CREATE and ALTER, have a DBA run what `order-timeout migrate --sql` prints.';
  return failed(
    `This user lacks privileges on ${counted(lacking.length, 'table')} of the worker's own.`,
    (await grants(db, config, wanted, lacking)) + instead,
  );
}

/** The statements for an administrator, one a line. */
export async function grants(db: Knex, config: Config, privileges: string[], tables: string[]): Promise<string> {
  const [row] = await select<{ account: string }>(db, 'SELECT CURRENT_USER() AS account');
  const quoted = (name: string): string => `'${name.replaceAll("'", "''")}'`;
  const [, user = '', host = '%'] = /^(.*)@(.*)$/s.exec(row?.account ?? '') ?? [];
  return tables
    .map((table) => identifier(table.includes('.') ? table : `${config.database.database}.${table}`))
    .map((table) => `GRANT ${privileges.join(', ')} ON ${table} TO ${quoted(user)}@${quoted(host)};`)
    .join('\n');
}
