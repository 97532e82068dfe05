/**
 * The one reader of SQL text. Everything else works on its tokens, so nothing mistakes a quote or a comment for code.
 * It refuses nothing: what it cannot make out stays a token of its own, and the server has the last word.
 */

export type Token = {
  /** A `name` is a keyword, a name, or several joined by dots. `hidden` is a comment that the server runs. */
  kind: 'hidden' | 'string' | 'number' | 'placeholder' | 'variable' | 'name' | 'symbol' | 'brackets';
  text: string;
  /** The spaces and comments before it. */
  gap: string;
  /** For comparing with keywords and operators: in upper case. A quoted or dotted name has none. */
  word: string;
  /** The parts of a name, without their quotes. */
  path: string[];
  /** The last part and the one before it, in lower case. */
  name: string;
  owner?: string;
  /** What stands between `brackets`. */
  inner: Token[];
  previous?: Token;
  next?: Token;
  parent?: Token;
};

const LETTER = String.raw`[\p{L}\p{M}\p{N}_$]`;
const PART = `(?:${LETTER}+|\`(?:[^\`]|\`\`)*\`)`;
const GAP = String.raw`(?:[ \t-\r]|/\*(?!M?!).*?\*/|(?:--(?=\s|$)|#)[^\n]*)*`;
const KINDS = {
  hidden: String.raw`/\*M?!.*?\*/`,
  string: String.raw`[bBnNxX]?'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"`,
  number: String.raw`(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?(?!${LETTER})`,
  placeholder: String.raw`(?<![\w:]):[a-zA-Z_][\w$]*`,
  variable: String.raw`@+[\w$.]*`,
  name: String.raw`${PART}(?:(?!\s+\.\d)\s*\.\s*(?:${PART}|\*))*`,
  symbol: String.raw`<=>|<>|[<>!:]=|\|\||&&|->>?|/\*|.`,
};
const KIND_NAMES = Object.keys(KINDS) as Token['kind'][];
const TOKEN = new RegExp(`(${GAP})(?:(${Object.values(KINDS).join(')|(')})|$)`, 'gsuy');
const PARTS = new RegExp(`${PART}|\\*`, 'gu');
const SYNONYMS: Record<string, string> = { '||': 'OR', '&&': 'AND' };

/** Brackets nest. One that has no partner stays a symbol. */
export function tokenize(sql: string): Token[] {
  const tokens: Token[] = [];
  for (const [, gap = '', ...texts] of sql.matchAll(TOKEN)) {
    const kind = KIND_NAMES[texts.findIndex(Boolean)];
    if (!kind) break;
    const token = tokenOf(kind, texts.join(''), gap);
    const start = token.word === ')' ? tokens.findLastIndex(({ word }) => word === '(') : -1;
    if (start < 0) tokens.push(token);
    else tokens.push(bracketsOf(tokens.splice(start)));
  }
  return linked(tokens);
}

function tokenOf(kind: Token['kind'], text: string, gap: string): Token {
  const parts = kind === 'name' ? (text.match(PARTS) ?? []) : [];
  const path = parts.map((part) => (part.startsWith('`') ? part.slice(1, -1).replaceAll('``', '`') : part));
  const [name = '', owner] = path.map((part) => part.toLowerCase()).toReversed();
  const word = kind === 'symbol' ? (SYNONYMS[text] ?? text) : path[0] === text ? text.toUpperCase() : '';
  // With ANSI_QUOTES this is a name, so it counts as a mention of one.
  const quoted = kind === 'string' && text.startsWith('"') ? text.slice(1, -1).toLowerCase() : '';
  return { kind, text, gap, word, path, name: name || quoted, owner, inner: [] };
}

function bracketsOf([opening, ...inner]: Token[]): Token {
  const brackets = { ...tokenOf('brackets', '', opening?.gap ?? ''), inner };
  linked(inner, brackets);
  return brackets;
}

function linked(tokens: Token[], parent?: Token): Token[] {
  return tokens.map((token, at) => Object.assign(token, { previous: tokens[at - 1], next: tokens[at + 1], parent }));
}

/** Gives the text that is to stand for a token. */
export type Edit = (token: Token, text: string) => string;

/** The SQL as it was written, but for the edits and for comments after the last token. */
export function textOf(tokens: Token[], ...edits: Edit[]): string {
  let sql = '';
  for (const token of tokens) {
    const text = token.kind === 'brackets' ? `(${textOf(token.inner, ...edits)})` : token.text;
    sql += token.gap + edits.reduce((edited, edit) => edit(token, edited), text);
  }
  return sql;
}

/** These tokens and all within their brackets. It does not look into those to `skip`. */
export function flatten(tokens: Token[], skip?: (brackets: Token) => boolean): Token[] {
  return tokens.flatMap((token) => [token, ...(skip?.(token) ? [] : flatten(token.inner, skip))]);
}

/** Whether the token is one of these keywords or operators. */
export function is(token: Token | undefined, ...words: string[]): boolean {
  return token !== undefined && words.includes(token.word);
}

/** The runs between the separators. */
export function split(tokens: Token[], separates = (token: Token): boolean => is(token, ',')): Token[][] {
  const runs: Token[][] = [[]];
  for (const token of tokens) {
    if (separates(token)) runs.push([]);
    else runs.at(-1)?.push(token);
  }
  return runs.filter((run) => run.length > 0);
}

/** What comes before the first token that `starts` something, and the rest. */
export function cut(tokens: Token[], starts: (token: Token) => boolean): [Token[], Token[]] {
  const at = tokens.findIndex(starts);
  return at < 0 ? [tokens, []] : [tokens.slice(0, at), tokens.slice(at)];
}
