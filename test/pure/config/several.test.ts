import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadConfigs } from '../../../src/config/load.ts';

const mapping = (table: string, more = '') => `database: mysql://user@db/shop
redis: redis://cache
orders: { table: "${table}", id: id, unpaid: status = 0, cancel: status = 4, deadline: due }
${more}`;

/** Loads the folders that these files are in. */
function load(files: Record<string, string>) {
  const root = mkdtempSync(join(tmpdir(), 'order-timeout-test-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
  return loadConfigs(Object.keys(files).map((name) => dirname(join(root, name))));
}

test('each shard is a mapping, with its values as typed and the variables in them filled', async () => {
  vi.stubEnv('SHARD_B_URL', 'mysql://user:a-password@b/shop_b');
  onTestFinished(() => void vi.unstubAllEnvs());
  const shards = 'shards: { a: { DB: "mysql://user@a/shop_a", N: 00 }, b: { DB: "${SHARD_B_URL}", N: 01 } }';

  const configs = await load({
    'shop.yaml': mapping('t_order_${N}', shards).replace(/database: .*/, 'database: ${DB}'),
  });

  expect(configs.map(({ name, database, orders }) => [name, database.host, orders.table])).toEqual([
    ['orders.a', 'a', 't_order_00'],
    ['orders.b', 'b', 't_order_01'],
  ]);
  expect(configs[1].secrets).toContain('a-password');
});

test('a mapping that states no console and no limit takes those of the others', async () => {
  const configs = await load({
    'a.yaml': mapping('carts', 'timeoutKeyPrefix: "cart:"\nname: carts'),
    'b.yml': mapping('orders', 'console: { port: 4000 }\nlimits: { connections: 3 }'),
    'notes.txt': 'no mapping',
  });

  expect(configs).toMatchObject(
    ['carts', 'orders'].map((name) => ({ name, console: { port: 4000 }, limits: { connections: 3 } })),
  );
});

test('two tables are refused one key prefix unless both files name it, and one table is not', async () => {
  const other = mapping('orders', 'name: b').replace('status = 0', 'status = 1');
  const named = 'timeoutKeyPrefix: "order:timeout:"';

  await expect(load({ 'a.yaml': mapping('orders'), 'c.yaml': mapping('carts', 'name: c') })).rejects.toThrow(
    /a.yaml and .*c.yaml map different tables/,
  );
  expect(await load({ 'a.yaml': mapping('orders'), 'b.yaml': other })).toHaveLength(2);
  expect(await load({ 'a.yaml': mapping('a', named), 'c.yaml': mapping('c', `name: c\n${named}`) })).toHaveLength(2);
});

test.for([
  [{ 'a.yaml': mapping('a'), 'b.yaml': mapping('b') }, /a.yaml and .*b.yaml both have the name "orders"/],
  [{ 'a.yaml': mapping('a'), 'b.yaml': mapping('a', 'name: b') }, /a.yaml and .*b.yaml both map the same orders/],
  [
    { 'a.yaml': mapping('a', 'console: false'), 'b.yaml': mapping('b', 'name: b\nconsole: { port: 1 }') },
    /a.yaml and .*b.yaml differ in console/,
  ],
  [
    {
      'a.yaml': mapping('a', 'limits: { connections: 8 }'),
      'b.yaml': mapping('b', 'name: b\nlimits: { connections: 9 }'),
    },
    /a.yaml and .*b.yaml differ in limits.connections/,
  ],
  [
    { 'a/a.yaml': mapping('a'), 'a/.env': 'SHOP_DB=one', 'b/b.yaml': mapping('b', 'name: b'), 'b/.env': 'SHOP_DB=two' },
    /a.\.env and .*b.\.env differ in SHOP_DB/,
  ],
  [
    { 'a.yaml': mapping('t', 'shards: { a: { N: 0 }, b: { N: 1 } }') },
    /shard a and .*shard b both map the same orders/,
  ],
  [
    { 'a.yaml': mapping('t_${NTH}', 'shards: { a: { NTH: 0 }, b: { N: 1 } }') },
    /orders.table: the variable NTH is not set[^]*shards.b/,
  ],
  [{ 'a.yaml': mapping('t', 'shards: [0, 1]') }, /a.yaml:4: shards: must hold shards/],
  [{ 'a.yaml': mapping('t', 'shards: { a: 0 }') }, /shards.a: must hold variables/],
  [{ 'a.yaml': mapping('t', 'shards: {}') }, /shards: is empty/],
  [
    { 'a.yaml': mapping('a'), 'b.yaml': mapping('b', 'shards: { x: {} }') },
    /a.yaml and .*b.yaml, shard x both have the name "orders"/,
  ],
  [{ 'readme.md': '' }, /holds no .yaml or .yml file/],
] as const)('what cannot share a process is refused, with its files (%#)', async ([files, message]) => {
  await expect(load(files)).rejects.toThrow(message);
});
