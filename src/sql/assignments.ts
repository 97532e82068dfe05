/** Takes a SET clause apart, so that its values can be selected instead of written. */
import { codeOf, codeWithNames } from './fragments.ts';

/** `value` is `undefined` where a SELECT would not give what the UPDATE writes. */
export type Assignment = { column: string; value: string | undefined };

export function assignmentsIn(set: string): Assignment[] {
  const assignments: Assignment[] = [];
  for (const part of splitAtCommas(set)) {
    const equals = codeOf(part).indexOf('=');
    const column = namesIn(part.slice(0, equals)).at(-1) ?? '';
    const value = part.slice(equals + 1);
    // An UPDATE assigns from left to right, so a later value sees an earlier one's result.
    const unknowable = ['default', ...assignments.map((earlier) => earlier.column)];
    assignments.push({ column, value: namesIn(value).some((name) => unknowable.includes(name)) ? undefined : value });
  }
  return assignments;
}

/** The words outside strings and comments, in lower case. */
export function namesIn(fragment: string): string[] {
  return (
    codeWithNames(fragment)
      .toLowerCase()
      .match(/[\p{L}\p{N}_$]+/gu) ?? []
  );
}

function splitAtCommas(set: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: mark, index } of codeOf(set).matchAll(/[(),]/g)) {
    if (mark !== ',') depth += mark === '(' ? 1 : -1;
    else if (depth === 0) {
      parts.push(set.slice(start, index));
      start = index + 1;
    }
  }
  return [...parts, set.slice(start)];
}
