/** The worker knows its mapping, and stops on evidence that it is wrong. A shop that is right is never stopped. */
import { expect, type TestContext, test } from 'vitest';
import { say, textOf } from '../../src/lib/words/text.ts';
import { explain } from '../../src/ops/explain.ts';
import { resume } from '../../src/ops/pause.ts';
import { OWN_TABLES, restrictedUser } from '../support/accounts.ts';
import type { Loose } from '../support/sandbox.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { ORDERS, RELEASE_STOCK, STOCK, startShop } from '../support/shop.ts';
import { told } from '../support/small-shop.ts';
import { until } from '../support/until.ts';

const [MINUTE, HOUR] = [60_000, 3_600_000];
type Shop = Awaited<ReturnType<typeof startShop>>;

const brakesOf = (shop: Shop) => shop.query("SELECT * FROM order_timeout_pauses WHERE paused_by = 'brake'");
/** Waits for a brake, and gives its evidence. */
const braked = async (shop: Shop) =>
  say(textOf((await until('the brake', async () => (await brakesOf(shop))[0])).reason));

test('a name belongs to its table, until that is said to have been renamed', async (t) => {
  const shop = await startShop(t, { config: { steps: [] } });
  await (await shop.worker()).stop();
  await shop.query('CREATE TABLE bookings LIKE orders');
  const other = { orders: { ...ORDERS, table: 'bookings' } };

  await expect(shop.firstWorker(other)).rejects.toThrow('belongs to orders.id, and this file maps bookings.id');
  const [status, doctor] = await Promise.all([shop.cli(['status'], other), shop.cli(['doctor'], other)]);
  expect([status.code, doctor.code]).toEqual([2, 1]);
  await shop.worker({ ...other, name: 'bookings' });
  await (await shop.worker({ orders: { ...ORDERS, table: `${shop.database}.orders` } })).stop();

  await shop.query(/run: (.*)/.exec(status.stderr)[1]);
  await shop.worker(other);
});

const FROM_PLACING = { ...ORDERS, deadline: undefined, timeoutFrom: 'expires_at', timeout: '8h' };

/** Its scan reaches a day back, as that of a worker which has run for so long does every hour. */
async function startRunningShop(t: TestContext, orders: Loose = ORDERS) {
  const alerts = await startAlertSink(t);
  const config = { orders, alerts: alerts.config, scan: { cron: '* * * * * *', window: '1d' } };
  const shop = await startShop(t, { config });
  const worker = await shop.worker();
  async function addAtEachScan(...rounds: number[][]) {
    for (const times of rounds) {
      await shop.addOrders(times.length, (index) => ({ dueIn: times[index] }));
      await shop.scanned();
    }
  }
  return { shop, worker, alerts, addAtEachScan };
}

test.for([
  ['a deadline', ORDERS, HOUR / 4, '7h 45m overdue'],
  ['a timeout as long as the error', FROM_PLACING, 0, 'look 8h old'],
  ['a timeout a little longer', { ...FROM_PLACING, grace: '1s' }, 0, 'look 8h old'],
] as const)('a wrong zone cancels nothing and sets the brake, with %s', async ([, orders, time, evidence], t) => {
  const { shop, worker, alerts, addAtEachScan } = await startRunningShop(t, { ...orders, timezone: 'Asia/Shanghai' });

  await addAtEachScan([time], [time], [time]);

  expect((await until('the alert', () => alerts.raised('paused:cancel:brake')[0])).detail).toContain(evidence);
  expect(await shop.count('CANCELLED')).toBe(0);
  expect(await told(shop)).toContain('The brake has paused cancel');
  await worker.stop();
  await shop.worker({ orders });
  await shop.cancelled(await shop.addOrder({ dueIn: orders === ORDERS ? -1000 : -8 * HOUR - 5 * MINUTE }));
  expect(await shop.count('CANCELLED')).toBe(1);
});

test('one new order that agrees ends the brake, and resume accepts the error', async (t) => {
  const { shop, addAtEachScan } = await startRunningShop(t, FROM_PLACING);
  const old = [-9 * HOUR];
  await addAtEachScan(old, old, old);
  await braked(shop);

  await addAtEachScan([0]);
  expect([await brakesOf(shop), await shop.count('CANCELLED')]).toEqual([[], 0]);

  await addAtEachScan(old, old, old);
  await braked(shop);
  await resume(await shop.context(), undefined, 'test');
  await addAtEachScan(old);
  await shop.cancelledCount(7);
  expect(await brakesOf(shop)).toEqual([]);
});

test('old orders that are imported beside new ones stop no other, and raise no critical alert', async (t) => {
  const { shop, alerts, addAtEachScan } = await startRunningShop(t, FROM_PLACING);
  const both = [0, -9 * HOUR];

  await addAtEachScan(both, both, both);

  await shop.cancelled(await shop.addOrder({ dueIn: -8 * HOUR - 5 * MINUTE }));
  expect(await brakesOf(shop)).toEqual([]);
  await until('the warning', () => alerts.raised('')[0]);
  expect(alerts.raised('')).toMatchObject([{ level: 'warning', title: 'New orders look 9h too old' }]);
  expect(await explain(await shop.context(), '2')).toMatchObject({
    summary: expect.stringContaining('new orders look 9h too old'),
    next: { kind: 'status' },
  });
});

test('a zone that makes deadlines later is only a warning', async (t) => {
  const { shop, alerts, addAtEachScan } = await startRunningShop(t, { ...FROM_PLACING, timezone: '-08:00' });

  await addAtEachScan([0], [0], [0]);

  expect(await until('the alert', () => alerts.raised('')[0])).toMatchObject({
    level: 'warning',
    title: expect.stringContaining('8h in the future'),
  });
  expect(await brakesOf(shop)).toEqual([]);
});

test('a wrong key in a shop of three products fails doctor, and loses no stock', async (t) => {
  const alerts = await startAlertSink(t);
  const steps = [{ name: 'stock', restore: { ...RELEASE_STOCK.restore, key: 'code' } }];
  const shop = await startShop(t, { config: { steps, alerts: alerts.config } });
  await shop.query('ALTER TABLE skus ADD code INT UNIQUE; UPDATE skus SET code = 100 + id');
  await shop.addOrders(15, (index) => ({ lines: [[1 + (index % 3), 1]] }));
  const empty = await shop.addOrder({ lines: [] });
  expect(await told(shop)).toMatch(/failed targets: stock has found no row of skus/);

  await shop.worker();

  expect((await until('the alert', () => alerts.raised('paused:stock:brake')[0])).detail).toContain('name code');
  await shop.cancelled(empty);
  expect(await shop.count('CANCELLED')).toBe(1);
  await shop.query('UPDATE skus SET code = id');
  await shop.cancelledCount(16);
  expect([await shop.faults(), await brakesOf(shop)]).toEqual([[], []]);
});

test('a proof holds across a restart, until the step changes, and resume supplies one', async (t) => {
  const shop = await startShop(t);
  const EBOOK: Loose = { lines: [[99, 1]] };
  await shop.addOrder();
  await (await shop.worker().then((worker) => shop.cancelledCount(1).then(() => worker))).stop();
  await shop.query('DELETE FROM orders');
  const second = await shop.worker();
  await shop.cancelled(await shop.addOrder(EBOOK));
  await second.stop();

  const from = `${RELEASE_STOCK.restore.from} AND quantity > 0`;
  await shop.worker({ steps: [{ ...RELEASE_STOCK, restore: { ...RELEASE_STOCK.restore, from } }] });
  const id = await shop.addOrder(EBOOK);
  await braked(shop);
  expect(await shop.status(id)).toBe('UNPAID');

  await resume(await shop.context(), undefined, 'test');
  await shop.cancelled(id);
});

test('e-books in a sale stop nothing, also where they fall due first or all others are paid', async (t) => {
  const alerts = await startAlertSink(t);
  const shop = await startShop(t, { config: { alerts: alerts.config } });
  await shop.pay(await shop.addOrder());
  await shop.addOrders(5, (index) => ({ lines: [[90 + index, 1]] }));
  await shop.addOrders(195, { dueIn: HOUR });

  await shop.worker();

  await shop.cancelledCount(5);
  await shop.scanned();
  expect([await brakesOf(shop), alerts.all()]).toEqual([[], []]);
});

test('a step that finds no row for most targets is a warning, and is counted', async (t) => {
  const alerts = await startAlertSink(t);
  const shop = await startShop(t, { config: { alerts: alerts.config } });
  await shop.addOrders(30, (index) => ({ lines: [[index < 28 ? 99 : index - 27, 1]] }));

  await shop.worker();

  await shop.cancelledCount(30);
  expect(await until('the alert', () => alerts.raised('')[0])).toMatchObject({
    level: 'warning',
    detail: expect.stringContaining('28 of the 30 targets'),
  });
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
  await expect(shop.firstWorker()).rejects.toThrow(words);

  const database = await restrictedUser(shop, { '*': 'SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, EXECUTE' });
  const worker = await shop.worker({ database });
  await shop.addOrder();
  expect(await braked(shop)).toMatch(words);
  await shop.addOrders(5);

  await shop.entriesIn('open', 5);
  expect([await shop.count('CANCELLED'), await shop.stock()]).toEqual([1, STOCK - 5]);

  // A worker looks at its first group at once.
  await worker.stop();
  await resume(await shop.context({ database }), undefined, 'test');
  await shop.worker({ database });
  expect(await braked(shop)).toMatch(words);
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

  expect(await told(copy)).toMatch(/warning brakes: A worker that starts here will pause payment/);

  await copy.worker();

  await copy.scanned();
  expect(channel.calls).toEqual([]);
  expect(await braked(copy)).toContain('If it is a copy');
  await copy.cli(['resume']);
  await copy.cancelled(id);
  await until('its new home', async () =>
    (await copy.value('SELECT home FROM order_timeout_mappings')).includes(copy.database),
  );
});

test.for([
  ['a fail-over', "'$.server', 'the old primary', '$.startedAt', 1", false],
  ['a new name for the running server', "'$.addresses[0]', 'db.internal:3306/shop'", false],
  ['a snapshot of the disk on another port', "'$.addresses[0]', 'localhost:1/shop', '$.startedAt', 1", true],
] as const)('%s', async ([, earlier, isCopy], t) => {
  const shop = await startShop(t, { config: { steps: [{ name: 'tell', run: () => {} }] } });
  await (await shop.worker()).stop();
  await shop.query(`UPDATE order_timeout_mappings SET home = JSON_SET(home, ${earlier})`);

  await shop.worker();

  expect(await brakesOf(shop)).toMatchObject(isCopy ? [{ step: 'tell', cause: 'copy' }] : []);
});
