import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { jsonSchema } from '../../../src/config/json-schema.ts';
import { ORDERS } from './files.ts';

const schema = JSON.parse(JSON.stringify(jsonSchema()));
const accepts = new Ajv().compile(schema);

function keysOf(node, path = '') {
  const own = Object.entries(node.properties ?? {}).map(([key, child]) => ({ path: `${path}.${key}`, child }));
  const inner = [node.items ?? [], node.anyOf ?? []].flat().flatMap((child) => keysOf(child, path));
  return [...own, ...own.flatMap((key) => keysOf(key.child, key.path)), ...inner];
}

test('every key has a description', () => {
  const keys = keysOf(schema);
  expect(keys.map(({ path }) => path)).toContain('.steps.restore.from');
  expect(keys.filter(({ child }) => !child.description).map(({ path }) => path)).toEqual([]);
});

test('a variable may stand for any value', () => {
  const config = {
    orders: { ...ORDERS, timeUnit: '${UNIT}' },
    name: '${NAME:-orders}',
    limits: { connections: '${N}' },
    redis: { cluster: [{ host: '${HOST}', port: '${PORT}' }], tls: '${TLS}' },
    retry: { fast: '${FAST}' },
    console: '${PAGE}',
  };
  expect(accepts(config)).toBe(true);
});

test.each([{ ordres: {} }, { limits: { connections: 'many' } }, { steps: [{ name: 'a', run: 1 }] }, { orders: {} }])(
  'an editor marks %j',
  (keys) => expect(accepts({ orders: ORDERS, ...keys })).toBe(false),
);
