/** Puts a fragment of the shop's in brackets. The line break ends a trailing comment, which would swallow the bracket. */
export function predicate(fragment: string): string {
  return `(${fragment}\n)`;
}
