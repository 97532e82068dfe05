/**
 * The shop's SQL fragments are run as written, apart from their placeholders.
 * Quotes and comments are never looked into.
 */

const OPAQUE = /'(?:[^'\\]|\\[\s\S])*'|"(?:[^"\\]|\\[\s\S])*"|`[^`]*`|\/\*[\s\S]*?\*\/|(?:--(?=\s|$)|#)[^\n]*/;
const PLACEHOLDER = /(?<![\w:]):(ids|id|amount)(?![\w$])/;
const TOKEN = new RegExp(`${OPAQUE.source}|${PLACEHOLDER.source}`, 'g');

export type Placeholder = 'ids' | 'id' | 'amount';

export function placeholdersIn(fragment: string): Set<Placeholder> {
  return new Set([...fragment.matchAll(TOKEN)].flatMap(([, name]) => (name ? [name as Placeholder] : [])));
}

/** `values` are SQL already. */
export function fill(fragment: string, values: Partial<Record<Placeholder, string>>): string {
  return fragment.replace(TOKEN, (token, name?: Placeholder) => (name && values[name]) ?? token);
}

/** For looking at keywords: quotes and comments are blanked, but a quoted name leaves a `_`. Positions stay the same. */
export function codeOf(fragment: string): string {
  return fragment.replace(new RegExp(OPAQUE.source, 'g'), (opaque) =>
    (/^`[^`]/.test(opaque) ? ' _' : '').padEnd(opaque.length),
  );
}

/** For looking at names: the same, but quoted ones stand bare. */
export function codeWithNames(fragment: string): string {
  return codeOf(fragment.replaceAll('`', ''));
}

/** The line break ends a trailing comment, which would otherwise swallow the bracket. */
export function predicate(fragment: string): string {
  return `(${fragment}\n)`;
}
