/** Copying the worker's empty tables takes a fifth of the time that its migrations do. A spawned worker still runs those. */
import { createConnection, type Pool, type RowDataPacket } from 'mysql2/promise';
import { migrate } from '../../src/db/journal/migrate.ts';

const TEMPLATE = 'own_tables';

/** `server` is a URL without a database. */
export async function prepareOwnTables(server: string) {
  const admin = await createConnection({ uri: server, allowPublicKeyRetrieval: true });
  await admin.query(`CREATE DATABASE ${TEMPLATE}`).finally(() => admin.end());
  const { hostname: host, port, username: user, password } = new URL(server);
  await migrate({ host, port: Number(port), user, password, database: TEMPLATE, tls: { mode: 'disabled' } });
}

/** Does nothing in a database that has some of them already, or on a server that has not been prepared. */
export async function copyOwnTables(pool: Pool) {
  const [tables] = await pool.query<RowDataPacket[]>(
    `SELECT table_name AS name, table_schema AS place FROM information_schema.tables
     WHERE table_schema IN ('${TEMPLATE}', DATABASE()) AND table_name LIKE 'order_timeout%'`,
  );
  if (tables.length === 0 || tables.some(({ place }) => place !== TEMPLATE)) return;
  const creates = tables.map(({ name }) => `CREATE TABLE ${name} LIKE ${TEMPLATE}.${name};`);
  await pool.query(
    `${creates.join('')} INSERT INTO order_timeout_migrations SELECT * FROM ${TEMPLATE}.order_timeout_migrations`,
  );
}
