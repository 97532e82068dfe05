/**
 * Statements that hold the shop's fragments take no bindings: knex would look for `?` and `:name` inside the shop's
 * quotes. Values go in as literals instead, in forms that no content and no `sql_mode` can break out of.
 */

/** Quotes `name` or `database.name`. */
export function identifier(name: string): string {
  return name
    .split('.')
    .map((part) => `\`${part.replaceAll('`', '``')}\``)
    .join('.');
}

export function textLiteral(text: string): string {
  return /^[\w .:+,"{}[\]-]*$/.test(text) ? `'${text}'` : `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;
}

/** Puts a fragment of the shop's in brackets. The line break ends a trailing comment, which would swallow the bracket. */
export function predicate(fragment: string): string {
  return `(${fragment}\n)`;
}
