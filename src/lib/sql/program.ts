/** What the body of a trigger or a routine does, in any of its branches. */
import { callsIn, type RoutineCall } from './calls.ts';
import { calledBy } from './reads.ts';
import { readStatement, type Statement } from './statement.ts';
import { cut, flatten, is, split, type Token, tokenize } from './tokens.ts';

/** What happens to a table, in the words by which a trigger knows it. An UPDATE has `columns`. Names are in lower case. */
type TableEvent = { table: string; event: string; columns?: string[] };

export type ProgramShape = {
  events: TableEvent[];
  calls: RoutineCall[];
  /** The columns of the row at hand that a trigger sets. */
  sets: string[];
  /** The words with which it ends a transaction, if it does. */
  commits?: string;
  readsTables: boolean;
  /** Whether it runs SQL that it has built. */
  executes: boolean;
};

export function readProgram(body: string): ProgramShape {
  const tokens = tokenize(body);
  const statements = split(tokens, (token) => is(token, ';')).map((one) => readStatement(cut(one, startsWrite)[1]));
  const sets = tokens.filter(
    ({ owner, previous, next }) => owner === 'new' && is(previous, 'SET', ',') && is(next, '=', ':='),
  );
  const commit = tokens.find(endsTransaction);
  return {
    events: statements.flatMap(eventsOf),
    calls: callsIn(tokens),
    sets: sets.map(({ name }) => name),
    commits: commit && (is(commit.next, 'TABLE', 'TRANSACTION') ? `${commit.word} ${commit.next?.word}` : commit.word),
    readsTables: ['SELECT', 'FROM'].every((word) => flatten(tokens).some((token) => is(token, word))),
    executes: flatten(tokens).some((token) => is(token, 'EXECUTE')),
  };
}

/** INSERT and REPLACE are functions too. */
function startsWrite(token: Token): boolean {
  if (is(token, 'INSERT', 'REPLACE')) return token.next?.kind === 'name';
  return is(token, 'UPDATE', 'DELETE') && !is(token.previous, 'FOR');
}

function endsTransaction(token: Token): boolean {
  const { next } = token;
  if (is(token, 'ROLLBACK')) return !is(is(next, 'WORK') ? next?.next : next, 'TO');
  if (is(token, 'TRUNCATE')) return next?.kind === 'name';
  if (is(token, 'CREATE', 'ALTER', 'DROP')) return is(next, 'TABLE');
  return is(token, 'COMMIT') || (is(token, 'START') && is(next, 'TRANSACTION'));
}

/** A column without its table's alias may belong to any table of an UPDATE. */
export function eventsOf({ verb, tables, assignments, deleted, own }: Statement): TableEvent[] {
  const upserts = own.some((token) => is(token, 'DUPLICATE') && is(token.previous, 'ON'));
  if (verb === 'SELECT') return [];
  const events = verb === 'REPLACE' ? ['INSERT', 'DELETE'] : upserts ? [verb, 'UPDATE'] : [verb];
  return tables.flatMap((reference): TableEvent[] => {
    const [table, alias] = [reference.token.name, calledBy(reference)];
    const columns = assignments.filter(({ owner = alias }) => owner === alias).map(({ column }) => column);
    if (verb === 'UPDATE') return columns.length > 0 ? [{ table, event: verb, columns }] : [];
    return deleted.length === 0 || deleted.includes(alias) ? events.map((event) => ({ table, event })) : [];
  });
}
