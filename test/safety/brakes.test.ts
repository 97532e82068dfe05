/** The worker knows its mapping, and stops on evidence that it is wrong. A shop that is right is never stopped. */
import { expect, type TestContext, test } from 'vitest';
import { OWN_TABLES, restrictedUser } from '../support/accounts.ts';
import type { Loose } from '../support/sandbox.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { ORDERS, RELEASE_STOCK, STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const HOUR = 3_600_000;
type Shop = Awaited<ReturnType<typeof startShop>>;

const brakesOf = (shop: Shop) => shop.query("SELECT * FROM order_timeout_pauses WHERE paused_by = 'brake'");
const braked = (shop: Shop) => until('the brake', async () => (await brakesOf(shop))[0]);

test('a name belongs to its table, until that is said to have been renamed', async (t) => {
  const shop = await startShop(t, { config: { steps: [] } });
  await (await shop.worker()).stop();
  await shop.query('CREATE TABLE bookings LIKE orders');
  const other = { orders: { ...ORDERS, table: 'bookings' } };

  await expect(shop.worker(other)).rejects.toThrow('belongs to orders.id, and this file maps bookings.id');
  const [status, doctor] = await Promise.all([shop.cli(['status'], other), shop.cli(['doctor'], other)]);
  expect([status.code, doctor.code]).toEqual([2, 1]);
  await shop.worker({ ...other, name: 'bookings' });
  await (await shop.worker({ orders: { ...ORDERS, table: `${shop.database}.orders` } })).stop();

  await shop.query(/run: (.*)/.exec(status.stderr)[1]);
  await shop.worker(other);
});

/** Its scan reaches a day back, as that of a worker which has run for so long does every hour. */
async function startRunningShop(t: TestContext, orders: Loose = ORDERS) {
  const shop = await startShop(t, { config: { orders, scan: { cron: '* * * * * *', window: '1d' } } });
  const worker = await shop.worker();
  async function addAtEachScan(dueIn: (round: number) => number) {
    for (let round = 0; round < 4; round++) {
      await shop.addOrders(3, { dueIn: dueIn(round) });
      await shop.scanned();
    }
  }
  return { shop, worker, addAtEachScan };
}

test('new orders that keep appearing overdue set the brake, which ends with the wrong zone', async (t) => {
  const { shop, worker, addAtEachScan } = await startRunningShop(t, { ...ORDERS, timezone: 'Asia/Shanghai' });

  await addAtEachScan(() => HOUR / 4);

  expect(await shop.count('CANCELLED')).toBe(0);
  expect((await braked(shop)).reason).toContain('7h 45m overdue');
  expect((await shop.cli(['doctor'])).stdout).toContain('The brake has paused cancel');
  await worker.stop();
  await shop.worker({ orders: ORDERS });
  await shop.cancelled(await shop.addOrder());
  expect(await shop.count('CANCELLED')).toBe(1);
});

test('an import of old orders sets no brake', async (t) => {
  const { shop, addAtEachScan } = await startRunningShop(t);

  await addAtEachScan((round) => -(8 - round) * HOUR);

  await shop.cancelled(await shop.addOrder());
  expect(await brakesOf(shop)).toEqual([]);
});

test('a restore whose key names the wrong column fails doctor, and cancels nothing until that is mended', async (t) => {
  const alerts = await startAlertSink(t);
  const steps = [{ name: 'stock', restore: { ...RELEASE_STOCK.restore, key: 'code' } }];
  const shop = await startShop(t, { config: { steps, alerts: alerts.config } });
  await shop.query('ALTER TABLE skus ADD code INT UNIQUE; UPDATE skus SET code = 100 + id');
  await shop.addOrders(30, (index) => ({ lines: [[1 + (index % 10), 1]] }));
  expect(await shop.cli(['doctor'])).toMatchObject({ code: 1, stdout: expect.stringContaining('no row of skus') });

  await shop.worker();

  expect((await until('the alert', () => alerts.raised('paused:cancel:brake')[0])).detail).toContain('10 of the 10');
  expect(await shop.count('CANCELLED')).toBe(0);
  await shop.query('UPDATE skus SET code = id');
  await shop.cancelledCount(30);
  expect(await shop.faults()).toEqual([]);
});

test('in a small shop, the orders that have been cancelled are evidence too', async (t) => {
  const shop = await startShop(t);
  await shop.worker();
  for (const sku of [91, 92, 93, 94]) await shop.cancelled(await shop.addOrder({ lines: [[sku, 1]] }));

  await shop.addOrder({ lines: [[95, 1]], dueIn: HOUR });

  expect((await braked(shop)).reason).toContain('5 of the 5');
});

test('a deleted SKU that most orders name is counted and shown, and sets no brake', async (t) => {
  const shop = await startShop(t);
  await shop.addOrders(30, (index) => ({ lines: [[index < 28 ? 99 : index - 27, 1]] }));

  await shop.worker();

  await shop.cancelledCount(30);
  await until('the count', () => shop.value("SELECT count FROM order_timeout_counts WHERE metric = 'missing'"));
  expect((await shop.cli(['status'])).stdout).toContain('for 28 targets of release-stock');
});

const HARMS = {
  'a procedure that commits': {
    sql: 'CREATE PROCEDURE give(o BIGINT) BEGIN INSERT INTO notes VALUES (o); COMMIT; END',
    steps: [{ name: 'give', sql: 'CALL give(:id)' }, RELEASE_STOCK],
    words: /COMMIT/,
  },
  'a trigger that writes to MyISAM': {
    sql: `ALTER TABLE notes ENGINE=MyISAM;
      CREATE TRIGGER note AFTER UPDATE ON orders FOR EACH ROW INSERT INTO notes VALUES (NEW.id)`,
    steps: [RELEASE_STOCK],
    words: /a table without transactions/,
  },
};

test.for(Object.keys(HARMS))('%s is refused, or sets the brake if the catalogue hides it', async (harm, t) => {
  const { sql, steps, words } = HARMS[harm];
  const shop = await startShop(t, { config: { steps } });
  await shop.query(`CREATE TABLE notes (id BIGINT); ${sql}`);
  await expect(shop.worker()).rejects.toThrow(words);

  const database = await restrictedUser(shop, { '*': 'SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, EXECUTE' });
  await shop.worker({ database });
  await shop.addOrder();
  expect((await braked(shop)).reason).toMatch(words);
  await shop.addOrders(5);

  await shop.entriesIn('open', 5);
  expect([await shop.count('CANCELLED'), await shop.stock()]).toEqual([1, STOCK - 5]);
});

test('a copy of the database calls nobody until it is resumed', async (t) => {
  const channel = await startService(t, () => ({ body: { state: 'closed' } }));
  const config = { payment: { channels: [{ http: { url: channel.url } }] } };
  const [live, copy] = [await startShop(t, { config }), await startShop(t, { config })];
  await (await live.worker()).stop();
  for (const table of OWN_TABLES) {
    const original = `${live.database}.${table}`;
    await copy.query(`CREATE TABLE ${table} LIKE ${original}; INSERT INTO ${table} SELECT * FROM ${original}`);
  }
  const id = await copy.addOrder();

  await copy.worker();

  await copy.scanned();
  expect(channel.calls).toEqual([]);
  expect((await braked(copy)).reason).toContain('If it is a copy');
  await copy.cli(['resume']);
  await copy.cancelled(id);
  await until('its new home', async () =>
    (await copy.value('SELECT home FROM order_timeout_mappings')).includes(copy.database),
  );
});

test.for([
  ['another server under the same address', "JSON_SET(home, '$.server', 'the old primary')"],
  ['the same server under another address', "JSON_SET(home, '$.addresses[0]', 'db.internal:3306/shop')"],
  ['a local server in a new container', "JSON_SET(home, '$.server', 'old', '$.addresses[0]', 'old:3306/shop')"],
])('%s is no copy', async ([, earlier], t) => {
  const shop = await startShop(t, { config: { steps: [{ name: 'tell', run: () => {} }] } });
  await (await shop.worker()).stop();
  await shop.query(`UPDATE order_timeout_mappings SET home = ${earlier}`);
  await shop.addOrder();

  await shop.worker();

  await shop.entriesIn('done');
  expect(await brakesOf(shop)).toEqual([]);
});
