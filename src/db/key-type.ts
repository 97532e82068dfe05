/**
 * Keys are strings from end to end. MySQL would match `12abc`, `012` and `1e1` to integers, and round a large number
 * to its neighbour, so a key is checked against its column's type and written as that type.
 */
import { identifier, textLiteral } from '../lib/sql/literals.ts';
import { type Column, isInteger } from './tables.ts';

export type KeyType = {
  kind: 'integer' | 'text' | 'binary';
  /** The key, or `undefined` if the column could not hold this text. */
  parse: (text: string) => string | undefined;
  /** The key in a value that the driver returned. */
  read(value: unknown): string;
  /**
   * For `IN (…)`. It leaves out what the column cannot hold, so nothing unchecked reaches a statement. `as` is the type of
   * what the keys are compared with, if that is not their own column.
   */
  list(keys: string[], as?: 'text' | 'number'): string;
  /** A value that the driver returned, as SQL. The column holds it, even if it is too long for `parse`. */
  literalOf(value: unknown): string;
};

type Spelling = Omit<KeyType, 'list' | 'literalOf'> & { literal: (key: string) => string };

/** The journal's limit, and more than any real id needs. */
const MAX_LENGTH = 255;
/** MariaDB's UUID type is not text, so a column of it is taken for a number. */
const UUID = /^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i;

export function keyTypeOf(column: Column): KeyType | undefined {
  const spelling = spellingOf(column);
  if (!spelling) return undefined;
  const { literal, ...type } = spelling;
  return {
    ...type,
    list(keys, as) {
      const write = (key: string): string | undefined => {
        if (as === 'number') return /^-?\d{1,65}$/.test(key) ? key : UUID.test(key) ? literal(key) : undefined;
        // Text is safe whatever it holds, and a part of a primary key may be empty.
        if (type.kind === 'text' || (type.kind === 'binary' && key === '')) return literal(key);
        if (type.parse(key) === undefined) return undefined;
        return as === 'text' ? textLiteral(key) : literal(key);
      };
      return keys.flatMap((key) => write(key) ?? []).join(',') || 'NULL';
    },
    literalOf: (value) => literal(type.read(value)),
  };
}

function spellingOf(column: Column): Spelling | undefined {
  if (isInteger(column)) return INTEGER;
  if (['binary', 'varbinary'].includes(column.type)) return BINARY;
  if (['char', 'varchar', 'uuid'].includes(column.type)) return textType(column);
  return undefined;
}

const INTEGER: Spelling = {
  kind: 'integer',
  parse: (text) => (/^(0|-?[1-9]\d{0,64})$/.test(text) ? text : undefined),
  // ZEROFILL pads, and a DECIMAL expression adds a fraction of zeros.
  read: (value) => (typeof value === 'number' ? String(value) : String(value).replace(/^0+(?=\d)|\.0+$/g, '')),
  literal: (key) => key,
};

const BINARY: Spelling = {
  kind: 'binary',
  parse: (text) => (text.length <= MAX_LENGTH && /^([0-9a-f]{2})+$/i.test(text) ? text.toLowerCase() : undefined),
  read: (value) => (Buffer.isBuffer(value) ? value : Buffer.from(String(value))).toString('hex'),
  literal: (key) => `X'${key}'`,
};

function textType({ charset, collation }: Column): Spelling {
  return {
    kind: 'text',
    parse: (text) => (text.length > 0 && text.length <= MAX_LENGTH ? text : undefined),
    read: String,
    // Comparing a character that the column's set lacks would fail the whole statement. Converted, it matches nothing.
    literal: (key) =>
      charset && collation && charset !== 'utf8mb4' && /[^ -~]/.test(key)
        ? `CONVERT(${textLiteral(key)} USING ${charset}) COLLATE ${identifier(collation)}`
        : textLiteral(key),
  };
}
