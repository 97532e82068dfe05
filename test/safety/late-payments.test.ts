/** Every late payment is reported, and money moves only on a fact or a person's word. */
import { expect, type TestContext, test } from 'vitest';
import { replay } from '../../src/ops/dead-letters.ts';
import { approveLatePayment, listLatePayments } from '../../src/ops/late-payments.ts';
import { startShopWithConsole } from '../support/console.ts';
import type { Loose } from '../support/sandbox.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { ORDERS, startShop } from '../support/shop.ts';
import { told } from '../support/small-shop.ts';
import { until } from '../support/until.ts';

const PAY = "UPDATE orders SET status = 'PAID', paid_at = NOW(3)";
const LATE = "SELECT order_id, state FROM order_timeout_journal WHERE kind = 'late_payment' ORDER BY order_id + 0";

/** `sql` changes the schema first. Resolves once the worker has cancelled `count` orders, and has begun its watch. */
async function startCancelled(t: TestContext, orders: Loose = {}, { count = 1, sql = 'DO 0', first = [] } = {}) {
  const [refunds, alerts] = [await startService(t), await startAlertSink(t)];
  const onLatePayment = [...first, { name: 'refund', http: { url: refunds.url } }];
  const config = {
    orders: { ...ORDERS, ...orders },
    onLatePayment,
    alerts: alerts.config,
    retry: { fast: [], slow: [] },
  };
  const shop = await startShop(t, { config });
  await shop.addOrders(count);
  await shop.query(sql);
  const worker = await shop.worker();
  await shop.cancelledCount(count);
  await until('the first watch', () => shop.value('SELECT watched_at FROM order_timeout_mappings'));
  /** Waits for a whole watch that began after this call. */
  async function watched() {
    for (let watches = 0; watches < 2; watches++) {
      const last = await shop.value('SELECT watched_at FROM order_timeout_mappings');
      await until('a watch', async () => (await shop.value('SELECT watched_at FROM order_timeout_mappings')) !== last);
    }
  }
  return { shop, worker, refunds, alerts, watched };
}

const MOVING_TIMES = {
  'the callback writes the column that the timeout counts from': {
    orders: {
      deadline: undefined,
      timeoutFrom: 'expires_at',
      timeout: '1s',
      cancel: `${ORDERS.cancel}, expires_at = NOW(3)`,
    },
    paying: ', expires_at = NOW(3)',
  },
  'the deadline becomes the end of the paid period': { paying: ', expires_at = NOW() + INTERVAL 1 YEAR' },
  'the deadline is cleared': { paying: ', expires_at = NULL' },
  'the deadline is generated from a column with ON UPDATE': {
    orders: { deadline: 'due' },
    sql: `ALTER TABLE orders ADD edited DATETIME(3) ON UPDATE NOW(3), ADD due DATETIME(3) AS (edited + INTERVAL 1 SECOND) STORED;
      UPDATE orders SET edited = expires_at`,
  },
};

test.for(Object.keys(MOVING_TIMES))('where %s, a late payment is reported and waits', async (shape, t) => {
  const { orders, sql, paying = '' } = MOVING_TIMES[shape];
  const { shop, refunds, alerts } = await startCancelled(t, orders, { sql, count: 3 });

  await shop.query(PAY + paying);

  await shop.entriesIn('unresolved', 3);
  expect(await until('the alert', () => alerts.raised('late-payment')[0])).toMatchObject({ level: 'critical' });
  expect(refunds.calls).toEqual([]);
});

test('an order that staff ship or reopen by hand is refunded only once a person approves', async (t) => {
  const { shop, worker, refunds } = await startCancelled(t, {}, { count: 2 });
  await shop.query("UPDATE orders SET status = 'SHIPPED', paid_at = NOW(3)");
  await shop.entriesIn('unresolved', 2);
  expect((await shop.cli(['late-payments', 'list'])).stdout).toContain('late-payments approve');
  expect((await shop.cli(['explain', '2'])).stdout).toContain('late-payments approve 2');

  // Neither a replay nor an edit of the file releases them.
  await replay(await shop.context(), {}, 'test');
  await worker.stop();
  await shop.worker({ orders: { ...ORDERS, reopens: 'never' } });
  expect(await shop.cli(['late-payments', 'approve', '2'])).toMatchObject({ code: 0 });

  await until('the refund', () => refunds.calls[0]);
  await shop.entriesIn('done', 3);
  expect(refunds.calls).toMatchObject([{ orderId: '2', body: { type: 'order.paid_late' } }]);
  expect((await listLatePayments(await shop.context())).items).toMatchObject([
    { orderId: '1', step: null, unsure: true },
  ]);
  await expect(approveLatePayment(await shop.context(), '2', 'test')).rejects.toThrow('waits for approval');
});

test("the page's button approves too", async (t) => {
  const refunds = await startService(t);
  const { shop, serve } = await startShopWithConsole(t, {
    config: { onLatePayment: [{ name: 'refund', http: { url: refunds.url } }] },
  });
  const id = await shop.addOrder();
  const page = await serve();
  await shop.entriesIn('done');
  await shop.query(PAY);
  await page.showing('/', 'data-action="approve"');
  await page.showing(`/?order=${id}`, 'data-action="approve"');

  expect(await page.post('approve', { order: id })).toMatchObject({ status: 200 });

  await until('the refund', () => refunds.calls[0]);
});

test('an order that the worker has seen unpaid again is not late, whatever the file says', async (t) => {
  const { shop, watched } = await startCancelled(t, { reopens: 'never' });
  await shop.query("UPDATE orders SET status = 'UNPAID', expires_at = NOW() + INTERVAL 1 DAY");
  await watched();

  await shop.query(PAY);
  await watched();

  expect(await shop.query(LATE)).toEqual([]);
});

test.for([
  ['records the payment apart from the status', {}, 'UPDATE orders SET paid_at = NOW(3)'],
  [
    'cancels by a whole statement',
    { cancel: { sql: "UPDATE orders o SET o.status = 'CANCELLED' WHERE id IN (:ids)" } },
    'UPDATE orders SET paid_at = NOW(3)',
  ],
  ['never reopens', { reopens: 'never' }, `${PAY}, expires_at = NOW()`],
  ['reopens with a new time', { reopens: 'with-new-time' }, PAY],
] as const)("a shop that %s gets its refund with nobody's help", async ([, orders, paying], t) => {
  const { shop, refunds, alerts } = await startCancelled(t, orders);

  await shop.query(paying);

  await shop.entriesIn('done', 2);
  await until('the alert', () => alerts.raised('late-payment')[0]);
  expect(refunds.calls).toHaveLength(1);
});

test('a time and a reason of cancellation survive a shipment by hand, and prove nothing', async (t) => {
  const orders = { unpaid: 'cancelled_at IS NULL AND paid_at IS NULL', cancel: ORDERS.cancel };
  const { shop, refunds } = await startCancelled(t, orders);

  await shop.query('UPDATE orders SET paid_at = NOW(3)');

  await shop.entriesIn('unresolved');
  expect(refunds.calls).toEqual([]);
});

test('with-new-time: a new time is a reopening, and a time that is gone is not', async (t) => {
  const { shop, refunds, watched } = await startCancelled(t, { reopens: 'with-new-time' }, { count: 2 });

  await shop.query(`${PAY}, expires_at = IF(id = 1, NOW() + INTERVAL 1 DAY, NULL)`);
  await watched();

  expect(await shop.query(LATE)).toEqual([{ order_id: '2', state: 'unresolved' }]);
  expect(refunds.calls).toEqual([]);
});

test('with-new-time is refused where something else is known to write the time', async (t) => {
  const shop = await startShop(t);
  const orders = { ...ORDERS, reopens: 'with-new-time', cancel: `${ORDERS.cancel}, expires_at = NOW()` };

  await expect(shop.firstWorker({ orders })).rejects.toThrow(/with-new-time.*orders.cancel writes expires_at/);
});

test('payments that a change of the file brings to light wait for a person, and doctor counts them', async (t) => {
  const { shop, worker, refunds } = await startCancelled(
    t,
    { paid: "status = 'PAID'", reopens: 'never' },
    { count: 4 },
  );
  await worker.stop();
  // Two days old, so that the usual watch would come to them only later.
  await shop.query(`UPDATE order_timeout_journal SET cancelled_at = cancelled_at - 172800000;
    UPDATE orders SET status = 'SHIPPED' WHERE id < 4`);
  const orders = { ...ORDERS, paid: "status IN ('PAID', 'SHIPPED')", reopens: 'never' };
  expect(await told(shop, { orders })).toContain('3 cancelled orders would be reported as paid late');

  await shop.worker({ orders });

  await shop.entriesIn('unresolved', 3);
  await shop.cancelled(await shop.addOrder());
  await shop.query(`${PAY} WHERE id = 5`);
  await until('the refund', () => refunds.calls[0]);
  expect(refunds.calls).toMatchObject([{ orderId: '5' }]);
});

test('after a change of the time column, an earlier cancellation is not taken for reopened', async (t) => {
  const sql = 'ALTER TABLE orders ADD pay_by DATETIME; UPDATE orders SET pay_by = expires_at - INTERVAL 1 MINUTE';
  const { shop, worker, refunds, watched } = await startCancelled(t, { reopens: 'with-new-time' }, { sql });
  await worker.stop();
  await shop.worker({ orders: { ...shop.config.orders, deadline: 'pay_by' } });
  await watched();

  await shop.query(PAY);

  await shop.entriesIn('unresolved');
  expect(refunds.calls).toEqual([]);
});

test.for([
  ['refund it', "status = 'REFUNDED', paid_at = NULL", 'dropped'],
  ['ship it', "status = 'SHIPPED'", 'dead'],
])('staff %s by hand while the step before the refund runs', async ([, change, state], t) => {
  const notify = await startService(t);
  const { shop, refunds } = await startCancelled(t, {}, { first: [{ name: 'notify', http: { url: notify.url } }] });
  notify.reply = () => shop.query(`UPDATE orders SET ${change}`).then(() => 200);

  await shop.query('UPDATE orders SET paid_at = NOW(3)');

  expect(await shop.entriesIn(state)).toMatchObject([{ kind: 'late_payment' }]);
  await replay(await shop.context(), {}, 'test');
  expect(await shop.entries(state)).toHaveLength(1);
  expect([notify.calls.length, refunds.calls.length]).toEqual([1, 0]);
});

test('a refund that was claimed ahead reads its order again when its turn comes', async (t) => {
  const { shop, worker, refunds } = await startCancelled(t, { reopens: 'never' }, { count: 40 });
  await worker.stop();
  await shop.worker({ limits: { calls: 1 } });
  const refundedByHand: string[] = [];
  refunds.reply = async ({ orderId }) => {
    const claimed = await shop.query(
      "SELECT order_id FROM order_timeout_journal WHERE claimed_by <> '' AND kind = 'late_payment' AND order_id <> ?",
      [orderId],
    );
    const ahead = claimed.map(({ order_id }) => order_id).filter((id) => refunds.callsFor(id).length === 0);
    if (ahead[0]) await shop.query("UPDATE orders SET status = 'REFUNDED', paid_at = NULL WHERE id IN (?)", [ahead]);
    refundedByHand.push(...ahead);
    return 200;
  };

  await shop.query(PAY);

  await until('all 40', async () => (await shop.query(LATE)).filter(({ state }) => state !== 'open').length === 40);
  expect(refundedByHand).not.toEqual([]);
  expect(refundedByHand.flatMap((id) => refunds.callsFor(id))).toEqual([]);
});

test('an order that staff have refunded is not refunded again by a replay', async (t) => {
  const { shop, refunds } = await startCancelled(t, { reopens: 'never' });
  refunds.reply = () => 503;
  await shop.query(PAY);
  await shop.entriesIn('dead');

  await shop.query("UPDATE orders SET status = 'REFUNDED', paid_at = NULL");
  await replay(await shop.context(), {}, 'test');

  await shop.entriesIn('dropped');
  expect(refunds.calls).toHaveLength(1);
});

test('doctor tells a shop with onLatePayment what it must declare', async (t) => {
  const shop = await startShop(t, { config: { onLatePayment: [{ name: 'refund', run: () => {} }] } });

  expect(await told(shop)).toMatch(/warning late payments: .*set orders.reopens: never/);
  expect(await told(shop, { orders: { ...ORDERS, reopens: 'never' } })).not.toContain('late payments');
});
