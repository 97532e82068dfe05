import { expect, type TestContext, test } from 'vitest';
import { ownMysql } from '../support/servers.ts';
import { startService } from '../support/service.ts';
import { NO_SCAN, utc } from '../support/shop.ts';
import { until } from '../support/until.ts';
import { startTable, type TableOptions } from './table.ts';

/** From before adoption, so that no scan takes it, however late the first one runs. */
const overdue = () => utc(Date.now() - 86_400_000);
const notDue = () => utc(Date.now() + 600_000);

/** A running worker with a webhook. With its scan off, only the keys and `check` name orders. */
async function startListening(t: TestContext, options: TableOptions) {
  const hook = await startService(t);
  const steps = [{ name: 'tell', http: { url: hook.url } }];
  const table = await startTable(t, { ...options, config: { scan: NO_SCAN, steps, ...options.config } });
  const worker = await table.worker();
  return {
    ...table,
    hook,
    worker,
    async expire(...keys: (string | Buffer)[]) {
      for (const key of keys) await table.redis.set(typeof key === 'string' ? table.prefix + key : key, 1, 'PX', 1);
      await until('the keys to expire', async () => (await table.redis.keys(`${table.prefix}*`)).length === 0);
    },
    async told(count: number) {
      await until(`${count} calls`, () => hook.delivered().size >= count);
      return [...hook.delivered()].toSorted();
    },
    letters: () =>
      table.query("SELECT order_id, error FROM order_timeout_journal WHERE state <> 'done' AND cancelled_at IS NULL"),
  };
}

test('2^53 + 1 is not 2^53, and the webhook has its exact digits', async (t) => {
  const shop = await startListening(t, { orders: { fields: ['id'] } });
  await shop.insert([
    ['9007199254740993', overdue()],
    ['9007199254740992', notDue()],
    ['9007199254740994', overdue()],
  ]);

  await shop.expire('9007199254740992', '9007199254740993');

  expect(await shop.told(1)).toEqual(['9007199254740993']);
  expect(shop.hook.calls[0]?.raw).toContain('"orderId":"9007199254740993","fields":{"id":"9007199254740993"}');
  expect(await shop.cancelled()).toEqual(['9007199254740993']);
});

test('binary ids that differ in a byte 0xFE or 0xFF stay apart', async (t) => {
  const shop = await startListening(t, { id: 'BINARY(16)' });
  const [due, other] = [`${'ab'.repeat(15)}fe`, `${'ab'.repeat(15)}ff`];
  await shop.insert([
    [Buffer.from(due, 'hex'), overdue()],
    [Buffer.from(other, 'hex'), notDue()],
  ]);

  await shop.expire(other, due.toUpperCase());

  expect(await shop.told(1)).toEqual([due]);
  expect(await shop.cancelled()).toEqual([due]);
});

test('foreign keys, the bare prefix and raw bytes are ignored, and order 123 then goes once', async (t) => {
  const shop = await startListening(t, {});
  await shop.insert([
    [123, overdue()],
    [0, overdue()],
  ]);
  const raw = Buffer.from([0xff, 0x00]);

  await shop.expire(Buffer.from('x'), raw, Buffer.concat([Buffer.from(shop.prefix), raw]), '');
  await shop.expire('123');

  await shop.told(1);
  expect(shop.hook.calls).toMatchObject([{ orderId: '123' }]);
  expect(await shop.cancelled()).toEqual(['123']);
});

test.for(['latin1', 'utf8mb3', 'utf8mb4'])(
  'a %s id is cancelled by its exact text, and by no look-alike',
  async (charset, t) => {
    const shop = await startListening(t, { id: `VARCHAR(32) CHARSET ${charset}` });
    await shop.insert(['Abc', 'café', '12', 'x?', 'zé'].map((id) => [id, overdue()]));

    await shop.worker.check(['abc', 'Abc ', 'cafe', '012', '12.0', 'x😀', 'x单', 'zé']);

    expect(await shop.told(1)).toEqual(['zé']);
    expect(await shop.cancelled()).toEqual(['zé']);
    expect(await shop.letters()).toEqual([]);
  },
);

test('ids that differ in case alone are two orders where the column says so', async (t) => {
  const shop = await startListening(t, { id: 'VARCHAR(32) COLLATE utf8mb4_bin' });
  await shop.insert([
    ['abc', overdue()],
    ['ABC', overdue()],
  ]);

  await shop.expire('abc');
  expect(await shop.told(1)).toEqual(['abc']);
  await shop.expire('ABC');

  expect(await shop.told(2)).toEqual(['ABC', 'abc']);
  expect(new Set(shop.hook.calls.map(({ headers }) => headers['webhook-id'])).size).toBe(2);
});

test.for(['the default mode', 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'])(
  'quotes, backslashes and emoji stay text in %s',
  async (mode, t) => {
    const own =
      mode === 'the default mode' ? undefined : await ownMysql(t, { args: [`--sql-mode=STRICT_ALL_TABLES,${mode}`] });
    const shop = await startListening(t, { mysql: own?.url(), id: 'VARCHAR(32) COLLATE utf8mb4_bin' });
    const ids = ["O'Brien", 'back\\', "\\' OR 1 -- ", '"quoted"', 'why?', ':ids', '$&', 'a:b\n', '订单😀'];
    for (const id of [...ids, 'bystander'])
      await shop.query('INSERT INTO orders (id, at) VALUES (?, ?)', [Buffer.from(id), overdue()]);

    await shop.expire(...ids);

    expect(await shop.told(ids.length)).toEqual(ids.toSorted());
    expect(new Set(await shop.cancelled())).toEqual(new Set(ids));
  },
);

test('an order with an empty id holds up no other', async (t) => {
  const table = await startTable(t, { id: 'VARCHAR(32)' });
  await table.insert([
    ['', utc(Date.now() - 1000)],
    ['a', utc(Date.now() - 1000)],
  ]);

  await table.worker();

  await expect.poll(table.cancelled, { timeout: 20_000 }).toContain('a');
});
