import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, normalize, sep } from 'node:path';
import { expect, test } from 'vitest';

/** From the top down. A folder imports only from those after it. */
const LAYERS = 'index.ts app ops schedule cancel steps channels observe db config lib'.split(' ');

const depthOf = (file: string) => LAYERS.indexOf(file.split(sep)[0]) + 1 || LAYERS.length + 1;

test('imports run one way', () => {
  const files = readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.ts'));
  const imports = files.flatMap((file) =>
    [...readFileSync(join('src', file), 'utf8').matchAll(/(?:from |import\()'(\.[^']+)'/g)].map(([, path]) => [
      file,
      normalize(join(dirname(file), path)),
    ]),
  );

  expect(imports.length).toBeGreaterThan(files.length);
  expect(imports.filter(([file, imported]) => depthOf(imported) < depthOf(file))).toEqual([]);
});
