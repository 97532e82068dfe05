/** The shop's triggers, views and routines, as far as this user can see them. */
import type { Knex } from 'knex';
import { textLiteral } from '../lib/sql/literals.ts';
import { type Statement, statementsIn } from '../lib/sql/statement.ts';
import { cut, is, tokenize } from '../lib/sql/tokens.ts';
import { select } from './query.ts';
import { bareName, type Table } from './tables.ts';

/** A trigger has a `table`, and an `event` such as UPDATE. A `body` that this user may not read is empty. */
export type Program = {
  kind: 'TRIGGER' | 'PROCEDURE' | 'FUNCTION';
  name: string;
  table: string | null;
  event: string | null;
  body: string;
  /** What a routine declares, such as READS SQL DATA. */
  access: string | null;
};

/** A foreign key through which deleting a row changes others. */
export type Cascade = Record<'parent' | 'parentColumn' | 'child' | 'childColumn', string>;

/** Triggers, views and stored routines run SQL that a statement does not show. Names are in lower case. */
export type StoredCode = {
  /** The tables that have triggers. The server shows them only to a user with the TRIGGER privilege. */
  triggered: string[];
  views: { name: string; updatable: 'YES' | 'NO'; body: string }[];
  programs: Program[];
  cascades: Cascade[];
  untransactional: string[];
};

/** Of the connection's own database, and of all that these statements name. */
export async function storedCode(db: Knex, statements: Statement[]): Promise<StoredCode> {
  const schemas = statements
    .flatMap(statementsIn)
    .flatMap(({ tables }) => tables.flatMap(({ token }) => token.path.slice(0, -1)));
  const among = `IN (${['DATABASE()', ...new Set(schemas.map(textLiteral))].join()})`;
  const deletes = statements.some(({ verb }) => verb === 'DELETE' || verb === 'REPLACE');
  const programs = await select<Program>(
    db,
    `SELECT 'TRIGGER' AS kind, trigger_name AS name, LOWER(event_object_table) AS \`table\`, event_manipulation AS event,
       COALESCE(action_statement, '') AS body, NULL AS access
     FROM information_schema.triggers WHERE trigger_schema ${among} UNION ALL
     SELECT routine_type, LOWER(routine_name), NULL, NULL, COALESCE(routine_definition, ''), sql_data_access
     FROM information_schema.routines WHERE routine_schema ${among}`,
  );
  const untransactional = await select<{ name: string }>(
    db,
    `SELECT LOWER(table_name) AS name FROM information_schema.tables JOIN information_schema.engines USING (engine)
     WHERE table_schema ${among} AND transactions <> 'YES'`,
  );
  return {
    programs,
    cascades: deletes ? await cascadesIn(db, among) : [],
    triggered: programs.flatMap(({ table }) => table ?? []),
    untransactional: untransactional.map(({ name }) => name),
    views: await select(
      db,
      `SELECT LOWER(table_name) AS name, is_updatable AS updatable, COALESCE(view_definition, '') AS body
       FROM information_schema.views WHERE table_schema ${among}`,
    ),
  };
}

function cascadesIn(db: Knex, schemas: string): Promise<Cascade[]> {
  return select(
    db,
    `SELECT LOWER(k.referenced_table_name) AS parent, LOWER(referenced_column_name) AS parentColumn,
       LOWER(table_name) AS child, LOWER(column_name) AS childColumn
     FROM information_schema.key_column_usage k
     JOIN information_schema.referential_constraints USING (constraint_schema, constraint_name, table_name)
     WHERE table_schema ${schemas} AND constraint_schema ${schemas} AND delete_rule IN ('CASCADE', 'SET NULL')`,
  );
}

/** Without the TRIGGER privilege, a table's triggers run all the same, but the catalogue hides them. */
export async function seesTriggers(db: Knex, table: Table): Promise<boolean> {
  const [{ current } = {}] = await select(db, 'SELECT DATABASE() AS current');
  const database = table.name.split('.').at(-2) ?? String(current);
  const grants = (await select(db, 'SHOW GRANTS')).map((row) => tokenize(String(Object.values(row)[0])));
  return grants.some((grant) => {
    const [privileges, [, ...rest]] = cut(grant, (token) => is(token, 'ON'));
    if (!is(grant[0], 'GRANT') || !privileges.some((token) => is(token, 'ALL', 'TRIGGER'))) return false;
    const [schema = '*', on = '*'] = (rest[0]?.path ?? []).map((part) => part.replaceAll('\\', ''));
    const inDatabase =
      schema === '*' || schema === database || (schema.endsWith('%') && database.startsWith(schema.slice(0, -1)));
    return inDatabase && (on === '*' || on.toLowerCase() === bareName(table));
  });
}
