/** What this user may do to the worker's own tables. PREPARE checks a privilege and runs nothing, also on a missing table. */
import type { Knex } from 'knex';
import { propertyOf } from '../../lib/errors.ts';
import { DENIED } from '../../lib/failure.ts';
import { is, tokenize } from '../../lib/sql/tokens.ts';
import { migrationScript } from './migrate.ts';

const prepared = (sql: string): string => `PREPARE order_timeout_trial FROM '${sql}'`;
const TRIALS = {
  SELECT: (table: string) => prepared(`SELECT 1 FROM ${table}`),
  INSERT: (table: string) => prepared(`INSERT INTO ${table} () VALUES ()`),
  UPDATE: (table: string) => prepared(`UPDATE ${table} SET name = NULL`),
  DELETE: (table: string) => prepared(`DELETE FROM ${table}`),
  CREATE: (table: string) => prepared(`CREATE TABLE IF NOT EXISTS ${table} (id INT)`),
  // This one is checked only when it runs, so it is made to fail just after.
  ALTER: (table: string) => `ALTER TABLE ${table} DROP COLUMN no_such_column`,
};

export type Privilege = keyof typeof TRIALS;

/** The tables on which one of `wanted` is lacking. */
export async function tablesLacking(db: Knex, wanted: Privilege[]): Promise<string[]> {
  const lacking = new Set<string>();
  const created = tokenize(migrationScript()).filter((token) => token.kind === 'name' && is(token.previous, 'EXISTS'));
  for (const { name: table } of created) {
    for (const privilege of wanted) {
      await db.raw(TRIALS[privilege](table)).catch((error: unknown) => {
        if (propertyOf(error, 'errno') === DENIED) lacking.add(table);
      });
    }
  }
  return [...lacking];
}
