/** Holds the configuration up against the shop's database, without changing a row. */
import type { Knex } from 'knex';
import type { Shop } from '../cancel/shop.ts';
import type { Config } from '../config/config.ts';
import { ConfigError } from '../config/error.ts';
import { select } from '../db/query.ts';
import { messageOf, propertyOf } from '../lib/errors.ts';
import { codeOf } from '../lib/sql/fragments.ts';
import { lockTrials, type Statement, statementsOf } from './statements.ts';

/** Refuses to start on what could never work. */
export async function verifyShop(db: Knex, config: Config, shop: Shop): Promise<void> {
  const problems = [await binlogProblem(db)];
  for (const statement of statementsOf(config, shop)) problems.push(await statementProblem(db, config, statement));
  for (const { sql, name } of lockTrials(db, shop)) {
    await select(db, sql).catch((error: unknown) => {
      problems.push(
        `${config.source}: the worker may not lock rows of ${name}: ${messageOf(error)}. \`order-timeout doctor\` prints the grant.`,
      );
    });
  }
  const found = problems.filter((problem) => problem !== undefined);
  if (found.length > 0) throw new ConfigError(found.join('\n'));
}

/** The same for the fragments that only read, for commands that need no privilege but SELECT. */
export async function verifyReads(db: Knex, config: Config, shop: Shop): Promise<void> {
  for (const statement of statementsOf(config, shop)) {
    const reads = statement.columns !== undefined || statement.sql.startsWith('SELECT');
    const problem = reads ? await statementProblem(db, config, statement) : blankIn(config, statement);
    if (problem) throw new ConfigError(problem);
  }
}

/** What `init` writes for a value that it cannot know. The configuration loads with it, and nothing runs. */
export const FILL_IN = 'FILL_IN';

function blankIn({ source }: Config, { key, sql }: Statement): string | undefined {
  if (!codeOf(sql).split(/\W+/).includes(FILL_IN)) return undefined;
  return `${source}: ${key} still holds ${FILL_IN}. Replace it with the value that the shop uses.`;
}

export async function binlogProblem(db: Knex): Promise<string | undefined> {
  const [server] = await select<{ logs: unknown; format: string }>(
    db,
    'SELECT @@log_bin AS logs, @@binlog_format AS format',
  );
  if (Number(server?.logs) !== 1 || server?.format !== 'STATEMENT') return undefined;
  return 'The server has binlog_format=STATEMENT, under which InnoDB refuses every write at READ COMMITTED. Set it to ROW or MIXED.';
}

export async function statementProblem(db: Knex, config: Config, statement: Statement): Promise<string | undefined> {
  const { source } = config;
  const { key, sql, columns } = statement;
  const blank = blankIn(config, statement);
  if (blank) return blank;
  try {
    const [, fields = []]: { name: string }[][] = await db.raw(columns ? sql : `EXPLAIN ${sql}`);
    const missing = (columns ?? []).filter((column) => !fields.some(({ name }) => name === column));
    if (missing.length === 0) return undefined;
    return `${source}: ${key} returns no column named ${missing.join(' or ')}. Name it with AS, such as "… AS ${missing[0]}".`;
  } catch (error) {
    // Only "no such thing", "not allowed" and bad syntax are the configuration's doing.
    const state = propertyOf(error, 'sqlState');
    if (typeof state !== 'string') throw error;
    if (!/^(42|21|23)/.test(state)) return undefined;
    const fix = /denied/.test(messageOf(error)) ? 'Grant the privilege' : 'Correct the SQL';
    return `${source}: ${key} is refused by the server: ${messageOf(error)}. ${fix}; \`order-timeout doctor\` checks it again.`;
  }
}
