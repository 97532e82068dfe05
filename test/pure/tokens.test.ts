import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { predicate } from '../../src/lib/sql/literals.ts';
import { flatten, textOf, tokenize } from '../../src/lib/sql/tokens.ts';

const options = { seed: 1, numRuns: 500 };

const inside = fc.string({
  unit: fc.constantFrom(':ids', ':id', ':amount', '--', '😀', ...'\'"`\\?#*/; \na中'.split('')),
});
const opaque = fc.oneof(
  inside.map((text) => `'${text.replace(/['\\]/g, '\\$&')}'`),
  inside.map((text) => `'${text.replace(/['\\]/g, '$&$&')}'`),
  inside.map((text) => `"${text.replace(/["\\]/g, '\\$&')}"`),
  inside.map((text) => `\`${text.replaceAll('`', '``')}\``),
  inside.map((text) => `/* ${text.replaceAll('*/', '* /')} */`),
  inside.map((text) => `-- ${text.replaceAll('\n', '')}\n`),
  inside.map((text) => `#${text.replaceAll('\n', '')}\n`),
);
const code = fc.constantFrom('a = ?', '5--3', '@n:=1', 'label:id', '::id', '(', ')', '\n');
const placeholder = fc.constantFrom(':ids', ':id', ':amount');

test('placeholders are found in code, and never in quotes or comments', () => {
  const property = fc.property(fc.array(fc.oneof(opaque, code, placeholder)), (pieces) => {
    const found = flatten(tokenize(pieces.join(' '))).filter(({ kind }) => kind === 'placeholder');
    expect(found.map(({ text }) => text)).toEqual(pieces.filter((piece) => /^:\w/.test(piece)));
  });
  fc.assert(property, options);
});

test('any text is read, and written out again as it was', () => {
  const property = fc.property(fc.array(fc.oneof(opaque, code, inside, fc.string())), (pieces) => {
    const sql = `${pieces.join(' ').replaceAll(')', '\nx)')}\nx`;
    expect(textOf(tokenize(sql))).toBe(sql);
  });
  fc.assert(property, options);
});

test.each(['a = 1 -- why', 'a = 1 # why', 'a = 1 --'])('the comment in %j does not swallow the bracket', (sql) => {
  expect(textOf(tokenize(predicate(sql)))).toBe('(a = 1)');
});

test('a quoted or dotted name is no keyword', () => {
  const tokens = tokenize('limit `limit` b.limit `a``b` . `C.d` 1st 1e3');
  expect(tokens.map(({ word }) => word)).toEqual(['LIMIT', '', '', '', '1ST', '']);
  expect(tokens[3]).toMatchObject({ path: ['a`b', 'C.d'], owner: 'a`b', name: 'c.d' });
});
