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

/** The `x` of `column = column + x` or `column = column - x`, if that is `:amount` or a whole number. */
export function incrementOf({ column, tokens: [operand, sign, by, more] }: Assignment): Token | undefined {
  const exact = by?.text === ':amount' || (by?.kind === 'number' && String(Number.parseInt(by.text, 10)) === by.text);
  return operand?.name === column && is(sign, '+', '-') && exact && !more ? by : undefined;
}

/**
 * Whether assigning once with sums leaves what assigning for each amount would: every column either has an increment,
 * or gets a value that depends on none of the `changed` columns.
 */
export function isAdditive(assignments: Assignment[], changed: string[]): boolean {
  const varies = ({ name, kind }: Token): boolean => kind === 'placeholder' || changed.includes(name);
  return assignments.every((assignment) => incrementOf(assignment) || !flatten(assignment.tokens).some(varies));
}
