/** What BEFORE UPDATE triggers make of a row, in an edit that changes none of the columns which they look at. */
import { assignmentsIn } from './assignments.ts';
import { CLOCKS } from './calls.ts';
import { identifier } from './literals.ts';
import { cut, flatten, is, split, type Token, textOf, tokenize } from './tokens.ts';

/**
 * By column, in lower case: SQL that gives its new value from the row as it is. It follows IF and SET, and leaves out
 * a trigger with any other control flow.
 */
export function valuesAfterEdit(bodies: string[]): Map<string, string> {
  const values = new Map<string, string>();
  const current = (column: string): string => values.get(column) ?? identifier(column);
  const sqlOf = (tokens: Token[]): string =>
    `(${textOf(tokens, ({ owner, name }, text) => (owner === 'new' ? current(name) : owner === 'old' ? identifier(name) : text))})`;

  for (const body of bodies.map(tokenize).filter((tokens) => !tokens.some(jumps))) {
    /** For each IF around this place, the conditions of its branches so far. The last of them is the one at hand. */
    const ifs: string[][] = [];
    for (let rest of split(body, (token) => is(token, ';'))) {
      while (is(rest[0], 'BEGIN', 'IF', 'ELSEIF', 'ELSE')) {
        const [word, ...after] = rest;
        const [condition, [, ...branch]] = cut(after, (token) => is(token, 'THEN'));
        if (is(word, 'IF')) ifs.push([]);
        if (!is(word, 'BEGIN')) ifs.at(-1)?.push(is(word, 'ELSE') ? 'TRUE' : sqlOf(condition));
        rest = is(word, 'IF', 'ELSEIF') ? branch : after;
      }
      if (is(rest[0], 'END') && is(rest[1], 'IF')) ifs.pop();
      const when = ifs.flatMap((all) => all.map((one, at) => (at < all.length - 1 ? `${one} IS NOT TRUE` : one)));
      for (const { owner, column, tokens } of is(rest[0], 'SET') ? assignmentsIn(rest.slice(1)) : []) {
        const value = when[0] ? `IF(${when.join(' AND ')}, ${sqlOf(tokens)}, ${current(column)})` : sqlOf(tokens);
        if (owner === 'new') values.set(column, value);
      }
    }
  }
  return values;
}

/** Whether this SQL is the present time, with nothing added. */
export function isNow(sql: string): boolean {
  const [clock, ...more] = flatten(tokenize(sql)).filter(({ kind }) => kind !== 'brackets');
  return is(clock, ...CLOCKS, 'SYSDATE') && more.every(({ kind }) => kind === 'number');
}

function jumps(token: Token): boolean {
  return is(token, 'LEAVE', 'HANDLER') || (is(token.previous, 'END') && is(token, 'CASE', 'LOOP', 'WHILE', 'REPEAT'));
}
