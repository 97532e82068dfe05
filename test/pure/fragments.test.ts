import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { codeOf, fill, placeholdersIn, predicate } from '../../src/lib/sql/fragments.ts';

const options = { seed: 1, numRuns: 500 };
const VALUES = { ids: '1, 2', id: "'$& :amount'", amount: '3' };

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
const code = fc.constantFrom('a = ?', '5--3', '@n:=1', ':identity', ':ids2', 'label:id', '::id', '(', ')', '\n');

/** A fragment whose every piece knows what it is. */
const pieces = fc.array(
  fc.oneof(
    opaque.map((text) => ({ text, opaque: true })),
    code.map((text) => ({ text })),
    fc.constantFrom(...Object.keys(VALUES)).map((name) => ({ text: `:${name}`, name })),
  ),
);
const join = (all, show = ({ text }) => text) => all.map(show).join(' ');

test('placeholders are found in code, and never in quotes or comments', () => {
  const property = fc.property(pieces, (all) => {
    expect(placeholdersIn(join(all))).toEqual(new Set(all.flatMap(({ name }) => name ?? [])));
  });
  fc.assert(property, options);
});

test('filling replaces each placeholder once and changes nothing else', () => {
  const property = fc.property(pieces, (all) => {
    expect(fill(join(all), VALUES)).toBe(join(all, ({ name, text }) => VALUES[name] ?? text));
    expect(fill(join(all), {})).toBe(join(all));
  });
  fc.assert(property, options);
});

test('blanking removes quotes and comments, and leaves code where it stood', () => {
  const property = fc.property(pieces, (all) => {
    const blankName = (name) => (name === '``' ? '' : ' _').padEnd(name.length);
    const blank = (text) => (text.startsWith('`') ? text.replace(/`[^`]*`/g, blankName) : ' '.repeat(text.length));
    const expected = join(all, (piece) => (piece.opaque ? blank(piece.text) : piece.text));
    expect(codeOf(join(all)).replaceAll('\n', ' ')).toBe(expected.replaceAll('\n', ' '));
  });
  fc.assert(property, options);
});

test.each(['a = 1 -- why', 'a = 1 # why', 'a = 1 --'])('the comment in %j does not swallow the bracket', (sql) => {
  expect(codeOf(predicate(sql)).replace(/\s/g, '')).toBe('(a=1)');
});
