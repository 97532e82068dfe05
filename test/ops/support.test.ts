/** What support and finance ask. */
import { expect, test } from 'vitest';
import { migrationScript } from '../../src/db/journal/migrate.ts';
import { ignore, replay } from '../../src/ops/dead-letters.ts';
import { explain } from '../../src/ops/explain.ts';
import { extend, undoExtension } from '../../src/ops/extend.ts';
import { resolveLatePayment } from '../../src/ops/late-payments.ts';
import { idsMeant } from '../../src/ops/look-up.ts';
import { pause, resume } from '../../src/ops/pause.ts';
import { status } from '../../src/ops/status.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { NO_SCAN, ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const NUMBERED = { orders: { ...ORDERS, number: 'kind' } };

/** A late payment that the first watch finds waits for a person. */
const firstWatch = (shop) =>
  until('the first watch', () => shop.value('SELECT watched_at FROM order_timeout_mappings'));

test('an order is found as people paste its number, and never in place of another', async (t) => {
  const shop = await startShop(t, { config: NUMBERED });
  const numbers = ['SO-2026-00101', '202612310000102', '#1001', '77-88', '7788', '1'];
  const [dashed, digits, hashed, grouped, joined, one] = await shop.addOrders(6, (index) => ({ kind: numbers[index] }));
  const context = await shop.context();
  const meant = {
    'Order no: SO-2026-00101': [dashed],
    'Order number SO-2026-00101.': [dashed],
    '订单号：SO-2026-00101': [dashed],
    '订单编号【SO—2026—00101】': [dashed],
    'SO\u20112026\u201300101': [dashed],
    'SO – 2026 − 00101\u200b': [dashed],
    '2026-1231-0000-102': [digits],
    ' ＃２０２６ １２３１ ００００ １０２': [digits],
    'Order no: #1001': [hashed],
    '77-88': [grouped],
    '7788': [joined],
    '77 88': [grouped, joined],
    '1': [dashed, one],
    'id:1': [dashed],
    '-2': ['-2'],
    'Order no:': [],
  };

  for (const [text, ids] of Object.entries(meant))
    expect([text, (await idsMeant(context, text)).toSorted()]).toEqual([text, ids]);
  expect(await explain(context, '77 88')).toMatchObject({ verdict: 'ambiguous' });
  expect(await shop.cli(['migrate'])).toMatchObject({ code: 0 });
  expect(await shop.cli(['extend', '77 88', '1h'])).toMatchObject({ code: 2, stderr: expect.stringMatching('id:4') });
});

test('an order that the shop has purged keeps its story, and its id does not lead to a look-alike', async (t) => {
  const shop = await startShop(t);
  await shop.query('ALTER TABLE orders MODIFY id VARCHAR(64); ALTER TABLE order_lines MODIFY order_id VARCHAR(64)');
  await shop.addOrder({ id: 'A12', dueIn: 600_000 });
  await shop.addOrder({ id: 'A-12', lines: [[3, 2]] });
  await shop.worker();
  await shop.cancelled('A-12');
  await shop.query("DELETE FROM orders WHERE id = 'A-12'");

  expect((await shop.cli(['explain', 'Order no: A-12'])).stdout).toMatch(
    /^Order A-12\.[^]*release-stock gave 2 .*skus 3/,
  );
});

test('check takes a number too', async (t) => {
  const shop = await startShop(t, { config: { ...NUMBERED, scan: NO_SCAN } });
  const worker = await shop.worker();
  const id = await shop.addOrder({ kind: 'A77' });

  await worker.check(['A77']);

  expect(await shop.status(id)).toBe('CANCELLED');
});

test('an extension holds on every path, raises no alert, and ends in a cancellation', async (t) => {
  const alerts = await startAlertSink(t);
  const shop = await startShop(t, { config: { overdueAlert: '1s', retention: '1s', alerts: alerts.config } });
  await (await shop.worker()).stop();
  const [long, short, paid] = await shop.addOrders(3, { dueIn: -600_000 });
  await shop.pay(paid);
  const context = await shop.context();

  expect(await shop.cli(['extend', long, '2h'])).toMatchObject({ code: 0 });
  expect(await shop.cli(['extend', paid, '2h'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not waiting'),
  });
  await expect(extend(context, long, '30', 'test')).rejects.toThrow(/^30: /);
  const { deadline } = await extend(context, short, '3s', 'test');
  const worker = await shop.worker();
  await worker.check([long]);
  await shop.expire(long);

  await shop.cancelled(short);
  expect(
    Date.parse(`${await shop.value('SELECT cancelled_at FROM orders WHERE id = ?', [short])}Z`),
  ).toBeGreaterThanOrEqual(Date.parse(deadline));
  await shop.scanned();
  expect(await explain(context, long)).toMatchObject({ verdict: 'not-due', entries: [{ kind: 'extension' }] });
  expect(await status(context)).toMatchObject({ healthy: true, actions: [{}, { detail: `order ${long} by 2h` }] });
  expect(alerts.all()).toEqual([]);
});

test('extensions are taken back one by one, and the order then goes with no alarm', async (t) => {
  const alerts = await startAlertSink(t);
  const shop = await startShop(t, { config: { overdueAlert: '5m', alerts: alerts.config } });
  await (await shop.worker()).stop();
  const id = await shop.addOrder({ dueIn: -600_000 });
  const context = await shop.context();
  const first = await extend(context, id, '47m', 'test');
  await extend(context, id, '1d', 'test');
  const [, { id: second }] = await shop.entries('extended');
  await shop.worker();

  expect(JSON.parse((await shop.cli(['extend', id, '--undo', '--json'])).stdout)).toEqual(first);
  await expect(undoExtension(context, id, 'test', second)).rejects.toThrow('no such extension');
  expect(await shop.cli(['extend', id, '1h', '--undo'])).toMatchObject({ code: 2 });
  await shop.scanned();
  expect(await shop.status(id)).toBe('UNPAID');
  await undoExtension(context, id, 'test');

  await shop.cancelled(id);
  await expect(undoExtension(context, id, 'test')).rejects.toThrow('not waiting');
  const { actions } = await status(context);
  expect(actions.map(({ action }) => action)).toEqual(['undo-extend', 'undo-extend', 'extend', 'extend']);
  expect(alerts.all()).toEqual([]);
});

test('an extension that 0.2 stored still holds, also when the script for a DBA runs again, and can be taken back', async (t) => {
  const shop = await startShop(t);
  await (await shop.worker()).stop();
  const [id, until] = [await shop.addOrder(), Date.now() + 3_600_000];
  await shop.query("DELETE FROM order_timeout_migrations WHERE name = '005-extensions'");
  await shop.query(
    `INSERT INTO order_timeout_journal (name, order_id, stamp, kind, state, lane, found_by, created_at, due_at, deadline_at)
     VALUES ('orders', ?, '', 'extension', 'done', 'cancel', 'check', ?, ?, ?)`,
    [id, Date.now(), until, until],
  );

  const worker = await shop.worker();
  await shop.query(migrationScript());
  await worker.check([id]);
  await shop.scanned();

  expect(await shop.value('SELECT overdue FROM order_timeout_mappings')).toBe(0);
  expect(await shop.status(id)).toBe('UNPAID');
  await undoExtension(await shop.context(), id, 'test');
  await shop.cancelled(id);
});

test('an order whose trade is being closed gets no more time', async (t) => {
  const channel = await startService(t, () => 'hang');
  const shop = await startShop(t, { config: { payment: { channels: [{ http: { url: channel.url } }] } } });
  const id = await shop.addOrder();
  await shop.worker();
  await until('the call', () => channel.calls[0]);

  await expect(extend(await shop.context(), id, '1h', 'test')).rejects.toThrow('right now');
  channel.release();
});

test('history lists what was there before, as JSON and as a sheet in which no cell is a formula', async (t) => {
  const count = {
    name: 'sale',
    redis: {
      command: 'incrby',
      from: `SELECT id AS order_id, CONCAT(DATABASE(), ':sale') AS target, 1 AS amount FROM orders WHERE id IN (:ids)`,
    },
  };
  const orders = { ...ORDERS, fields: ['kind', 'total'], cancel: `${ORDERS.cancel}, total = 0`, timezone: 'UTC' };
  const shop = await startShop(t, { config: { orders, steps: [RELEASE_STOCK, count] } });
  await shop.query('ALTER TABLE orders ADD total DECIMAL(8, 2) DEFAULT -12.5');
  const kinds = ['=1+1', '中"文", 好', '007', '@SUM(A1)', '3-4'];
  await shop.addOrders(5, (index) => ({ id: `900719925474099300${index}`, kind: kinds[index], lines: [[2, 3]] }));
  await shop.addOrders(600);
  await shop.worker();
  await shop.entriesIn('done', 605);

  const all = JSON.parse((await shop.cli(['history', '--since', '1h', '--json'])).stdout);
  expect(all).toHaveLength(605);
  expect(all.find(({ orderId }) => orderId === '9007199254740993000')).toMatchObject({
    fields: { kind: '=1+1', total: '-12.50' },
    gave: [{ step: 'release-stock', table: 'skus', target: '2', amount: '3' }],
    redis: { sale: `incrby on 1 key: INCRBY ${shop.database}:sale 1` },
  });
  const lines = (await shop.cli(['history', '--since', '1h', '--csv'])).stdout.split('\r\n');
  expect(lines[0]).toBe('\ufefforder,cancelled,kind,total,release-stock,sale,notes');
  const cells = lines
    .filter((line) => line.startsWith('"9007'))
    .toSorted()
    .map((line) => line.replace(/,[\d-]+ [\d:]+,(.*),incrby.*/, ',$1'));
  expect(cells).toEqual(
    ["'=1+1", '"中""文"", 好"', '"007\t"', "'@SUM(A1)", '"3-4\t"'].map(
      (cell, index) => `"900719925474099300${index}\t",${cell},-12.50,skus 2 × 3`,
    ),
  );
  expect((await shop.cli(['history', '--since', '2h', '--until', '1h'])).stdout).toBe('0 cancellations.\n');
  expect(await shop.cli(['history', '--since', '1h', '--until', '2h'])).toMatchObject({ code: 2 });
});

test('an action that changes nothing says so and is not recorded, and one that ends more pauses names them', async (t) => {
  const shop = await startShop(t);
  await (await shop.worker()).stop();
  const context = await shop.context();
  await pause(context, 'cancel', 'test');
  await pause(context, undefined, 'test');

  expect(await pause(context, 'cancel', 'test')).toMatchObject({ changed: false });
  expect((await shop.cli(['resume', 'cancel'])).stdout).toContain('cancel stays paused while everything is');
  await ignore(context, {}, 'test');
  await replay(context, {}, 'test');
  expect((await status(context)).actions).toHaveLength(2);

  expect(await resume(context, undefined, 'test')).toMatchObject({ ended: ['*', 'cancel'], paused: [] });
  expect((await status(context)).actions[0]).toMatchObject({ action: 'resume', detail: 'everything, cancel' });
});

test('after a refund the follow-ups of a paid order go on, and for an honoured one they are dropped', async (t) => {
  const service = await startService(t);
  const refund = await startService(t, () => 400);
  const config = {
    orders: { ...ORDERS, reopens: 'never' },
    steps: [{ name: 'tell', http: { url: service.url } }],
    onLatePayment: [{ name: 'refund', http: { url: refund.url } }],
  };
  const shop = await startShop(t, { config });
  await shop.worker();
  const context = await shop.context();
  await pause(context, 'tell', 'test');
  const [refunded, honoured] = await shop.addOrders(2);
  await shop.cancelledCount(2);
  await firstWatch(shop);
  await shop.query("UPDATE orders SET status = 'PAID', paid_at = NOW(3)");
  await resume(context, 'tell', 'test');
  await shop.entriesIn('dead', 4);
  await ignore(context, { step: 'refund', orderId: honoured }, 'test');
  expect(await status(context)).toMatchObject({ latePayments: 2 });
  expect((await explain(context, refunded)).next.kind).toBe('replay');
  expect((await explain(context, honoured)).next.kind).toBe('resolve');

  await resolveLatePayment(context, refunded, 'refunded', 'test');
  await resolveLatePayment(context, honoured, 'honoured', 'test');

  await Promise.all([shop.entriesIn('done', 3), shop.entriesIn('dropped')]);
  expect(service.delivered()).toEqual(new Set([refunded]));
  expect(await status(context)).toMatchObject({ healthy: true, latePayments: 0 });
  await expect(resolveLatePayment(context, refunded, 'refunded', 'test')).rejects.toThrow('no open late payment');
});

test('nobody is told to refund what a step has, or what may be a rightful payment', async (t) => {
  const refund = await startService(t);
  const config = {
    orders: { ...ORDERS, reopens: 'with-new-time' },
    steps: [{ name: 'tell', http: { url: (await startService(t)).url } }],
    onLatePayment: [{ name: 'refund', http: { url: refund.url } }],
  };
  const shop = await startShop(t, { config });
  const worker = await shop.worker();
  const context = await shop.context();
  await pause(context, 'tell', 'test');
  const [handled, doubtful, unnoticed] = await shop.addOrders(3);
  await shop.cancelledCount(3);
  await firstWatch(shop);
  const pay = (id: string, more = '') =>
    shop.query(`UPDATE orders SET status = 'PAID', paid_at = NOW(3)${more} WHERE id = ?`, [id]);
  await Promise.all([pay(handled), pay(doubtful, ', expires_at = NULL')]);
  await resume(context, 'tell', 'test');
  await Promise.all([shop.entriesIn('dead', 2), shop.entriesIn('done', 2), shop.entriesIn('unresolved')]);
  await worker.stop();
  await pay(unnoticed);

  expect((await explain(context, handled)).next.kind).toBe('record');
  expect((await explain(context, doubtful)).next.kind).toBe('decide');
  expect(await explain(context, unnoticed)).toMatchObject({ verdict: 'paid-late', next: { kind: 'resolve' } });
  await resolveLatePayment(context, unnoticed, 'honoured', 'test');
  await shop.worker();
  await shop.scanned();
  expect(refund.delivered()).toEqual(new Set([handled]));
  expect((await shop.cli(['history', '--since', '1h'])).stdout).toContain('paid late, and honoured');
});

test("more time counts from the end of the order's key", async (t) => {
  const shop = await startShop(t);
  await (await shop.worker()).stop();
  const id = await shop.addOrder({ key: 600_000 });

  const { deadline } = await extend(await shop.context(), id, '5m', 'test');

  expect(Math.round((Date.parse(deadline) - Date.now()) / 60_000)).toBe(15);
});
