/** A server whose defaults are not the usual ones. */
import { expect, test } from 'vitest';
import { execute } from '../../src/db/query.ts';
import { restrictedUser } from '../support/accounts.ts';
import { ownMysql } from '../support/servers.ts';
import { startService } from '../support/service.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';

const REFUSAL = "没有 😀 it's \\";

test('its character set, its chained transactions and its small packet change nothing', async (t) => {
  const server = await ownMysql(t, { args: ['--max-allowed-packet=1M'] });
  const hook = await startService(t, ({ orderId }) => (orderId === '1' ? { status: 400, body: REFUSAL } : 200));
  const orders = { ...ORDERS, cancel: `${ORDERS.cancel}, reason = '超时 😀'`, fields: ['remark'] };
  const steps = [RELEASE_STOCK, { name: 'tell', http: { url: hook.url } }];
  const shop = await startShop(t, { mysql: server.url(), config: { orders, steps } });
  await shop.addOrders(21);
  // Order 2 is over the worker's limit in bytes alone, and order 3 over the server's. The others are so only together.
  await shop.query(`ALTER TABLE orders ADD reason TEXT CHARSET utf8mb4, ADD remark LONGTEXT CHARSET utf8mb4, ADD more LONGTEXT CHARSET utf8mb4;
    UPDATE orders SET remark = CONCAT('😀', REPEAT('字', IF(id IN (2, 3), 200000, 20000))), more = IF(id = 2, remark, '')`);
  // A user with every privilege is exempt from init_connect.
  const database = await restrictedUser(shop, { '*': 'ALL' });
  await shop.query(
    "SET GLOBAL init_connect = 'SET NAMES latin1; SET completion_type = CHAIN, sql_mode = NO_BACKSLASH_ESCAPES'",
  );

  const { db } = (await shop.context({ database })).journal;
  await db.transaction((trx) => execute(trx, 'DO 0'));
  // In a transaction that the commit had opened, nobody else would see this.
  await Promise.all([2, 3].map((id) => execute(db, `UPDATE orders SET reason = 'seen' WHERE id = ${id}`)));
  expect(await shop.value("SELECT COUNT(*) FROM orders WHERE reason = 'seen'")).toBe(2);

  await shop.worker({ database, orders: { ...orders, fields: ['remark', 'more'] } });

  await shop.entriesIn('done', 18);
  const letters = await shop.entriesIn('dead', 3);
  expect(Object.fromEntries(letters.map(({ order_id: id, reason }) => [id, reason]))).toEqual({
    1: 'HTTP 400',
    2: 'too large',
    3: 'packet too large',
  });
  expect(
    await shop.value("SELECT answer FROM order_timeout_attempts WHERE step = 'tell' AND class IS NOT NULL"),
  ).toContain(REFUSAL);
  expect(await shop.query("SELECT DISTINCT reason FROM orders WHERE status = 'CANCELLED'")).toEqual([
    { reason: '超时 😀' },
  ]);
  expect(hook.callsFor('4')[0]?.body.data.fields.remark).toMatch(/^😀字字/);
  expect(await shop.faults()).toEqual([]);
});

test('a record that is too large for the packet is no outage, when the query builder writes it', async (t) => {
  const server = await ownMysql(t, { args: ['--max-allowed-packet=1M'] });
  const hook = await startService(t, async ({ orderId }) => {
    await shop.query("UPDATE orders SET status = 'CANCELLED' WHERE id = ?", [orderId]);
    return 200;
  });
  const { cancel: _, ...mapping } = ORDERS;
  const orders = { ...mapping, cancelled: "status = 'CANCELLED'", cancelVia: { url: hook.url }, fields: ['remark'] };
  const shop = await startShop(t, { mysql: server.url(), config: { orders, steps: [] } });
  await shop.addOrders(3);
  // Escaping doubles it once in JSON, and again in SQL.
  await shop.query(
    `ALTER TABLE orders ADD remark LONGTEXT; UPDATE orders SET remark = REPEAT('"', 500000) WHERE id = 1`,
  );

  await shop.worker();

  await shop.entriesIn('done', 2);
  expect(await shop.entriesIn('dead')).toMatchObject([{ order_id: '1', reason: 'packet too large' }]);
});
