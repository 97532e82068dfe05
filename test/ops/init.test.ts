import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, type TestContext, test, vi } from 'vitest';
import { launchWorker } from '../../src/app/worker.ts';
import { loadDatabaseAddress } from '../../src/config/load.ts';
import { doctor } from '../../src/ops/doctor/doctor.ts';
import type { Field } from '../../src/ops/init/fields.ts';
import { init } from '../../src/ops/init/init.ts';
import { legendOf, timeoutValue, valuesMeaning } from '../../src/ops/init/legend.ts';
import { loadConfig } from '../support/config.ts';
import { runCommand, startSandbox } from '../support/sandbox.ts';
import { PAST, smallShop } from '../support/small-shop.ts';

/** Runs init on a schema, and loads what it wrote. */
async function initOn(t: TestContext, schema: string, table?: string) {
  const sandbox = await startSandbox(t);
  await sandbox.query(schema);
  vi.stubEnv('DATABASE_URL', sandbox.url).stubEnv('REDIS_URL', sandbox.config.redis);
  t.onTestFinished(() => void vi.unstubAllEnvs());
  const file = join(sandbox.dir, 'order-timeout.yaml');
  const written = await init(await loadDatabaseAddress(sandbox.url, sandbox.dir), file, table);
  return { ...written, file, text: await readFile(file, 'utf8'), config: await loadConfig(file) };
}

test.for([
  [
    'mall',
    'oms_order',
    'status = FILL_IN AND delete_status = 0',
    'create_time',
    'pms_sku_stock: CONFIRM lock_stock = lock_stock - :amount',
    '{ sql: SELECT minutes FROM settings',
  ],
  [
    'litemall',
    'litemall_order',
    'order_status = FILL_IN AND deleted = 0',
    'add_time',
    'litemall_goods_product: CONFIRM number = number + :amount',
    'timeout: never',
  ],
  [
    'yudao',
    'trade_order',
    'status = FILL_IN AND pay_status = 0 AND deleted = 0',
    'create_time',
    'product_sku: CONFIRM stock = stock + :amount',
    'timezone: "+08:00"',
  ],
  [
    'crmeb',
    'eb_store_order',
    'status = FILL_IN AND paid = 0 AND is_del = 0',
    'add_time',
    'eb_store_product: CONFIRM stock = stock + :amount',
    'timeUnit: seconds',
  ],
  ['woocommerce', 'wp_wc_orders', "status = 'wc-pending'", 'date_created_gmt', '', 'timezone: UTC'],
])(
  'it finds its way around %s, and leaves open what it cannot know',
  async ([shop, table, unpaid, column, restore, hint], t) => {
    const { config, open, text } = await initOn(t, await readFile(`examples/${shop}/schema.sql`, 'utf8'));

    expect(config.orders).toMatchObject({ table, id: 'id', unpaid, time: { column }, rules: [{ after: 'never' }] });
    expect(config.sqlSteps.map((step) => step.kind === 'restore' && `${step.table}: ${step.set}`).join()).toBe(restore);
    expect(text).toContain(hint);
    expect(open).toEqual(expect.arrayContaining(['orders.cancel', 'orders.timeout']));
    await expect(launchWorker([config], { migrate: true }).then(({ ready }) => ready)).rejects.toThrow(
      /still holds FILL_IN|orders.timezone is missing/,
    );
  },
);

test('with comments to go by, its file passes doctor once its stock step is confirmed', async (t) => {
  const { config, open, toConfirm, file, text } = await initOn(
    t,
    `CREATE TABLE \`order\` (orderId BIGINT PRIMARY KEY, createdAt DATETIME, expiresAt DATETIME, closedAt DATETIME, version INT,
       state TINYINT COMMENT '状态：0->待付款；1->待发货；\\n4->已关闭\\nconsole: \${OOPS}');
     CREATE TABLE order_items (id INT PRIMARY KEY, orderId BIGINT, variantId INT, qty INT);
     CREATE TABLE product_variants (id INT PRIMARY KEY, inventory INT, lockVersion INT);
     INSERT INTO \`order\` VALUES (1, UTC_TIMESTAMP() - INTERVAL 5 HOUR, UTC_TIMESTAMP() - INTERVAL 290 MINUTE, NULL, 1, 0)`,
  );

  expect(open).toEqual([]);
  expect(config.orders).toMatchObject({
    unpaid: 'state = 0',
    paid: 'state = 1',
    cancel: { set: 'state = 4, closedAt = NOW(), version = version + 1' },
    time: { key: 'deadline', column: 'expiresAt' },
    timezone: '-05:00',
  });
  expect(toConfirm).toEqual({
    'steps[0].restore.set': 'inventory = inventory + :amount, lockVersion = lockVersion + 1',
  });
  await expect(launchWorker([config], { migrate: true }).then(({ ready }) => ready)).rejects.toThrow(
    /restore.set is a guess that moves stock/,
  );
  expect((await doctor(config)).passed).toBe(false);
  await writeFile(file, text.replace('set: CONFIRM ', 'set: '));
  expect((await doctor(await loadConfig(file))).findings.filter(({ level }) => level === 'failed')).toEqual([]);
});

test('it goes by payment times, follows lines by the order number, and counts from the placing', async (t) => {
  const { config, notFound, text } = await initOn(
    t,
    `CREATE TABLE tz_order (order_id INT PRIMARY KEY, order_number CHAR(9), createdAt DATETIME, orderPlacedAt DATETIME,
       pay_time DATETIME, pay_status INT, status INT COMMENT '1:待付款 2:待发货 3:备货中 6:已取消');
     CREATE TABLE tz_order_item (id INT PRIMARY KEY, order_number CHAR(9), sku_id INT, prod_count INT);
     CREATE TABLE tz_sku (sku_id INT PRIMARY KEY, stocks INT); CREATE TABLE tz_prod (id INT PRIMARY KEY, total_stocks INT);
     INSERT INTO tz_order (order_id, status, pay_time) VALUES (1, 1, NULL), (2, 2, NOW()), (3, 3, NOW()), (4, 6, NOW())`,
  );

  expect(config.orders).toMatchObject({
    number: 'order_number',
    paid: 'status IN (2, 3)',
    time: { column: 'orderPlacedAt' },
  });
  expect(config.sqlSteps).toMatchObject([
    { table: 'tz_sku', from: expect.stringContaining('l.order_number = o.order_number') },
  ]);
  expect(notFound.join()).toContain('tz_prod.total_stocks');
  expect(text).toContain('replace FILL_IN with the pay_status of');
});

test('a key of two columns is named by init and at the start, with a statement that mends it', async (t) => {
  const shop = await smallShop(
    t,
    `CREATE TABLE orders (tenant INT, no INT, status INT, due DATETIME, PRIMARY KEY (tenant, no));
     INSERT INTO orders VALUES (1, 7, 0, ${PAST}), (1, 8, 0, ${PAST}), (2, 7, 0, ${PAST})`,
  );
  const file = join(shop.dir, 'order-timeout.yaml');
  const advice = /The key of orders is \(tenant, no\).*(ALTER TABLE .*?;)/s;

  await init(await loadDatabaseAddress(shop.url, shop.dir), file);
  for (const id of ['no', 'tenant', 'FILL_IN'])
    await expect(shop.firstWorker({ orders: { ...shop.config.orders, id } })).rejects.toThrow(advice);

  await shop.query(advice.exec(await readFile(file, 'utf8'))?.[1] ?? '');
  shop.config.orders.id = 'order_key';
  await shop.run(3);
});

test('--table takes any table, and an ENUM and unix milliseconds are read', async (t) => {
  const schema = `CREATE TABLE tickets (code CHAR(8) PRIMARY KEY, expire_time BIGINT, updated_at BIGINT,
      status ENUM('PENDING_PAYMENT', 'PAID', 'CANCELLED', 'EXPIRED', 'REFUNDED'));
    INSERT INTO tickets VALUES ('a', 1700000000000, 0, 'PAID')`;

  await expect(initOn(t, schema)).rejects.toThrow(/--table. This user sees tickets/);
  expect((await initOn(t, schema, 'tickets')).config.orders).toMatchObject({
    id: 'code',
    unpaid: "status = 'PENDING_PAYMENT'",
    cancel: { set: "status = 'EXPIRED', updated_at = UNIX_TIMESTAMP() * 1000" },
    timeUnit: 'milliseconds',
  });
});

test.for([
  ['订单状态：0->待付款；1->待发货；2->已发货；3->已完成；4->已关闭；5->无效订单', '0', '4'],
  ['订单状态（-1 : 申请退款 -2 : 退货成功 0：待发货；1：待收货）', '', undefined],
  ['10未支付 20已支付 30用户取消 31系统取消', '10', '31'],
  ['0:待支付 1:已支付 -1:已取消', '0', '-1'],
  ['1-待付款,2-已付款,9-已取消', '1', '9'],
  ['待付款(1) 已付款(2) 已取消(3)', '1', '3'],
  ['0 = pending, 1 = paid, 2 = cancelled', '0', '2'],
  ['unpaid=1, paid=2, cancelled=3', '1', '3'],
  ['0 待付款 5 已取消 6 已关闭', '0', undefined],
  ['订单状态', '', undefined],
])('the comment %s means unpaid %j and timed out %j', ([comment, unpaid, cancelled]) => {
  const legend = legendOf({ type: 'int', members: [] as string[], comment } as Field, []);

  expect([valuesMeaning(legend, 'unpaid').join(), timeoutValue(legend)]).toEqual([unpaid, cancelled]);
});

test('the command writes no password, and overwrites nothing', async (t) => {
  const { dir, url, query } = await startSandbox(t);
  await query('CREATE TABLE orders (id INT PRIMARY KEY)');
  const file = join(dir, 'order-timeout.yaml');
  const table = `${new URL(url).pathname.slice(1)}.orders`;

  const first = await runCommand(['init', '--database', url, '--name', 'carts', '--table', table], dir);
  expect(await readFile(file, 'utf8')).toContain('\nname: carts\n');
  expect(first).toMatchObject({ code: 0, stdout: expect.stringContaining('Fill them in: orders.unpaid') });
  expect(first.stdout).toMatch(/Not found:\n.*no stock will be given back.*\n.*orders.paid/);
  expect(first.stdout + (await readFile(file, 'utf8'))).not.toContain(new URL(url).password);

  await writeFile(file, 'mine');
  expect(await runCommand(['init'], dir, { DATABASE_URL: url })).toMatchObject({ code: 2 });
  expect(await readFile(file, 'utf8')).toBe('mine');
});
