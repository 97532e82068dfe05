/** Takes a WHERE or an ON apart. */
import { isSubquery } from './statement.ts';
import { is, split, type Token } from './tokens.ts';

/** The parts that must all hold for the condition to hold. */
export function requirementsOf(condition: Token[]): Token[][] {
  const [first] = condition;
  if (condition.length === 1 && first?.kind === 'brackets' && !isSubquery(first)) return requirementsOf(first.inner);
  if (hasAlternatives(condition)) return [condition];
  const joints = outsideCase(condition).filter((token) => is(token, 'AND', 'BETWEEN'));
  const ands = joints.filter((token, at) => is(token, 'AND') && !is(joints[at - 1], 'BETWEEN'));
  const parts = split(condition, (token) => ands.includes(token));
  return parts.length > 1 ? parts.flatMap(requirementsOf) : parts;
}

function hasAlternatives(condition: Token[]): boolean {
  return outsideCase(condition).some((token) => is(token, 'OR', 'XOR', ':='));
}

/** Leaves out all from the first CASE to the last END, since a column may be called `end`. */
export function outsideCase(tokens: Token[]): Token[] {
  const start = tokens.findIndex((token) => is(token, 'CASE'));
  const end = tokens.findLastIndex((token) => is(token, 'END'));
  return tokens.filter((_, at) => start < 0 || at < start || at > end);
}

/** The two sides of `a = b`, or of `a IN (b)`, where each is one token. */
export function equalityOf([left, operator, right, more]: Token[]): [Token, Token] | undefined {
  if (!left || !right || more) return undefined;
  if (is(operator, '=')) return [left, right];
  const [only, second] = right.inner;
  return is(operator, 'IN') && only && !second ? [left, only] : undefined;
}

/** By column, the requirements that leave it one value: `column = …` and `column IS NULL`. */
export function fixedBy(condition: Token[]): Map<string, Token[]> {
  const fixed = new Map<string, Token[]>();
  for (const part of requirementsOf(condition)) {
    const [column, operator, value] = part;
    const fixes = is(operator, '=') || (is(operator, 'IS') && is(value, 'NULL'));
    if (column?.kind === 'name' && fixes && !hasAlternatives(part)) fixed.set(column.name, part);
  }
  return fixed;
}
