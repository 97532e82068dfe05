/** Reading what was thrown, which may be anything. */

export function propertyOf(error: unknown, name: string): unknown {
  return typeof error === 'object' && error !== null ? Reflect.get(error, name) : undefined;
}

/** The server's own words where there are any: knex puts the whole statement in front of them. */
export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.errors.length > 0) return messageOf(error.errors[0]);
  const message = propertyOf(error, 'sqlMessage') || propertyOf(error, 'message') || propertyOf(error, 'code');
  const text = String(message || error);
  // A lost MySQL connection has no words of the server's, and gets the statement in front all the same.
  return propertyOf(error, 'fatal') === true ? text.replace(/^.* - /s, '') : text;
}

/** What the language throws at a mistake in a program. The driver marks what ends a connection as `fatal`. */
export function isBug(error: unknown): error is Error {
  const kinds = [TypeError, RangeError, ReferenceError, SyntaxError];
  return kinds.some((kind) => error instanceof kind) && !propertyOf(error, 'fatal');
}
