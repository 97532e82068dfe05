/** The report follows the order as it is now, and the story and the history leave nothing out. */
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { migrate } from '../../src/db/journal/migrate.ts';
import { CHINESE } from '../../src/lib/words/chinese.ts';
import { ENGLISH } from '../../src/lib/words/english.ts';
import { explain } from '../../src/ops/explain.ts';
import { extend, undoExtension } from '../../src/ops/extend.ts';
import { history } from '../../src/ops/history.ts';
import { csvOf } from '../../src/ops/history-sheet.ts';
import { resolveLatePayment } from '../../src/ops/late-payments.ts';
import { pause, resume } from '../../src/ops/pause.ts';
import { status } from '../../src/ops/status.ts';
import type { Loose } from '../support/sandbox.ts';
import { startService } from '../support/service.ts';
import { ORDERS, RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const PAY = "UPDATE orders SET status = 'PAID', paid_at = NOW(3)";
const REFUND = "UPDATE orders SET status = 'REFUNDED', paid_at = NULL";

async function told(context: Loose, id: string) {
  return (await explain(context, id)).story.map((event) => ('text' in event ? event.text : event.attempt.answer));
}

/** The CSV's head, and by order the cells that follow its time. */
async function sheet(context: Loose) {
  let csv = '';
  for await (const part of csvOf(context.config, (await history(context, { since: '1h' })).pages)) csv += part;
  return Object.fromEntries(
    csv
      .trim()
      .split('\r\n')
      .map((row) => /^(\w+),[^,]+,(.*)$/.exec(row)!.slice(1)),
  );
}

test('once the shop has refunded a late payment, nothing is left to refund', async (t) => {
  const shop = await startShop(t);
  const [refunded, open, honoured, untouched] = await shop.addOrders(4);
  const worker = await shop.worker();
  await shop.cancelledCount(4);
  await shop.query(`${PAY} WHERE id <> ?`, [untouched]);
  await shop.entriesIn('unresolved', 3);
  await worker.stop();
  const context = await shop.context();
  await resolveLatePayment(context, honoured, 'honoured', 'test');

  await shop.query(`${REFUND} WHERE id = ?`, [refunded]);

  expect((await shop.cli(['explain', refunded])).stdout).toMatch(
    /status = REFUNDED.*\nNext: Nothing is left to refund\.\n\n/,
  );
  expect((await explain(context, open)).next).toMatchObject({ kind: 'decide', approvable: false });
  expect(await sheet(context)).toMatchObject({
    [refunded]: 'skus 1 × 1,"paid late, and no longer paid"',
    [open]: 'skus 1 × 1,"paid late, and to be decided"',
    [honoured]: 'skus 1 × 1,"paid late, and honoured"',
    [untouched]: 'skus 1 × 1,',
  });
  await shop.worker();
  expect(await shop.entriesIn('dropped')).toMatchObject([{ order_id: refunded, note: 'it is no longer paid' }]);
  expect(await status(context)).toMatchObject({ latePayments: 1 });
  expect((await explain(context, refunded)).next.kind).toBe('no-refund');
});

test('a refund that the shop takes back is listed again, and waits for a person', async (t) => {
  const refunds = await startService(t, () => 400);
  const onLatePayment = [{ name: 'refund', http: { url: refunds.url } }];
  const shop = await startShop(t, { config: { orders: { ...ORDERS, reopens: 'never' }, onLatePayment } });
  const id = await shop.addOrder();
  await shop.worker();
  await shop.cancelled(id);
  await until('the first watch', () => shop.value('SELECT watched_at FROM order_timeout_mappings'));
  await shop.query(PAY);
  await shop.entriesIn('dead');
  await shop.query(REFUND);
  await shop.entriesIn('dropped');

  await shop.query(PAY);

  await shop.entriesIn('unresolved');
  expect((await explain(await shop.context(), id)).next).toMatchObject({ kind: 'decide', approvable: true });
  expect((await told(await shop.context(), id)).at(-1)).toBe('Not run unless a person approves: refund');
  expect(refunds.calls).toHaveLength(1);
});

test('the report names what an order waits for, and how to end that', async (t) => {
  const service = await startService(t, () => ({ status: 503, body: 'Payload too large' }));
  const steps = ['tell', 'mail'].map((name) => ({ name, http: { url: service.url } }));
  const shop = await startShop(t, { config: { steps, retry: { fast: ['1h'] } } });
  const worker = await shop.worker();
  const context = await shop.context();
  await pause(context, 'tell', 'test');
  const id = await shop.addOrder();
  await shop.cancelled(id);

  expect(await explain(context, id)).toMatchObject({
    summary: expect.stringContaining('It waits at tell. The step tell is paused by an operator.'),
    next: { kind: 'resume', commands: ['order-timeout resume tell'] },
  });
  expect((await told(context, id)).at(-1)).toBe('Still to come: tell, mail');
  await pause(context, undefined, 'test');
  expect((await explain(context, id)).next.commands).toEqual(['order-timeout resume']);

  await resume(context, undefined, 'test');
  await pause(context, 'mail', 'test');
  await until('an attempt', async () => (await shop.entries('open'))[0]?.attempts === 1);
  expect(await explain({ ...context, words: CHINESE }, id)).toMatchObject({
    summary: expect.stringMatching(/步骤 tell 正在等待重试.*Payload too large$/),
    next: { kind: 'retry', commands: ['order-timeout retry tell'] },
  });
  await worker.stop();
  expect(await explain(context, id)).toMatchObject({ verdict: 'cancelled', next: { kind: 'status' } });
});

test('an order that a brake holds back is told from one that goes', async (t) => {
  const shop = await startShop(t);
  const held = await shop.addOrder({ lines: [[99, 1]] });
  const worker = await shop.worker();
  await until('the brake', () => shop.value("SELECT 1 FROM order_timeout_pauses WHERE paused_by = 'brake'"));
  await worker.stop();
  const stocked = await shop.addOrder();
  const context = await shop.context();

  expect((await explain(context, held)).summary).toContain('The step release-stock is paused by the brake.');
  expect(await explain(context, stocked)).toMatchObject({ verdict: 'no-worker' });
});

test.for(['format-1.sql', 'format-2.sql'])(
  'every order that %s holds has a story in both languages',
  async (file, t) => {
    const shop = await startShop(t);
    await shop.query('DROP TABLE orders, order_lines, skus');
    await shop.query(readFileSync(new URL(`../db/${file}`, import.meta.url), 'utf8'));
    const context = await shop.context();
    await migrate(context.config.database);
    const entries = await shop.query('SELECT order_id, error FROM order_timeout_journal');
    expect(entries.filter(({ error }) => error).length).toBeGreaterThan(0);

    for (const { order_id: id, error } of entries) {
      for (const words of [ENGLISH, CHINESE]) {
        const report = await explain({ ...context, words }, `id:${id}`);
        expect(report.story).not.toEqual([]);
        expect(report.entries).toContainEqual(expect.objectContaining({ error }));
        expect(JSON.stringify(report)).not.toMatch(/undefined|NaN/);
      }
    }
  },
);

test('nobody is told to replay the letter of an order that has been paid', async (t) => {
  const steps = [{ name: 'spoil', sql: 'UPDATE skus SET stock = NULL WHERE id = :id' }];
  const shop = await startShop(t, { config: { steps, retry: { fast: [] } } });
  const id = await shop.addOrder();
  const worker = await shop.worker();
  await shop.entriesIn('dead');
  await worker.stop();
  const context = await shop.context();
  expect(await explain(context, id)).toMatchObject({ verdict: 'dead-letter', next: { kind: 'replay' } });

  await shop.pay(id);

  expect(await explain(context, id)).toMatchObject({
    summary: expect.stringMatching(/^It is paid.*closes by itself\.$/),
    next: { kind: 'nothing' },
  });
});

test('the story and the history have every step, with what each release knew of it', async (t) => {
  const coupon = { name: 'coupon', sql: 'UPDATE coupons SET used = 0 WHERE order_id IN (:ids)' };
  const tell = { name: 'tell', http: { url: (await startService(t)).url } };
  const shop = await startShop(t, { config: { steps: [RELEASE_STOCK, coupon, tell] } });
  await shop.query('CREATE TABLE coupons (order_id BIGINT PRIMARY KEY, used INT); INSERT INTO coupons VALUES (1, 1)');
  const [current, second, first] = await shop.addOrders(3, {
    lines: [
      [3, 2],
      [99, 5],
    ],
  });
  const empty = await shop.addOrder({ lines: [] });
  await shop.worker();
  await shop.entriesIn('done', 4);
  await shop.query(
    `UPDATE order_timeout_journal SET note = 'release-stock: skus has no row 99',
       record = IF(order_id = ?, NULL, JSON_REMOVE(record, '$.ran', '$.missed')) WHERE order_id IN (?)`,
    [first, [first, second]],
  );
  const context = await shop.context();

  const steps = async (id: string) => (await told(context, id)).slice(3);
  const ran = 'coupon ran in the same transaction. Its rows are not counted by order';
  const [gave, noted] = ['release-stock gave 2 back to skus 3', 'release-stock: skus has no row 99'];
  const unrecorded = 'The release that cancelled it kept no record of';
  expect(await steps(current)).toEqual([
    gave,
    'release-stock could not give 5 back, since there is no row skus 99',
    ran,
    'HTTP 200',
  ]);
  expect(await steps(empty)).toEqual(['release-stock had nothing to give back', ran, 'HTTP 200']);
  expect(await steps(second)).toEqual([gave, `${unrecorded} coupon`, noted, 'HTTP 200']);
  expect(await steps(first)).toEqual([`${unrecorded} release-stock, coupon`, noted, 'HTTP 200']);
  expect(await sheet(context)).toEqual({
    order: 'release-stock,coupon,tell,notes',
    [current]: 'skus 3 × 2,ran,HTTP 200,release-stock found no row for skus 99 × 5',
    [empty]: ',ran,HTTP 200,',
    [second]: `skus 3 × 2,not recorded,HTTP 200,${noted}`,
    [first]: `not recorded,not recorded,HTTP 200,${noted}`,
  });
});

test('the story has the reminders, sent or not', async (t) => {
  const buyers = await startService(t, ({ orderId }) => (orderId === '1' ? 200 : 400));
  const reminders = [{ name: 'last-call', before: '10m', http: { url: buyers.url } }];
  const shop = await startShop(t, { config: { reminders } });
  const [sent, refused] = await shop.addOrders(2, { dueIn: 600_000 });
  await shop.worker();
  await Promise.all([shop.entriesIn('reminded'), shop.entriesIn('dropped')]);
  const context = await shop.context();

  expect(await told(context, sent)).toEqual(['HTTP 200']);
  expect(await told(context, refused)).toContain('The reminder last-call was not sent: it could not be delivered');
  expect(await explain(context, refused)).toMatchObject({ verdict: 'not-due', next: { kind: 'extend' } });
});

test('the story has the first deadline and each extension', async (t) => {
  const shop = await startShop(t);
  await (await shop.worker()).stop();
  const id = await shop.addOrder({ dueIn: -60_000 });
  const context = await shop.context();
  const { order } = await explain(context, id);
  const given = [await extend(context, id, '1ms', 'test'), await extend(context, id, '1d', 'test')];
  await undoExtension(context, id, 'test');
  await shop.worker();
  await shop.cancelled(id);

  const { summary, story } = await explain(context, id);

  expect(summary).toMatch(/after its last deadline, having had 2 extensions\.$/);
  expect(story.slice(0, 5)).toMatchObject([
    { text: 'First deadline', at: order?.deadline },
    ...given.map(({ deadline }) => ({ text: 'Given more time, until', until: deadline })),
    { text: 'Took back the extension until', until: given[1]?.deadline },
    { text: 'Deadline' },
  ]);
});
