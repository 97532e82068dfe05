/** Whether the server, and any proxy before it, does what every cancellation relies on. Nothing here writes. */

import type { Knex } from 'knex';
import type { Config } from '../config/config.ts';
import { identifier } from '../lib/sql/literals.ts';
import { connectDatabase } from './connect.ts';
import { keyTypeOf } from './key-type.ts';
import { type Row, select } from './query.ts';
import { type PooledConnection, TIME_LIMITS } from './session.ts';
import { columnNamed, describeTable, indexStartingWith } from './tables.ts';

const READ_ONLY = ['read_only', 'innodb_read_only', 'transaction_read_only', 'tx_read_only'];
const OTHERS = ['version', 'log_bin', 'binlog_format'];

/** The variables that say that the server is read-only, which may pass with a fail-over. */
export async function readOnlyBy(db: Knex): Promise<string[]> {
  const { found } = await readSession(db);
  return READ_ONLY.filter((name) => (found[name] ?? '0') !== '0');
}

/** What rules the server out, each with what to do. */
export async function serverFaults(db: Knex, config: Config): Promise<string[]> {
  const { asked, found } = await readSession(db);
  const faults: string[] = [];
  if (found.log_bin === '1' && found.binlog_format === 'STATEMENT') {
    faults.push(
      'The server has binlog_format=STATEMENT, under which InnoDB refuses every write at READ COMMITTED. Set it to ROW or MIXED.',
    );
  }
  const ignored = Object.keys(asked).filter(
    (name) => name in found && found[name] !== asked[name] && !(config.database.proxyTimeouts && name in TIME_LIMITS),
  );
  if (ignored.length > 0) {
    const differences = ignored.map((name) => `${name} is ${found[name]}, not ${asked[name]}`).join('; ');
    const instead = ignored.every((name) => name in TIME_LIMITS)
      ? ", or a frozen worker could hold stock for hours. If the proxy itself ends idle transactions within seconds (ProxySQL's mysql-max_transaction_idle_time), add proxy-timeouts=true to the URL"
      : '';
    faults.push(
      `The server or a proxy ignores the worker's session settings: ${differences}. Connect to the primary directly${instead}.`,
    );
  }
  // By name too, since an empty table has no row to try.
  if (found.version?.includes('TiDB') || (await locksFail(db, config))) {
    faults.push(
      'On this server FOR UPDATE SKIP LOCKED takes no lock, as on TiDB, so a paid order could be cancelled. Use one primary of MySQL or MariaDB.',
    );
  }
  return faults;
}

/** With SHOW, since MySQL and MariaDB each lack some of these variables. */
async function readSession(db: Knex): Promise<Record<'asked' | 'found', Record<string, string>>> {
  const connection: PooledConnection = await db.client.acquireConnection();
  try {
    const names = [...Object.keys(connection.settings), ...READ_ONLY, ...OTHERS];
    const [rows]: { Variable_name: string; Value: string }[][] = await db
      .raw(`SHOW SESSION VARIABLES WHERE Variable_name IN ('${names.join("', '")}')`)
      .connection(connection);
    const found = (rows ?? []).map((row) => [row.Variable_name, { ON: '1', OFF: '0' }[row.Value] ?? row.Value]);
    const asked = Object.entries(connection.settings).map(([name, value]) => [name, String(value).replaceAll("'", '')]);
    return { asked: Object.fromEntries(asked), found: Object.fromEntries(found) };
  } finally {
    await db.client.releaseConnection(connection);
  }
}

/** Locks one order for a moment, and sees whether a second connection can lock it too. */
async function locksFail(db: Knex, { database, orders }: Config): Promise<boolean> {
  const table = await describeTable(db, orders.table);
  // What is wrong with the table, its id or the privileges says nothing about the server. Other checks name it.
  const id = table?.transactional && columnNamed(table, orders.id);
  const type = id && indexStartingWith(table, id.name) && keyTypeOf(id);
  if (!type) return false;
  const lock = (trx: Knex, which: string): Promise<Row[]> =>
    select(trx, `SELECT ${identifier(id.name)} AS id FROM ${identifier(table.name)} ${which}`).catch(() => []);
  // Not from the pool, which may have only one connection.
  const rival = await connectDatabase(database, { connections: 1 });
  try {
    return await db.transaction(async (trx) => {
      const [held] = await lock(trx, `WHERE ${identifier(id.name)} IS NOT NULL LIMIT 1 FOR UPDATE SKIP LOCKED`);
      if (!held) return false;
      // Every row with that id, since rows may share one. So the rival cannot miss the row that is held.
      const same = `WHERE ${identifier(id.name)} = ${type.literalOf(held.id)} FOR UPDATE NOWAIT`;
      return (await rival.transaction((other) => lock(other, same))).length > 0;
    });
  } finally {
    await rival.destroy();
  }
}
