import { migrationScript } from '../../src/db/journal/migrate.ts';
import type { startSandbox } from './sandbox.ts';

type Sandbox = Pick<Awaited<ReturnType<typeof startSandbox>>, 'database' | 'url' | 'query'>;

export const OWN_TABLES = [...migrationScript().matchAll(/EXISTS (order_timeout_\w+)/g)].map(([, name]) => name);

/** A user with these privileges, by table or `*`, and no others. Returns its URL. */
export async function restrictedUser({ database, url, query }: Sandbox, grants: Record<string, string>) {
  await query(`CREATE USER ${database}@'%' IDENTIFIED BY 'a-long-password'`);
  for (const [table, privileges] of Object.entries(grants)) {
    await query(`GRANT ${privileges} ON ${database}.${table} TO ${database}@'%'`);
  }
  return url.replace(/\/\/.*@/, `//${database}:a-long-password@`);
}

/** Every table of the database, with a checksum of its rows. */
export async function checksums({ query }: Sandbox) {
  const tables = (await query('SHOW TABLES')).flatMap((row) => Object.values<string>(row));
  return query(`CHECKSUM TABLE ${tables.join()}`);
}
