/** knex migrations with a history table of their own, so that they cannot meet those of a shop that uses knex. */
import { hash } from 'node:crypto';
import type { Knex } from 'knex';
import { statements as tables } from '../../../migrations/001-tables.ts';
import { statements as record } from '../../../migrations/002-record.ts';
import { statements as operators } from '../../../migrations/003-operators.ts';
import { statements as facts } from '../../../migrations/004-facts.ts';
import { statements as extensions } from '../../../migrations/005-extensions.ts';
import { statements as reminders } from '../../../migrations/006-reminders.ts';
import type { DatabaseAddress } from '../../config/config.ts';
import { messageOf, propertyOf } from '../../lib/errors.ts';
import { isTemporary, NO_SUCH_TABLE } from '../../lib/failure.ts';
import { textLiteral } from '../../lib/sql/literals.ts';
import { HOUR, SECOND } from '../../lib/time/units.ts';
import { sleep } from '../../lib/time/wait.ts';
import { connectDatabase } from '../connect.ts';
import { select } from '../query.ts';

const MIGRATIONS: Record<string, string[]> = {
  '001-tables': tables,
  '002-record': record,
  '003-operators': operators,
  '004-facts': facts,
  '005-extensions': extensions,
  '006-reminders': reminders,
};
const HISTORY = 'order_timeout_migrations';

// Made here and not by knex, whose several statements could be cut off halfway.
const HISTORY_TABLES = [
  `CREATE TABLE IF NOT EXISTS ${HISTORY} (
  id INT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  name VARCHAR(255),
  batch INT,
  migration_time TIMESTAMP NULL
) ENGINE=InnoDB`,
  `CREATE TABLE IF NOT EXISTS ${HISTORY}_lock (
  \`index\` INT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,
  is_locked INT
) ENGINE=InnoDB`,
];

const OPTIONS: Knex.MigratorConfig = {
  tableName: HISTORY,
  disableTransactions: true,
  // During a rolling upgrade, an older worker sees migrations that it does not know.
  disableMigrationsListValidation: true,
  migrationSource: {
    getMigrations: async () => Object.keys(MIGRATIONS),
    getMigrationName: (name: string) => name,
    getMigration: async (name: string) => ({
      async up(db: Knex): Promise<void> {
        for (const statement of MIGRATIONS[name] ?? []) await db.raw(statement);
      },
      down: () => Promise.reject(new Error('Migrations only go forward.')),
    }),
  },
};

/** Needs no privilege but SELECT. */
export async function pendingMigrations(db: Knex): Promise<string[]> {
  const applied: string[] = await db(HISTORY)
    .pluck('name')
    .catch((error: unknown) => {
      if (propertyOf(error, 'errno') === NO_SUCH_TABLE) return [];
      throw error;
    });
  return Object.keys(MIGRATIONS).filter((name) => !applied.includes(name));
}

export async function requireMigrated(db: Knex): Promise<void> {
  if ((await pendingMigrations(db)).length === 0) return;
  throw new Error("The worker's own tables are missing or out of date. Run `order-timeout migrate`.");
}

/** Returns the names of the migrations that it applied. */
export async function migrate(address: DatabaseAddress): Promise<string[]> {
  // One connection holds the lock and runs the DDL, so a killed migrator keeps the lock until its DDL has ended.
  const db = await connectDatabase(address, { connections: 1, silenceMs: HOUR });
  try {
    if ((await pendingMigrations(db)).length === 0) return [];
    await db.raw('SET SESSION lock_wait_timeout = 60, wait_timeout = 60');
    // Without the lock two migrators can trip each other up, but every statement is safe to repeat.
    for (let triesLeft = (await takeLock(db, address)) ? 0 : 5; triesLeft > 0; triesLeft--) {
      const applied = await applyPending(db).catch(() => sleep(SECOND * (1 + Math.random())));
      if (applied) return applied;
    }
    return await applyPending(db);
  } catch (error) {
    throw new Error(
      `Cannot create or update the worker's own tables: ${messageOf(error)}. ` +
        'If this user may not, `order-timeout doctor` prints the grants, and `order-timeout migrate --sql` the statements for one who may.',
      { cause: error },
    );
  } finally {
    await db.destroy();
  }
}

/** `false` if the server has no named locks, as Percona XtraDB Cluster in strict mode. */
async function takeLock(db: Knex, { database }: DatabaseAddress): Promise<boolean> {
  // A lock's name is short, so the database's is hashed. That is done here, since MySQL 9.6 has no MD5().
  const sql = `SELECT GET_LOCK('order_timeout:${hash('md5', database)}', 600) AS won`;
  const [lock] = await select(db, sql).catch((error: unknown) => {
    if (!propertyOf(error, 'sqlState') || isTemporary(error)) throw error;
    return [];
  });
  if (lock && Number(lock.won) !== 1) throw new Error('another process has been migrating for ten minutes');
  return lock !== undefined;
}

async function applyPending(db: Knex): Promise<string[]> {
  for (const statement of HISTORY_TABLES) await db.raw(statement);
  // knex's own lock may be left over from a migrator that was killed.
  await db.migrate.forceFreeMigrationsLock(OPTIONS);
  const [, applied]: [number, string[]] = await db.migrate.latest(OPTIONS);
  return applied;
}

/** All migrations as one script, safe to run again. */
export function migrationScript(): string {
  const migrations = Object.entries(MIGRATIONS).flatMap(([name, statements]) => [
    ...statements.flatMap((statement) => (statement.startsWith('ALTER') ? unlessApplied(name, statement) : statement)),
    `INSERT INTO ${HISTORY} (name, batch, migration_time)
SELECT ${textLiteral(name)}, 1, NOW() FROM DUAL
WHERE NOT EXISTS (SELECT 1 FROM ${HISTORY} WHERE name = ${textLiteral(name)})`,
  ]);
  return [...HISTORY_TABLES, ...migrations].map((statement) => `${statement};\n`).join('\n');
}

/** Run again, an ALTER would undo that of a later migration. */
function unlessApplied(name: string, alter: string): string[] {
  return [
    `SET @order_timeout_change = IF(EXISTS (SELECT 1 FROM ${HISTORY} WHERE name = ${textLiteral(name)}), 'DO 0',
  '${alter.replaceAll("'", "''")}')`,
    'PREPARE order_timeout_change FROM @order_timeout_change',
    'EXECUTE order_timeout_change',
  ];
}
