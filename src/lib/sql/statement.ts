/** The shape of a statement: its verb, tables, clauses, assignments and subqueries. */
import { type Assignment, assignmentsIn } from './assignments.ts';
import { cut, flatten, is, split, type Token, tokenize } from './tokens.ts';

export type TableReference = {
  /** Its name, which may have a database before it. */
  token: Token;
  name: string;
  /** What the statement calls it. */
  alias: string;
  /** Whether a row of the others can do without one of its own, as after LEFT JOIN. */
  optional: boolean;
  on: Token[];
};

export type Statement = {
  /** Such as SELECT, UPDATE or CALL. */
  verb: string;
  tokens: Token[];
  /** Those outside its subqueries, with all that stands in other brackets. */
  own: Token[];
  /** A WITH clause. */
  prelude: Token[];
  /** From the verb up to the WHERE. */
  head: Token[];
  /** The tables with their joins, as a SELECT would name them. */
  from: Token[];
  /** Those in `from`, or the one that it inserts into. */
  tables: TableReference[];
  /** An UPDATE's SET clause. */
  set: Token[];
  /** Those of a SET clause, or of ON DUPLICATE KEY UPDATE. */
  assignments: Assignment[];
  /** The aliases that a DELETE with joins deletes from, in lower case. */
  deleted: string[];
  /** The columns that an INSERT lists, in lower case. */
  columns: string[];
  /** The rows of VALUES, or the one that a SELECT returns. */
  rows: Token[][][];
  where: Token[];
  groupBy: Token[];
  /** ORDER BY and LIMIT. */
  tail: Token[];
  /** A clause such as FOR UPDATE. */
  lock: Token[];
  /** The SELECT of an INSERT, or those of a UNION. */
  parts: Statement[];
  /** Those in brackets. */
  subqueries: Statement[];
};

const VERBS = ['SELECT', 'INSERT', 'REPLACE', 'UPDATE', 'DELETE'];
const OPTIONS = ['LOW_PRIORITY', 'HIGH_PRIORITY', 'DELAYED', 'QUICK', 'IGNORE', 'INTO'];
const UNIONS = ['UNION', 'EXCEPT', 'INTERSECT'];
/** What may follow a table's name, and is no alias. */
const NO_ALIAS = 'ON USING INNER CROSS LEFT RIGHT NATURAL USE FORCE IGNORE PARTITION FOR'.split(' ');

export function readStatement(sql: string | Token[]): Statement {
  const tokens = typeof sql === 'string' ? tokenize(sql) : sql;
  const startsBody = (token: Token): boolean =>
    !is(tokens[0], 'WITH') || is(token, ...VERBS) || (isSubquery(token) && !is(token.previous, 'AS'));
  const [prelude, body] = cut(tokens, startsBody);
  const verb = body[0]?.kind === 'brackets' ? 'SELECT' : (body[0]?.word ?? '');
  const shape = verb === 'INSERT' || verb === 'REPLACE' ? insertOf(body) : (unionOf(body) ?? clausesOf(body));

  const inParts = new Set(shape.parts?.flatMap((part) => part.tokens));
  const own = flatten(
    tokens.filter((token) => !inParts.has(token)),
    isSubquery,
  );
  const subqueries = own.filter(isSubquery).map(({ inner }) => readStatement(inner));
  const none = { head: [], from: [], set: [], where: [], groupBy: [], tail: [], lock: [] };
  const nothing = { tables: [], assignments: [], deleted: [], columns: [], rows: [], parts: [] };
  return { ...none, ...nothing, ...shape, verb, tokens, own, prelude, subqueries };
}

export function isSubquery({ inner }: Token): boolean {
  return is(inner[0], 'SELECT', 'WITH') || inner.some((token) => is(token, ...UNIONS));
}

export function isLimited({ tail }: Statement): boolean {
  return tail.some((token) => is(token, 'LIMIT', 'FETCH', 'OFFSET'));
}

/** The statement and all inside it. */
export function statementsIn(statement: Statement): Statement[] {
  return [statement, ...[...statement.parts, ...statement.subqueries].flatMap(statementsIn)];
}

/** Finds a clause by its keyword. After FOR, the same word belongs to an index hint or a lock. */
function starting(...words: string[]): (token: Token) => boolean {
  return (token) => is(token, ...words) && !is(token.previous, 'FOR');
}

function startsLock(token: Token): boolean {
  return is(token, 'LOCK') || (is(token, 'FOR') && is(token.next, 'UPDATE', 'SHARE'));
}

/** MySQL lets a column have this name. */
function startsReturning(token: Token): boolean {
  const { previous, next } = token;
  const afterOperand = previous?.kind !== 'symbol' && !is(previous, 'WHERE', 'AND', 'OR', 'NOT', 'SET', 'BY', 'SELECT');
  return is(token, 'RETURNING') && afterOperand && next !== undefined;
}

function startsTail(token: Token): boolean {
  return starting('ORDER', 'LIMIT', 'FETCH')(token) || (is(token, 'OFFSET') && token.next?.kind === 'number');
}

/** Of a SELECT, an UPDATE or a DELETE, read from its end. */
function clausesOf(body: Token[]): Partial<Statement> {
  const [verb] = body;
  const [unlocked, lock] = cut(cut(body, startsReturning)[0], startsLock);
  const [untailed, tail] = cut(unlocked, startsTail);
  const [ungrouped, grouping] = cut(untailed, starting('GROUP', 'HAVING'));
  const [head, [, ...where]] = cut(ungrouped, starting('WHERE'));
  const clauses = { head, where, tail, lock, groupBy: cut(grouping, starting('HAVING'))[0].slice(2) };
  const [, afterVerb] = cut(head.slice(1), (token) => !is(token, ...OPTIONS, 'DISTINCT', 'ALL'));

  if (is(verb, 'UPDATE')) {
    const [from, [, ...set]] = cut(afterVerb, starting('SET'));
    return { ...clauses, from, set, tables: tablesIn(from), assignments: assignmentsIn(set) };
  }
  const [listed, [, ...rest]] = cut(afterVerb, starting('FROM'));
  if (!is(verb, 'DELETE')) return { ...clauses, from: rest, tables: tablesIn(rest), rows: [split(listed)] };

  const [named, [, ...using]] = cut(rest, (token) => is(token, 'USING') && token.next?.kind === 'name');
  const [targets, from] = using.length > 0 ? [named, using] : [listed, rest];
  const deleted = targets.flatMap(({ name, owner }) => (name === '*' ? owner : name) || []);
  return { ...clauses, from, tables: tablesIn(from), deleted };
}

function unionOf(body: Token[]): Partial<Statement> | undefined {
  if (body[0]?.kind !== 'brackets' && !body.some((token) => is(token, ...UNIONS))) return undefined;
  const [unlocked, lock] = cut(body, startsLock);
  const [selects, tail] = cut(unlocked, startsTail);
  const joins = (token: Token): boolean =>
    is(token, ...UNIONS) || (is(token, 'ALL', 'DISTINCT') && is(token.previous, ...UNIONS));
  const bare = split(selects, joins).filter(([first]) => is(first, 'SELECT'));
  return { tail, lock, parts: bare.map(readStatement) };
}

function insertOf(body: Token[]): Partial<Statement> {
  const [insert, update] = cut(
    cut(body, startsReturning)[0],
    (token) => is(token, 'ON') && is(token.next, 'DUPLICATE'),
  );
  const [, [table, ...rest]] = cut(insert.slice(1), (token) => !is(token, ...OPTIONS));
  const [before, source] = cut(
    rest,
    (token) => is(token, 'VALUES', 'VALUE', 'SET', 'SELECT', 'WITH') || isSubquery(token),
  );
  const [keyword, ...values] = source;
  const parts = keyword && !is(keyword, 'VALUES', 'VALUE', 'SET') ? [readStatement(source)] : [];
  const rows = is(keyword, 'VALUES', 'VALUE') ? values.map(({ inner }) => split(inner)) : [];
  return {
    tables: tablesIn(table ? [table] : []),
    columns: split(before.at(-1)?.inner ?? []).map(([column]) => String(column?.name)),
    rows: [...rows, ...parts.flatMap((select) => [select, ...select.parts]).flatMap((select) => select.rows)],
    assignments: [...assignmentsIn(is(keyword, 'SET') ? values : []), ...assignmentsIn(update.slice(4))],
    parts,
  };
}

/** A subquery or a JSON_TABLE in FROM is no table. */
function tablesIn(from: Token[]): TableReference[] {
  const anyRight = from.some((token) => is(token, 'RIGHT') && token.next?.kind === 'name');
  return split(from, starting(',', 'JOIN', 'STRAIGHT_JOIN')).flatMap((tokens): TableReference[] => {
    const [token, ...rest] = tokens;
    if (token?.kind === 'brackets') return isSubquery(token) ? [] : tablesIn(token.inner);
    if (token?.kind !== 'name' || rest[0]?.kind === 'brackets' || is(token, 'DUAL')) return [];
    const name = token.path.join('.');
    const [after] = rest.slice(is(rest[0], 'PARTITION') ? 2 : 0).filter((one) => !is(one, 'AS'));
    const alias = after?.kind === 'name' && !is(after, ...NO_ALIAS) ? after.path.join('.') : name;
    const optional = anyRight || (is(token.previous, 'JOIN') && is(token.previous?.previous, 'LEFT', 'OUTER'));
    const [, [, ...condition]] = cut(rest, starting('ON'));
    const [on] = cut(condition, (one) => is(one, ...NO_ALIAS) && one.next?.kind === 'name');
    return [{ token, name, alias, optional, on: anyRight ? [] : on }];
  });
}
