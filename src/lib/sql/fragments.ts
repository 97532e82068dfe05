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

/** The text before, between and after the placeholders. */
export function splitAtPlaceholders(fragment: string): string[] {
  const pieces: string[] = [];
  let start = 0;
  for (const { 0: token, 1: name, index } of fragment.matchAll(TOKEN)) {
    if (!name) continue;
    pieces.push(fragment.slice(start, index));
    start = index + token.length;
  }
  return [...pieces, fragment.slice(start)];
}

/** For looking at structure: a quoted name becomes a run of backticks, and what is inside brackets is blanked too. */
export function outlineOf(fragment: string): string {
  let depth = 0;
  return fragment
    .replace(new RegExp(OPAQUE.source, 'g'), (opaque) => (opaque.startsWith('`') ? '`' : ' ').repeat(opaque.length))
    .replace(/[()]|[^()]+/g, (piece) => {
      if (piece === ')') depth--;
      const shown = depth === 0 ? piece : ' '.repeat(piece.length);
      if (piece === '(') depth++;
      return shown;
    });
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
