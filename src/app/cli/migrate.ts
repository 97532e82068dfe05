import { migrate, migrationScript } from '../../db/journal/migrate.ts';
import type { Session } from './session.ts';
import { reportEach } from './several.ts';

export async function runMigrations(session: Session, { sql = false }): Promise<void> {
  if (sql) return console.log(migrationScript());
  await reportEach(
    session,
    async ({ database }) => ({ applied: await migrate(database) }),
    ({ applied }) => [applied.length > 0 ? `Applied ${applied.join(', ')}.` : 'The tables are up to date.'],
  );
}
