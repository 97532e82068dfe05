/** To an ENUM, a bare number is a position: in ENUM('0','1','2'), `status = 2` is '1'. */
import { type Column, columnNamed, describeTable, type Table } from '../../db/tables.ts';
import { calledBy } from '../../lib/sql/reads.ts';
import { readStatement, type Statement, statementsIn } from '../../lib/sql/statement.ts';
import { is, split, type Token } from '../../lib/sql/tokens.ts';
import { type Context, failed, type Result, warning } from './check.ts';
import { fragmentsOf } from './statements.ts';

const COMPARISONS = ['=', '<=>', '<>', '!=', '<', '<=', '>', '>='];

/** A value that an ENUM is compared with or set to. It is not `sure` if another table's column may be meant. */
type Literal = { column: Column; value: string; sure: boolean };
type Tables = Map<string, Table | undefined>;

export async function checkEnums(context: Context): Promise<Result[]> {
  const { config, journal, orders } = context;
  const tables: Tables = new Map([[orders.keyed.table.name, orders.keyed.table]]);
  const results: Result[] = [];
  for (const { key, sql } of fragmentsOf(context)) {
    const statement = readStatement(sql);
    for (const { name } of statementsIn(statement).flatMap((one) => one.tables))
      if (!tables.has(name)) tables.set(name, await describeTable(journal.db, name));
    const literals = [...compared([statement], tables), ...inserted(statement, tables)];
    results.push(...literals.flatMap((literal) => judge(`${config.source}: ${key}`, literal) ?? []));
  }
  return [...new Map(results.map((result) => [result.message, result])).values()];
}

/** `scopes` are a statement and those around it, innermost first. A name belongs to the first that has such a column. */
function* compared(scopes: [Statement, ...Statement[]], tables: Tables): Generator<Literal> {
  const [{ own, parts, subqueries }] = scopes;
  for (const token of own.filter(({ kind }) => kind === 'name')) {
    const columnsIn = (scope: Statement): Column[] =>
      scope.tables.flatMap((reference) => {
        const table = (token.owner ?? calledBy(reference)) === calledBy(reference) && tables.get(reference.name);
        return (table && columnNamed(table, token.name)) || [];
      });
    const candidates = scopes.map(columnsIn).find((columns) => columns.length > 0) ?? [];
    const column = candidates.find(({ members }) => members.length > 0);
    for (const value of operandsOf(token).flatMap(literalOf))
      if (column) yield { column, value, sure: candidates.length === 1 };
  }
  for (const inner of [...parts, ...subqueries]) yield* compared([inner, ...scopes], tables);
}

/** What a column is compared with or set to. */
function operandsOf({ previous, next }: Token): (Token | undefined)[] {
  const operator = is(next, 'NOT') ? next?.next : next;
  const after = operator?.next;
  if (is(operator, 'IN')) return split(after?.inner ?? []).map(([first]) => first);
  if (is(operator, 'BETWEEN')) return [after, after?.next?.next];
  return [
    is(operator, ...COMPARISONS) ? after : undefined,
    is(previous, ...COMPARISONS) ? previous?.previous : undefined,
  ];
}

function* inserted({ verb, tables: [into], columns, rows }: Statement, tables: Tables): Generator<Literal> {
  const table = ['INSERT', 'REPLACE'].includes(verb) && tables.get(String(into?.name));
  if (!table) return;
  const names = columns.length > 0 ? columns : table.columns.map(({ name }) => name);
  for (const [position, [first, second]] of rows.flatMap((row) => [...row.entries()])) {
    const column = columnNamed(table, names[position] ?? '');
    const [value] = second?.kind === 'symbol' ? [] : literalOf(first);
    if (value && column?.members.length) yield { column, value, sure: true };
  }
}

function literalOf(token: Token | undefined): string[] {
  if (is(token, '-')) return literalOf(token?.next).map((value) => `-${value}`);
  return token && (token.kind === 'number' || token.text.startsWith("'")) ? [token.text] : [];
}

function judge(where: string, { column: { name, members }, value, sure }: Literal): Result | undefined {
  const list = `ENUM(${members.map((member) => `'${member}'`).join(',')})`;
  if (value.startsWith("'")) {
    if (value === "''" || members.some((member) => `'${member}'`.toLowerCase() === value.toLowerCase()))
      return undefined;
    return warning(`${where} has ${value} for ${name}, which is no value of its ${list}.`, 'Check the spelling.');
  }
  const member = members[Number(value) - 1];
  if (member === value) return undefined;
  const message = `${where} has the bare number ${value} for ${name}, an ${list}. That is a position, and means ${member === undefined ? 'none of them' : `'${member}'`}.`;
  const wrong = member === undefined || members.includes(value);
  const meant = members.includes(value) ? value : (member ?? members[0]);
  return (wrong && sure ? failed : warning)(message, `Write the value in quotes, as in '${meant}'.`);
}
