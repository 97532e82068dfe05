/** Each yaml block of the manual is a whole configuration, or top-level keys to put over a minimal one. */
import { readdirSync, readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { MAKER_KEY, SHOP_KEY } from '../../scripts/channels/stand-in.ts';
import { jsonSchema } from '../../src/config/json-schema.ts';
import { HOOK_SECRET, load, MINIMAL, SERVERS } from './config/files.ts';

const root = new URL('../../', import.meta.url);
const read = (page) => readFileSync(new URL(page, root), 'utf8');
const pages = [
  ...readdirSync(root).filter((name) => /^README.*\.md$/.test(name)),
  ...readdirSync(new URL('docs', root)).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : [])),
];

const blocks = pages.flatMap((page) =>
  [...read(page).matchAll(/^( *)```ya?ml\n([\s\S]*?)^\1```/gm)].map(({ 1: indent, 2: body, index, input }) => {
    const text = body.replace(new RegExp(`^${indent}`, 'gm'), '');
    const place = `${page}:${input.slice(0, index).split('\n').length}`;
    return [place, /^orders:/m.test(text) ? text : `${text}${MINIMAL}  paid: status = 1\n`];
  }),
);

function standIn(variable) {
  if (/(DATABASE|MYSQL).*URL/.test(variable)) return SERVERS.DATABASE_URL;
  if (/REDIS.*URL/.test(variable)) return SERVERS.REDIS_URL;
  if (variable.endsWith('URL')) return 'https://shop.example';
  if (variable === 'STRIPE_KEY') return 'sk_test_1';
  return variable.endsWith('PORT') ? '3900' : HOOK_SECRET;
}

const editorAccepts = new Ajv().compile(jsonSchema());

test.each(blocks)('the configuration at %s loads, and an editor accepts it', async (_, text) => {
  const named = (pattern, valueOf) =>
    Object.fromEntries([...text.matchAll(pattern)].map(([, name]) => [name, valueOf(name)]));
  const files = {
    ...named(
      /run: *["']?([\w./-]+)/g,
      (name) => `${name.endsWith('.cjs') ? 'module.exports =' : 'export default'} () => {}`,
    ),
    ...named(/([\w./-]+\.pem)/g, () => '-----BEGIN CERTIFICATE-----'),
    ...named(/privateKey: *([\w./-]+)/g, () => SHOP_KEY.privatePem),
    ...named(/publicKey: *([\w./-]+)/g, () => MAKER_KEY.publicPem),
  };
  await load(text, files, { ...SERVERS, ...named(/\$\{(\w+)\}/g, standIn) });
  editorAccepts(parse(text, { merge: true }));
  expect(editorAccepts.errors).toBeNull();
});

test('the reference names every key', () => {
  const keys = new Set<string>();
  JSON.stringify(jsonSchema(), (name, value) => {
    if (name === 'properties') for (const key of Object.keys(value)) keys.add(key);
    return value;
  });
  const reference = read('docs/configuration.md');
  expect(keys).toContain('timeoutFrom');
  expect([...keys].filter((key) => !new RegExp(`[\`.]${key}[\`.]`).test(reference))).toEqual([]);
});
