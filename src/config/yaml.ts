/**
 * Reads YAML so that nothing is guessed. Every value stays the text that was typed, so the password 0123 keeps
 * its zero, and what YAML would drop without a word is refused. The parser's messages quote the file, so none is shown.
 */
import type { Document, Node, Pair, Scalar, YAMLError } from 'yaml';
import { isCollection, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import { tokenize } from '../lib/sql/tokens.ts';
import { errorOf, type Path, type Place, type Problem } from './problems.ts';
import { isGarbled } from './text-file.ts';

const MOST_ALIASES = 100;
const MOST_LEVELS = 32;
const SQL_KEY = /^(unpaid|paid|cancel|cancelled|when|sql|from|set|items)$/;
const SECRET_KEY = /^(password|sentinelPassword|secret|url|database|redis|authorization)$/i;
const TOO_DEEP = `is nested over the limit of ${MOST_LEVELS} levels. Check that it is the right file.`;
const FENCE = 'is the fence of a Markdown code block. Remove it, and the one at the end.';
const QUOTE = 'Put the whole value in quotes.';
const RESERVED = `the value starts with a character that YAML reserves. ${QUOTE}`;

/** Likely causes of a syntax error, by the look of its line. */
const CAUSES: [RegExp, string][] = [
  [/^ *\t/, 'a tab indents this line. YAML needs spaces.'],
  [/^[ -]*[\u00a0\u3000]|^[ -]*\w+:[\u00a0\u3000]/, 'holds a full-width or no-break space. Type plain spaces.'],
  [/^[ -]*\w+ *：|[{,] *\w+ *：/, 'holds a full-width colon (：). Type ": ", a plain colon and a space.'],
  [/^[ -]*[A-Za-z]+:(?!\/\/)[^\s\d]|^ *[A-Za-z]+:\d/, 'a colon needs a space after it.'],
];
const SYNTAX: Partial<Record<YAMLError['code'], string>> = {
  DUPLICATE_KEY: 'this key is given twice. Remove one.',
  MULTIPLE_DOCS: 'a second document starts here. Keep one configuration in a file.',
  BAD_DQ_ESCAPE: 'a backslash is special in double quotes. Use single quotes, or double it.',
  BAD_SCALAR_START: RESERVED,
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

export function parseYaml(source: string, text: string): Place & { value: unknown } {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    schema: 'failsafe',
    customTags: ['null'],
    merge: true,
    stringKeys: true,
    prettyErrors: false,
    lineCounter,
  });
  const lineAt = (offset = 0) => lineCounter.linePos(offset).line;
  const lines = text.split('\n');
  const at = (offset: number | undefined, message: string): Problem => {
    const line = lineAt(offset);
    return { path: [], line, message: CAUSES.find(([look]) => look.test(lines[line - 1] ?? ''))?.[1] ?? message };
  };

  // A value that starts with a backtick is not valid YAML, but it is natural SQL and has one reading.
  const error = document.errors.find(({ code, pos }) => code !== 'BAD_SCALAR_START' || text[pos[0]] !== '`');
  if (text.includes('\0')) throw errorOf({ source }, [{ path: [], message: 'is not UTF-8 text. Save it as UTF-8.' }]);
  // The parser would blame a later line.
  const fence = text.search(/^```/m);
  if (fence >= 0) throw errorOf({ source }, [at(fence, FENCE)]);
  // Only the first, since the later ones mostly follow from it.
  if (error) throw errorOf({ source }, [at(error.pos[0], syntaxMessage(error, lines[lineAt(error.pos[0]) - 1] ?? ''))]);

  const slips = slipsIn(document, text).map(({ node, message }) => at(node.range?.[0], message));
  if (slips.length > 0) throw errorOf({ source }, slips);

  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: MOST_ALIASES });
  } catch {
    const message = `its aliases expand over the limit of ${MOST_ALIASES}, or merge what is no map. Write the values out.`;
    throw errorOf({ source }, [{ path: [], message }]);
  }
  const lineOf = (path: Path) => {
    const offset = offsetOf(document.contents, path);
    return offset === undefined ? undefined : lineAt(offset);
  };
  return { source, lineOf, value };
}

function syntaxMessage({ code }: YAMLError, line: string): string {
  if (SYNTAX[code]) return SYNTAX[code];
  if (/(^|[^$])[{[][^"']*\$\{/.test(line)) return `inside { } or [ ], a value with \${…} needs quotes. ${QUOTE}`;
  if (/^[ -]*\w+: +[*&!|>]\S/.test(line)) return RESERVED;
  return 'not valid YAML. Check the indentation here and on the line above; a value that holds ": ", ends in ":" or starts with a quote needs quotes around all of it.';
}

/** Valid YAML that does not say what its writer meant. */
function slipsIn(document: Document, text: string): { node: Node; message: string }[] {
  const slips: { node: Node; message: string }[] = [];
  let aliases = 0;
  visit(document, {
    Alias(_, node, parents) {
      if (++aliases > MOST_ALIASES) {
        slips.push({ node, message: `is over the limit of ${MOST_ALIASES} aliases. Write the values out.` });
        return visit.BREAK;
      }
      const target = node.resolve(document);
      if (!target) slips.push({ node, message: `YAML reads a value that starts with * as an alias. ${QUOTE}` });
      else if (parents.includes(target)) slips.push({ node, message: 'this alias holds itself. Write the value out.' });
      return undefined;
    },
    Pair(_, { key, value }, parents) {
      if (!isScalar(key) || value !== null || !isMap(parents.at(-1))) return;
      slips.push({ node: key, message: `a key has no value. Inside { }, a comma ends a value. ${QUOTE}` });
    },
    Value(place, node, parents) {
      if (parents.filter(isCollection).length > MOST_LEVELS) {
        slips.push({ node, message: TOO_DEEP });
        return visit.BREAK;
      }
      const key = place === 'value' ? String((parents.at(-1) as Pair).key) : '';
      const message = node.tag
        ? `YAML drops a first word that starts with !. ${QUOTE}`
        : isScalar(node) && slipOf(node, key, text);
      if (message) slips.push({ node, message });
      return undefined;
    },
  });
  return slips;
}

function slipOf(node: Scalar, key: string, text: string): string | undefined {
  const [start = 0, end = 0] = node.range ?? [];
  const written = text.slice(start, end);
  if (isGarbled(String(node.value))) return 'is not UTF-8. Save the file as UTF-8.';
  if (node.type === 'PLAIN' && /^[A-Za-z]+ *：/.test(written)) return 'holds a full-width colon (：). Type ": ".';
  if (node.anchor && !text.includes(`*${node.anchor}`)) return `YAML drops a first word that starts with &. ${QUOTE}`;
  if (SECRET_KEY.test(key) && node.type === 'PLAIN' && /^ *#\S/.test(text.slice(end))) {
    return 'YAML cuts this value at #. Put it in quotes, or put a space after the # of a comment.';
  }
  if (SQL_KEY.test(key) && node.type !== 'BLOCK_LITERAL') {
    const body = node.type === 'BLOCK_FOLDED' ? written.replace(/.*\n/, '') : written.replace(/^["']/, '');
    const earlierLines = body.trim().split('\n').slice(0, -1);
    if (earlierLines.some((line) => tokenize(`${line} ;`).at(-1)?.word !== ';')) {
      return 'YAML joins these lines, so the SQL comment would swallow those after it. Put the SQL under a | line.';
    }
  }
  return undefined;
}

/** Where the key at `path` stands or, if it is missing, its nearest parent. */
function offsetOf(node: unknown, [key, ...rest]: Path): number | undefined {
  if (key === undefined) return undefined;
  const pair = isMap(node) ? node.items.find((item) => String(item.key) === key) : undefined;
  const item = isSeq(node) ? node.items[Number(key)] : undefined;
  const place = pair?.key ?? item;
  return isNode(place) ? (offsetOf(pair?.value ?? item, rest) ?? place.range?.[0]) : undefined;
}
