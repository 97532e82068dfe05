import { select } from '../../db/query.ts';
import { identifier } from '../../lib/sql/literals.ts';
import type { JournalContext } from '../context.ts';
import { failed, type Result } from './check.ts';

/** A failure for want of privileges, with the statements that give them to this user. */
export async function missingGrants(
  { journal, config }: JournalContext,
  message: string,
  privileges: string[],
  tables: string[],
): Promise<Result> {
  const [row] = await select<{ account: string }>(journal.db, 'SELECT CURRENT_USER() AS account');
  const quoted = (name: string): string => `'${name.replaceAll("'", "''")}'`;
  const [, user = '', host = '%'] = /^(.*)@(.*)$/s.exec(row?.account ?? '') ?? [];
  const grants = tables
    .map((table) => identifier(table.includes('.') ? table : `${config.database.database}.${table}`))
    .map((table) => `GRANT ${privileges.join(', ')} ON ${table} TO ${quoted(user)}@${quoted(host)};`);
  return { ...failed(message, grants.join('\n')), grants };
}
