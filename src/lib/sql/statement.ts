/** As much of a statement's shape as it takes to lock its rows beforehand, and to tell whether a group can share it. */
import { assignmentsIn, namesIn } from './assignments.ts';
import { codeOf, outlineOf } from './fragments.ts';

/** `alias` is what the statement calls the table. */
export type TableReference = { name: string; alias: string };

/** An UPDATE or a DELETE. `${head} WHERE ${where} ${tail}` is the whole of it. */
export type Change = {
  head: string;
  /** A WITH clause, or nothing. */
  prelude: string;
  /** The tables with their joins, as a SELECT would name them. */
  from: string;
  tables: TableReference[];
  /** An UPDATE's assignments. */
  set?: string;
  /** The tables that a DELETE with joins deletes from. */
  deleted?: string[];
  where: string;
  /** ORDER BY and LIMIT. */
  tail: string;
};

const NAME = '(?:[\\p{L}\\p{N}_$]+|`+)';
const KEYWORD = '(?:ON|USING|INNER|CROSS|LEFT|RIGHT|NATURAL|JOIN|STRAIGHT_JOIN|USE|FORCE|IGNORE|PARTITION)\\b';
const REFERENCE = new RegExp(
  `(?:^|,|JOIN\\b)\\s*(${NAME}(?:\\.${NAME})?)(?:\\s+(?:AS\\s+)?(?!${KEYWORD})(${NAME}))?`,
  'dgiu',
);
const OPTIONS = '(?:\\s+(?:LOW_PRIORITY|QUICK|IGNORE)\\b)*';
/** After a dot, a keyword is a column's name. */
const WORD = '(?<![.\\w$])';
const REST =
  `(?:${WORD}WHERE\\b(?<where>.*?))?(?<tail>${WORD}(?:ORDER\\s+BY|LIMIT)\\b.*?)?` +
  `(?:${WORD}RETURNING\\s+(?!IS\\b|IN\\b)[\\w*\`].*)?$`;
const PRELUDE = '^(?<prelude>\\s*(?:WITH\\b.*?)?)';
const SHAPES = [
  `UPDATE${OPTIONS}(?<from>.*?)${WORD}SET\\b(?<set>.*?)`,
  `DELETE${OPTIONS}\\s+FROM\\b(?<deleted>(?:(?!\\bJOIN\\b).)*?)\\bUSING\\b(?<from>.*?)`,
  `DELETE${OPTIONS}(?<deleted>.*?)\\bFROM\\b(?<from>.*?)`,
].map((shape) => new RegExp(`(?<head>${PRELUDE}\\b${shape})${REST}`, 'dis'));

/** `undefined` for any other kind of statement. */
export function parseChange(sql: string): Change | undefined {
  const outline = outlineOf(sql);
  const spans = SHAPES.map((shape) => shape.exec(outline)?.indices?.groups).find(Boolean);
  if (!spans) return undefined;
  const part = (name: string): string => sql.slice(...(spans[name] ?? [0, 0]));
  const deleted = namesIn(part('deleted'));
  return {
    head: part('head'),
    prelude: part('prelude'),
    from: part('from'),
    tables: tablesIn(part('from')),
    set: part('set') || undefined,
    deleted: deleted.length > 0 ? deleted : undefined,
    where: part('where') || 'TRUE',
    tail: part('tail'),
  };
}

function tablesIn(from: string): TableReference[] {
  return [...outlineOf(from).matchAll(REFERENCE)].map(({ indices = [] }) => {
    const [name = '', alias] = indices.slice(1).map((span) => span && from.slice(...span).replaceAll('`', ''));
    return { name, alias: alias ?? name };
  });
}

/** The table that an INSERT or a REPLACE writes to. */
export function tableInsertedInto(sql: string): string | undefined {
  const pattern = `^\\s*(?:INSERT|REPLACE)(?:\\s*(?:LOW_PRIORITY|HIGH_PRIORITY|IGNORE|INTO)\\b)*\\s*(${NAME}(?:\\.${NAME})?)`;
  const span = new RegExp(pattern, 'diu').exec(outlineOf(sql))?.indices?.[1];
  return span && sql.slice(...span).replaceAll('`', '');
}

export function hasSubquery(fragment: string): boolean {
  return /\(\s*(SELECT|WITH)\b/i.test(codeOf(fragment));
}

const ACROSS_ROWS =
  /@|\b(OR|XOR|DISTINCT|GROUP|HAVING|LIMIT|OVER|UNION|DUPLICATE|REPLACE\s+INTO|IGNORE)\b|\b(COUNT|SUM|AVG|MIN|MAX|GROUP_CONCAT|JSON_\w+AGG|BIT_\w+)\s*\(/i;

/**
 * For a statement that treats each row by itself, and picks its rows by `… AND column IN (:ids)`: that column. Running
 * such a statement for a group is running it for each order, unless a join brings several orders to one row.
 */
export function orderColumnOf(sql: string): string | undefined {
  const code = codeOf(sql);
  if (hasSubquery(sql) || ACROSS_ROWS.test(code) || code.split(/:ids?\b/).length !== 2) return undefined;
  const pattern = `\\b(?:WHERE|AND)\\s+((?:${NAME}\\.)*${NAME})\\s+IN\\s*\\((\\s*)\\)\\s*(?:$|AND\\b|ORDER\\b)`;
  for (const { indices = [] } of outlineOf(sql).matchAll(new RegExp(pattern, 'dgiu'))) {
    const [column, list] = indices.slice(1).map((span) => span && sql.slice(...span));
    if (list?.trim() === ':ids') return column;
  }
  return undefined;
}

/** Whether every value is a literal or the time, so that it does not matter how often a row gets it. */
export function setsConstants(set: string): boolean {
  const constant = /^(\d+|null|true|false|now|current_timestamp|utc_timestamp|unix_timestamp)$/;
  return assignmentsIn(set).every(({ expression }) => namesIn(expression).every((name) => constant.test(name)));
}

const LOCK_CLAUSE = /\b(FOR\s+(UPDATE|SHARE)|LOCK\s+IN\s+SHARE\s+MODE)\b.*$/is;

/** Gives each SELECT inside the fragment this locking clause. An outer one does not reach them. */
export function lockSubqueries(fragment: string, clause: string): string {
  let locked = '';
  let start = 0;
  for (const { 0: brackets, index } of outlineOf(fragment).matchAll(/(?<=\() +(?=\))/g)) {
    const inner = lockSubqueries(fragment.slice(index, index + brackets.length), clause);
    locked += fragment.slice(start, index) + lockSelects(inner, clause);
    start = index + brackets.length;
  }
  return locked + fragment.slice(start);
}

/** A clause after a UNION would lock only its last part. */
function lockSelects(sql: string, clause: string): string {
  const outline = outlineOf(sql);
  const parts = outline.split(/\b((?:UNION|EXCEPT|INTERSECT)(?:\s+(?:ALL|DISTINCT))?)\b/i);
  if (parts.length > 1) {
    let end = 0;
    const texts = parts.map(({ length }) => sql.slice(end, (end += length)));
    return texts.map((text, index) => (index % 2 ? text : `(${lockSelects(text, clause)}\n)`)).join(' ');
  }
  if (!/^\s*(SELECT|WITH)\b/i.test(outline)) return sql;
  return `${sql.slice(0, LOCK_CLAUSE.exec(outline)?.index)}\n${clause}`;
}
