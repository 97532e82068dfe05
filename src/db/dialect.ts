/** What differs between MySQL and MariaDB. */
import type { Knex } from 'knex';

export function productOf(version: string): string {
  return `${version.includes('MariaDB') ? 'MariaDB' : 'MySQL'} ${version.split('-')[0]}`;
}

export function isMariadb(db: Knex): boolean {
  return String(db.client.config.version).includes('MariaDB');
}

/** The clause for a read that keeps others from changing its rows. */
export function forShare(db: Knex): string {
  return isMariadb(db) ? 'LOCK IN SHARE MODE' : 'FOR SHARE';
}

/** Only MariaDB can be told so. It also covers what no SELECT foresees, such as a trigger's rows or a gap in an index. */
export function withoutWaiting(db: Knex, sql: string): string {
  return isMariadb(db) ? `SET STATEMENT innodb_lock_wait_timeout = 0 FOR ${sql}` : sql;
}
