import { expect, test, vi } from 'vitest';
import { freePort } from '../../scripts/servers/ports.ts';
import { encodeKey } from '../../src/lib/redis/timeout-keys.ts';
import { doctor } from '../../src/ops/doctor/doctor.ts';
import { checkVersion } from '../../src/ops/doctor/servers.ts';
import { checksums, OWN_TABLES, restrictedUser } from '../support/accounts.ts';
import { resolveConfig } from '../support/config.ts';
import type { Loose } from '../support/sandbox.ts';
import { ownMysql, ownRedis, redisUrl } from '../support/servers.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const MINUTE = 60_000;
const FRESH = { dueIn: 15 * MINUTE, key: true } as const;
const FROM_CREATION = { ...ORDERS, deadline: undefined, timeoutFrom: 'expires_at', timeout: '15m' };

/** Each finding that is not ok, as one line. */
async function complaints(shop: { config: Loose }, overrides: Loose = {}) {
  const { findings } = await doctor(await resolveConfig({ ...shop.config, ...overrides }));
  return findings
    .filter(({ level }) => level !== 'ok')
    .map(({ level, check, message, fix }) => `${level} ${check}: ${message} ${fix ?? ''}`)
    .join('\n');
}

test('a sound shop passes, and doctor, preview and backfill change no table and add none', async (t) => {
  const shop = await startShop(t);
  await shop.addOrders(3, FRESH);
  expect(await complaints(shop)).toBe('');
  await shop.addOrders(2, (index) => ({ dueIn: index === 0 ? -1000 : -600 * MINUTE }));
  const before = await checksums(shop);

  const [checked, previewed, counted] = await Promise.all(
    ['doctor', 'preview', 'backfill'].map((one) => shop.cli([one])),
  );

  expect(checked).toMatchObject({ code: 0, stdout: expect.stringMatching(/WARNING +backlog +1 unpaid order/) });
  expect(previewed).toMatchObject({ code: 0, stdout: expect.stringContaining('skus 1: stock 999995 → 999996') });
  expect(counted).toMatchObject({ code: 0, stdout: expect.stringContaining('1 unpaid order fell due') });
  expect(await checksums(shop)).toEqual(before);
});

test('servers that cannot be reached are both named, with exit 1 and no password', async (t) => {
  const [shop, stopped] = await Promise.all([startShop(t), ownRedis(t)]);
  await stopped.stop();

  const { code, stdout } = await shop.cli(['doctor'], {
    database: shop.url.replace(/:\w+@/, ':not-the-password@'),
    redis: stopped.url(),
  });

  expect(code).toBe(1);
  expect(stdout).toMatch(/FAILED +mysql +Cannot connect.*Access denied/);
  expect(stdout).toMatch(/FAILED +redis .*ECONNREFUSED/);
  expect(stdout).not.toContain('not-the-password');
});

test('a Redis db that the server refuses is named, and db 0 is not used in its place', async (t) => {
  const shop = await startShop(t);

  expect(await complaints(shop, { redis: redisUrl(99) })).toMatch(/failed redis: .*DB index is out of range/);
});

test('each faulty fragment, table and engine is named in one run', async (t) => {
  const shop = await startShop(t);
  await shop.query('CREATE TABLE notes (order_id BIGINT) ENGINE=MyISAM');

  const found = await complaints(shop, {
    orders: { ...ORDERS, paid: 'payed = 1', cancel: 'status = FILL_IN' },
    steps: [
      { name: 'a', restore: { ...RELEASE_STOCK.restore, table: 'nowhere' } },
      { name: 'b', sql: 'DELETE FROM notes WHERE order_id IN (:ids)' },
      {
        name: 'c',
        restore: { ...RELEASE_STOCK.restore, from: 'SELECT order_id FROM order_lines WHERE order_id IN (:ids)' },
      },
    ],
  });

  expect(found).toMatch(/failed tables: .*steps\[0\].restore.table is "nowhere"/);
  expect(found).toMatch(/failed tables: .*ALTER TABLE `notes` ENGINE=InnoDB/);
  expect(found).toMatch(/failed sql: .*orders.paid .*payed/);
  expect(found).toMatch(/failed sql: .*orders.cancel still holds FILL_IN/);
  expect(found).toMatch(/failed sql: .*steps\[2\].restore.from returns no column named target/);
  expect(found).toContain('not checked');
});

test.for([
  ['cancellations = 1', /failed cancel: Order 1 would still match orders.unpaid/],
  ["status = 'CANCELLED', paid_at = NOW()", /failed cancel: Order 1 would match orders.paid/],
] as const)('a cancel of %s is tried on a real order', async ([cancel, named], t) => {
  const shop = await startShop(t);
  await shop.addOrder(FRESH);

  expect(await complaints(shop, { orders: { ...ORDERS, cancel } })).toMatch(named);
});

test('a version column that a write does not raise is named', async (t) => {
  const shop = await startShop(t);
  await shop.addOrder(FRESH);
  await shop.query('ALTER TABLE skus ADD version INT NOT NULL DEFAULT 0');
  const restore = { ...RELEASE_STOCK.restore, set: 'stock = stock + :amount, version = version + 1' };

  expect(await complaints(shop)).toMatch(
    /^warning schema: release-stock changes skus without .* version = version \+ 1/,
  );
  expect(await complaints(shop, { steps: [{ name: 'release-stock', restore }] })).toBe('');
});

test('the statements that it prints for missing indexes and privileges put them right', async (t) => {
  const shop = await startShop(t);
  await shop.addOrders(3, FRESH);
  await shop.query(`ALTER TABLE orders DROP INDEX status; ALTER TABLE order_lines DROP INDEX order_id;
    CREATE TABLE coupons (id INT PRIMARY KEY, used_on BIGINT, used INT); INSERT INTO coupons VALUES (1, 1, 1), (2, 2, 1);
    CREATE TABLE stock (code INT, amount INT); INSERT INTO stock VALUES (1, 1), (2, 2)`);
  const overrides = {
    database: await restrictedUser(shop, { '*': 'SELECT' }),
    steps: [
      RELEASE_STOCK,
      { name: 'b', sql: 'UPDATE coupons c SET c.used = 0 WHERE c.used = 1 AND c.used_on = :id' },
      {
        name: 'c',
        restore: { ...RELEASE_STOCK.restore, table: 'stock', key: 'code', set: 'amount = amount + :amount' },
      },
    ],
  };

  let all = '';
  // A step's plan can only be seen with the step's privileges.
  for (let run = 0; run < 2; run++) {
    const found = await complaints(shop, overrides);
    for (const [statement] of found.matchAll(/(GRANT|ALTER TABLE) .*?;/g)) await shop.query(statement);
    all += found;
  }

  expect(all).toContain('ALTER TABLE `orders` ADD INDEX order_timeout_scan (`status`, `expires_at`);');
  expect(all).toMatch(/steps\[0\].restore.from reads all of order_lines.*\(`order_id`\);/);
  expect(all).toMatch(/steps\[1\].sql reads all of coupons.*\(`used_on`\);/);
  expect(all).toMatch(/steps\[2\].restore.set reads all of stock.*\(`code`\);/);
  expect(all).toMatch(/failed sql: .*orders.cancel .*UPDATE command denied/);
  expect(all).toMatch(/failed own tables: .*CREATE, ALTER ON `\w+`.`order_timeout_journal`/s);
  expect(await complaints(shop, overrides)).toBe('');
});

test.for([
  ['+08:00', /failed time zone: Timeout keys end 8h after .* "\+00:00"/],
  ['-08:00', /warning time zone: Timeout keys end 8h before .* "\+00:00"/],
] as const)('live keys show that the zone %s is eight hours wrong', async ([timezone, named], t) => {
  const shop = await startShop(t);
  await shop.addOrders(3, FRESH);

  expect(await complaints(shop, { orders: { ...ORDERS, timezone } })).toMatch(named);
});

test.for([
  ['+08:00', /warning time zone: .* is 8h ago.* early.* "\+00:00"/],
  ['-08:00', /warning time zone: .* is 8h in the future.* "\+00:00"/],
] as const)('without keys, the newest order shows that the zone %s is wrong', async ([timezone, named], t) => {
  const shop = await startShop(t);
  await shop.addOrder({ dueIn: 0 });

  expect(await complaints(shop, { orders: { ...FROM_CREATION, timezone } })).toMatch(named);
  expect(await complaints(shop, { orders: FROM_CREATION })).not.toContain('time zone');
});

test.for([
  [1000, 'seconds', 'milliseconds'],
  [1, 'milliseconds', 'seconds'],
] as const)('unix time times %i is not read as %s', async ([factor, timeUnit, right], t) => {
  const shop = await startShop(t);
  await shop.addOrder();
  await shop.query(`ALTER TABLE orders ADD due BIGINT; UPDATE orders SET due = UNIX_TIMESTAMP() * ${factor}`);

  const found = await complaints(shop, { orders: { ...ORDERS, deadline: 'due', timeUnit } });

  expect(found).toMatch(new RegExp(`failed schema: .*orders.timeUnit: ${right}`));
  expect(found).not.toContain('backlog');
});

test('keys as frameworks write them are shown, with the setting that then finds them', async (t) => {
  const server = await ownRedis(t);
  const shop = await startShop(t, { redis: server.url(), config: { timeoutKeyPrefix: 'order:timeout:' } });
  const key = `order:timeout:${await shop.addOrder({ dueIn: 15 * MINUTE })}`;
  const laravel = 'laravel_database_laravel_cache_order:timeout:';
  const writers = [
    [0, encodeKey('jdk', key), String.raw`"\xac\xed\x00\x05t\x00\x0forder:timeout:1"`, { timeoutKeyFormat: 'jdk' }],
    [0, `"${key}"`, 'Set timeoutKeyFormat: json', { timeoutKeyFormat: 'json' }],
    [0, `:1:${key}`, 'Set timeoutKeyPrefix: ":1:order:timeout:"', { timeoutKeyPrefix: ':1:order:timeout:' }],
    [
      1,
      `${laravel}1`,
      `"${laravel}" and the Redis URL's db to /1`,
      { timeoutKeyPrefix: laravel, redis: server.url(1) },
    ],
    [0, 'ORDER_UNPAID_1', 'Set timeoutKeyPrefix: "ORDER_UNPAID_"', { timeoutKeyPrefix: 'ORDER_UNPAID_' }],
  ] as const;

  expect(await complaints(shop)).toContain('Found no timeout key');
  for (const [db, written, shown, setting] of writers) {
    await shop.redis.multi().flushall().select(db).set(written, 1, 'EX', 900).select(0).exec();
    expect(await complaints(shop)).toContain(shown);
    expect(await complaints(shop, setting)).toBe('');
  }
  await shop.redis.multi().flushall().set('order:timeout:SN0001', 1, 'EX', 900).exec();
  expect(await complaints(shop)).toContain('but no order has that id');
  await shop.redis.set(key, 1);
  expect(await complaints(shop)).toContain('has no TTL');
});

test('missing events and eviction are found where CONFIG is forbidden', async (t) => {
  const args = ['--notify-keyspace-events', '', '--maxmemory-policy', 'volatile-lru', '--rename-command', 'CONFIG', ''];
  const shop = await startShop(t, { redis: (await ownRedis(t, { args })).url() });

  const found = await complaints(shop);

  expect(found).toMatch(/warning events: No expired event .*notify-keyspace-events/);
  expect(found).toMatch(/warning eviction: .*volatile-lru.*noeviction/);
  expect(await shop.redis.dbsize()).toBe(0);

  await shop.addOrder({ dueIn: 900_000, key: true });
  expect(await complaints(shop)).toContain('failed events: No expired event');
});

test('each master of a cluster is probed', async (t) => {
  const shop = await startShop(t);
  const nodes = [];
  for (const events of ['Ex', '']) {
    const bus = await freePort();
    const args = ['--cluster-enabled', 'yes', '--cluster-port', `${bus}`, '--notify-keyspace-events', events];
    const server = await ownRedis(t, { args });
    nodes.push({ ...server, bus, client: (await startShop(t, { redis: server.url() })).redis });
  }
  for (const [index, { client, port, bus }] of nodes.entries()) {
    await client.call('CLUSTER', 'ADDSLOTSRANGE', index * 8192, index * 8192 + 8191);
    await nodes[0]?.client.call('CLUSTER', 'MEET', '127.0.0.1', port, bus);
  }
  for (const { client } of nodes) {
    await until('the cluster', async () => (await client.cluster('INFO')).includes('cluster_state:ok'));
  }

  const found = await complaints(shop, { redis: { cluster: nodes.map(({ port }) => `127.0.0.1:${port}`) } });

  expect(found.match(/warning events: .*/g)).toEqual([
    expect.stringContaining(`No expired event arrived from Redis at 127.0.0.1:${nodes[1]?.port}`),
  ]);
});

test('a read-only server that logs statements is named', async (t) => {
  const server = await ownMysql(t, { args: ['--log-bin=binlog', '--server-id=1', '--binlog-format=STATEMENT'] });
  const shop = await startShop(t, { mysql: server.url() });
  await shop.query('SET GLOBAL read_only = 1');

  const found = await complaints(shop);

  expect(found).toMatch(/failed mysql: .*binlog_format=STATEMENT/);
  expect(found).toMatch(/failed mysql: .*read-only/);
});

test('a clock that is off, a slow cron and a timeout of never are named', async (t) => {
  const shop = await startShop(t);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 5 * MINUTE, shouldAdvanceTime: true });
  t.onTestFinished(() => void vi.useRealTimers());

  const found = await complaints(shop, { orders: { ...FROM_CREATION, timeout: '40s' }, scan: { cron: '0 * * * * *' } });

  expect(found).toMatch(/warning clocks: This machine's clock is (5m|4m 5\ds) ahead of MySQL's/);
  expect(found).toMatch(/warning timeout: The shortest timeout is 40s, but scan.cron waits up to 1m.*"\*\/20 /);
  expect(await complaints(shop, { orders: { ...FROM_CREATION, timeout: 'never' } })).toMatch(/failed timeout: .*never/);
});

test.for([
  ['Redis', '6.0.16', 'failed'],
  ['Redis', '6.2.0', 'ok'],
  ['Redis', '10.0.1', 'ok'],
] as const)('%s %s is %s', ([product, version, level]) => {
  expect(checkVersion(product, version, 'It').level).toBe(level);
});

test.for(['migrates itself', 'is migrated by a DBA'])(
  'a worker with only the documented privileges %s, without CONFIG and beside a shop that uses knex',
  async (way, t) => {
    const redis = await ownRedis(t, { args: ['--rename-command', 'CONFIG', ''] });
    const shop = await startShop(t, { redis: redis.url() });
    await shop.query(`CREATE TABLE knex_migrations (id INT PRIMARY KEY, name TEXT); CREATE TABLE knex_migrations_lock (is_locked INT);
      INSERT INTO knex_migrations VALUES (1, '2020_orders.js'); INSERT INTO knex_migrations_lock VALUES (1)`);
    const byDba = way === 'is migrated by a DBA';
    if (byDba) await shop.query((await shop.cli(['migrate', '--sql'])).stdout);
    const own = OWN_TABLES.map((table) => [table, `SELECT, INSERT, UPDATE, DELETE${byDba ? '' : ', CREATE, ALTER'}`]);
    const shops = { orders: 'SELECT, UPDATE', skus: 'SELECT, UPDATE', order_lines: 'SELECT' };
    shop.config.database = await restrictedUser(shop, { ...shops, ...Object.fromEntries(own) });
    await shop.addOrders(3, FRESH);
    expect(await complaints(shop)).toBe('');

    await (byDba ? shop.spawn({}, { args: ['--no-migrate'] }) : shop.worker());
    await shop.cancelled(await shop.addOrder({ dueIn: 300, key: true }));

    expect(await shop.faults()).toEqual([]);
    expect(await shop.query('SELECT * FROM knex_migrations, knex_migrations_lock')).toEqual([
      { id: 1, name: '2020_orders.js', is_locked: 1 },
    ]);
    await shop.query(`REVOKE DELETE ON ${shop.database}.order_timeout_outbox FROM ${shop.database}@'%'`);
    expect(await complaints(shop)).toMatch(/failed own tables: .* 1 table .*order_timeout_outbox/);
  },
);
