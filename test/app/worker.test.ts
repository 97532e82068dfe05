import { expect, test } from 'vitest';
import { freePort } from '../../scripts/servers/ports.ts';
import { ConfigError } from '../../src/config/error.ts';
import { ownMysql } from '../support/servers.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';

const restore = (changes) => ({ steps: [{ ...RELEASE_STOCK, restore: { ...RELEASE_STOCK.restore, ...changes } }] });

test('bad configuration exits 2 and names the file, the key and the fix', async (t) => {
  const shop = await startShop(t);

  const [typo, noZone] = await Promise.all([
    shop.cli(['worker'], { scan: { windw: '5m' } }),
    shop.cli(['worker'], { orders: { ...ORDERS, timezone: undefined } }),
  ]);

  expect(typo).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/order-timeout-\d\.yaml:\d+.*scan\.windw.*window/),
  });
  expect(noZone).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/order-timeout-\d\.yaml: orders\.timezone is missing.*Asia\/Shanghai/),
  });
});

test('a mapping that does not fit the database is refused at the start, before any table is made', async (t) => {
  const shop = await startShop(t);
  await shop.query('CREATE TABLE old_skus (id INT PRIMARY KEY, stock INT) ENGINE=MyISAM');
  const cases = [
    [{ orders: { ...ORDERS, table: 'order' } }, /orders\.table is "order", but there is no such table/],
    [{ orders: { ...ORDERS, id: 'kind' } }, /orders\.id is "kind", but no index starts with it/],
    [
      { orders: { ...ORDERS, deadline: 'expires' } },
      /orders\.deadline is "expires".*Use one of: id, status, expires_at/,
    ],
    [{ orders: { ...ORDERS, unpaid: 'state = 1' } }, /orders\.unpaid is refused by the server: Unknown column 'state'/],
    [{ orders: { ...ORDERS, cancel: 'state = 1' } }, /orders\.cancel is refused/],
    [
      restore({ from: 'SELECT order_id, sku_id, quantity AS amount FROM order_lines WHERE order_id IN (:ids)' }),
      /steps\[0\]\.restore\.from returns no column named target/,
    ],
    [restore({ table: 'old_skus' }), /restore\.table changes old_skus, a MyISAM table.*ENGINE=InnoDB/],
    [
      { steps: [{ name: 'x', sql: 'UPDATE `old_skus` SET stock = 1 WHERE id = :id' }] },
      /steps\[0\]\.sql changes old_skus, a MyISAM table/,
    ],
  ] as const;

  for (const [overrides, message] of cases) {
    const error = await shop.firstWorker(overrides).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toMatch(message);
  }
  expect(await shop.query("SHOW TABLES LIKE 'order\\_timeout%'")).toEqual([]);
});

test('binlog_format=STATEMENT is refused at the start', async (t) => {
  const mysql = await ownMysql(t, { args: ['--log-bin=binlog', '--binlog-format=STATEMENT'] });
  const shop = await startShop(t, { mysql: mysql.url() });

  await expect(shop.firstWorker()).rejects.toThrow(/binlog_format=STATEMENT.*ROW or MIXED/);
});

test('an unreachable server is named, without its password', async (t) => {
  const shop = await startShop(t);
  const port = await freePort();

  const mysql = await shop.cli(['worker'], { database: `mysql://shop:hunter2-mysql@127.0.0.1:${port}/shop` });
  const worker = await shop.spawn({ redis: `redis://:hunter2-redis@127.0.0.1:${port}` });
  await shop.cancelled(await shop.addOrder());

  expect(mysql).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`Cannot connect to MySQL at 127.0.0.1:${port}`),
  });
  expect(await worker.stop()).toBe(0);
  expect(worker.output).toContain(`Redis at 127.0.0.1:${port}`);
  expect(mysql.stdout + mysql.stderr + worker.output).not.toContain('hunter2');
});

test('--no-migrate asks for migrate, which can be run again', async (t) => {
  const shop = await startShop(t);

  expect(await shop.cli(['worker', '--no-migrate'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('order-timeout migrate'),
  });
  expect(JSON.parse((await shop.cli(['migrate', '--json'])).stdout)).toEqual({
    applied: expect.arrayContaining(['001-tables', '002-record', '003-operators']),
  });
  expect(await shop.cli(['migrate'])).toMatchObject({ code: 0, stdout: 'The tables are up to date.\n' });
});
