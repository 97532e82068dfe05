import type { Knex } from 'knex';
import { identifier } from '../../lib/sql/literals.ts';
import { select } from '../query.ts';

export type SampleRow = Record<string, string | null>;

const SAMPLE_ROWS = 5000;

/** Some columns of a table's last rows by key, as text, from before there is a mapping. It never reads the whole table. */
export async function sampleOf(
  db: Knex,
  table: string,
  key: string,
  columns: { name: string; type: string }[],
): Promise<SampleRow[]> {
  const texts = columns.map(
    ({ name, type }) => `CAST(${identifier(name)}${type === 'bit' ? ' + 0' : ''} AS CHAR(200)) AS ${identifier(name)}`,
  );
  const from = identifier(table);
  return select<SampleRow>(
    db,
    `SELECT ${texts.join(', ')} FROM ${from} ORDER BY ${from}.${identifier(key)} DESC LIMIT ${SAMPLE_ROWS}`,
  );
}
