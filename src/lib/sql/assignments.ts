/** Takes a SET clause apart. Names are in lower case. */
import { cut, flatten, is, split, type Token, textOf, tokenize } from './tokens.ts';

export type Assignment = {
  /** The table or alias before the column, if there is one. */
  owner: string | undefined;
  column: string;
  /** What follows the equals sign, as tokens and as text. */
  tokens: Token[];
  expression: string;
  /** The expression, unless a SELECT of it would not give what the UPDATE writes. */
  value: string | undefined;
};

export function assignmentsIn(set: string | Token[]): Assignment[] {
  const assignments: Assignment[] = [];
  for (const part of split(typeof set === 'string' ? tokenize(set) : set)) {
    const [target, [, ...tokens]] = cut(part, (token) => is(token, '=', ':='));
    const { name: column = '', owner } = target.at(-1) ?? {};
    const expression = textOf(tokens);
    // An UPDATE assigns from left to right, so a later value sees an earlier one's result.
    const unknowable = ['default', ...assignments.map((earlier) => earlier.column)];
    const value = namesIn(tokens).some((name) => unknowable.includes(name)) ? undefined : expression;
    assignments.push({ owner, column, tokens, expression, value });
  }
  return assignments;
}

/** The names and keywords, each without what qualifies it. */
export function namesIn(sql: string | Token[]): string[] {
  return flatten(typeof sql === 'string' ? tokenize(sql) : sql).flatMap(({ name }) => name || []);
}

/**
 * Whether assigning once with a sum leaves what assigning for each amount would: every column either has `:amount`
 * added to it or taken from it, or gets a value that depends on none of the `changed` columns.
 */
export function isAdditive(assignments: Assignment[], changed: string[]): boolean {
  return assignments.every(({ column, tokens }) => {
    const [operand, sign, amount, more] = tokens;
    if (operand?.name === column && is(sign, '+', '-') && amount?.text === ':amount' && !more) return true;
    return !flatten(tokens).some(({ name, kind }) => kind === 'placeholder' || changed.includes(name));
  });
}
