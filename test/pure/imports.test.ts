import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, normalize, sep } from 'node:path';
import { expect, test } from 'vitest';

/** From the top down. A folder imports only from those after it. */
const LAYERS = 'index.ts app ops schedule cancel steps channels observe db config lib'.split(' ');

const depthOf = (file: string) => LAYERS.indexOf(file.split(sep)[0]) + 1 || LAYERS.length + 1;

const files = readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));

/** With `lazy`, also what it loads with `import()`. */
function importsOf(file: string, { lazy = true } = {}) {
  const pattern = lazy ? /(?:from |import\()'(\.[^']+)'/g : /from '(\.[^']+)'/g;
  const paths = [...readFileSync(join('src', file), 'utf8').matchAll(pattern)];
  return paths.map(([, path]) => normalize(join(dirname(file), path)));
}

function reachedFrom(file: string, graph: Map<string, string[]>) {
  const reached = new Set(graph.get(file));
  for (const one of reached) for (const next of graph.get(one) ?? []) reached.add(next);
  return [...reached];
}

test('imports run one way', () => {
  const imports = files.flatMap((file) => importsOf(file).map((imported) => [file, imported]));

  expect(imports.length).toBeGreaterThan(files.length);
  expect(imports.filter(([file, imported]) => depthOf(imported) < depthOf(file))).toEqual([]);
});

test('no import runs in a circle, not even that of a type', () => {
  const graph = new Map(files.map((file) => [file, importsOf(file)]));

  expect(files.filter((file) => reachedFrom(file, graph).includes(file))).toEqual([]);
});

test('a mapping runs without doctor, init, the rehearsal, the shadow and the page', () => {
  const graph = new Map(files.map((file) => [file, importsOf(file, { lazy: false })]));

  const reached = reachedFrom(join('app', 'mapping.ts'), graph);

  expect(reached).toContain(join('cancel', 'transaction.ts'));
  expect(reached.filter((file) => /^(ops.(doctor|init|rehearsal|shadow)|app.console)/.test(file))).toEqual([]);
});

test('no pattern looks for a word of SQL or a placeholder, since the tokenizer reads those', () => {
  const patterns = files.flatMap((file) => {
    const code = readFileSync(join('src', file), 'utf8').replace(/\/\*\*.*?\*\//gs, '');
    return code.match(/(?<=[(=!&|?:,] ?)\/(?![/* ])(?:\\.|[^/\n])+\/[a-z]*|(?<=RegExp\().*/g) ?? [];
  });
  const WORD_OF_SQL = /(?<!\.)\b(select|from|where|join|limit|group by|call)\b|:ids?\b|:amount/i;
  // These are for the names of keys in the file, and for a server's refusal.
  const OTHER_TEXT = /\|when\|sql\||command denied/;

  expect(patterns.length).toBeGreaterThan(100);
  expect(patterns.filter((one) => WORD_OF_SQL.test(one.replaceAll('\\b', ' ')) && !OTHER_TEXT.test(one))).toEqual([]);
});
