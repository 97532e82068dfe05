import { expect, test } from 'vitest';
import { refunded } from '../../scripts/channels/stand-in.ts';
import { resolveLatePayment } from '../../src/ops/late-payments.ts';
import { startChannelShop } from '../support/channels.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { ORDERS } from '../support/shop.ts';
import { until } from '../support/until.ts';

const REFUND = { name: 'refund', refund: true };

/** Orders that a worker has cancelled before they had a trade. `payLate` gives them theirs. */
async function startWithCancelled(t, kinds: string[], config = {}) {
  const shop = await startChannelShop(t, { onLatePayment: [REFUND], ...config });
  const ids = await shop.addOrders(kinds.length, (index) => ({ kind: kinds[index] }));
  const worker = await shop.worker();
  await shop.cancelledCount(ids.length);
  await until('the first watch', () => shop.value('SELECT watched_at FROM order_timeout_mappings'));

  const late = () =>
    shop.query("SELECT * FROM order_timeout_journal WHERE kind = 'late_payment' ORDER BY order_id + 0");
  return {
    ...shop,
    ids,
    first: worker,
    /** By default the callback records the payment and leaves the order cancelled. */
    async payLate(trades: object[], status = 'CANCELLED') {
      for (const [index, own] of trades.entries()) {
        for (const [number, trade] of Object.entries(own)) {
          if (trade) shop.makers[kinds[index]]?.open(number, { state: 'paid', ...trade });
          await shop.record(ids[index], number);
        }
      }
      await shop.query('UPDATE orders SET status = ?, paid_at = NOW(3)', [status]);
    },
    /** Waits until no late payment has work left. Gives the reason of each that is not done. */
    async outcomes() {
      const rows = await until('the refunds to end', async () => {
        const found = await late();
        const waiting = found.filter(({ state }) => ['open', 'compensating'].includes(state));
        // Whatever waits for a later attempt is made due.
        for (const { id } of waiting)
          await shop.query("UPDATE order_timeout_journal SET due_at = 0 WHERE id = ? AND claimed_by = ''", [id]);
        return found.length === ids.length && waiting.length === 0 && found;
      });
      return rows.map(({ state, reason }) => (state === 'done' ? state : reason));
    },
    /** By trade, the amount of each of its refunds. */
    refunds: () =>
      Object.fromEntries(
        Object.values(shop.makers).flatMap(({ trades }) =>
          [...trades].flatMap(([number, { refunds }]) =>
            refunds.size > 0 ? [[number, [...refunds.values()].map(({ amount }) => amount)]] : [],
          ),
        ),
      ),
  };
}

test('each paid trade is refunded in full, and what the worker cannot settle goes to a person', async (t) => {
  const byHand = (amount: number) => ({ refunds: new Map([['by hand', { amount, status: 'done' }]]) });
  const cases = [
    ['alipay', { A1: { amount: 100_005 }, A2: { amount: 7 }, A3: { state: 'closed' }, A4: null }, 'done'],
    ['alipay', { A5: byHand(1990) }, 'no paid trade'],
    ['alipay', { A6: byHand(90) }, 'ACQ.REFUND_AMT_NOT_EQUAL_TOTAL'],
    ['wechat', { W1: { amount: 1 }, W2: { state: 'open' } }, 'done'],
    ['wechat', { W3: byHand(90) }, 'refund needs a person'],
    ['wechat', { W4: null, W5: {} }, 'unknown trade'],
    ['stripe', { pi_1: {}, cs_1: { amount: 5 } }, 'done'],
    ['stripe', { pi_2: byHand(1990) }, 'done'],
    ['stripe', { pi_3: { word: 'requires_capture' } }, 'done'],
    ['stripe', { pi_4: { state: 'closed' } }, 'no paid trade'],
    ['cash', {}, 'no paid trade'],
  ] as const;
  const shop = await startWithCancelled(
    t,
    cases.map(([kind]) => kind),
  );

  await shop.payLate(cases.map(([, trades]) => trades));

  expect(await shop.outcomes()).toEqual(cases.map(([, , outcome]) => outcome));
  const untouched = { A5: [1990], A6: [90], W3: [90], pi_2: [1990] };
  expect(shop.refunds()).toEqual({
    A1: [100_005],
    A2: [7],
    W1: [1],
    W5: [1990],
    pi_1: [1990],
    cs_1: [5],
    ...untouched,
  });
  expect(shop.stripe.trades.get('pi_3').state).toBe('closed');
  expect((await shop.answers('refund'))[shop.ids[3]]).toBe('WeChat Pay W1: refund SUCCESS; WeChat Pay W2: NOTPAY');
});

test('through lost answers, errors, a renamed step and a replay, a trade has one refund under one number', async (t) => {
  const shop = await startWithCancelled(t, ['alipay', 'wechat', 'stripe', 'stripe', 'stripe']);
  const numbers = new Set<string>();
  let down = false;
  for (const maker of Object.values(shop.makers)) {
    maker.network = ({ method, path, body, headers }, serve) => {
      if (method === 'GET' || !/(refunds?|cancel)$/.test(path)) return serve();
      const number = /ot[\da-f]{30}/.exec(body)?.[0];
      if (number) numbers.add(number);
      if (!body.includes('pi_500')) return void serve();
      if (down) return serve();
      down = true;
      const error = maker.reply(500, { error: { type: 'api_error', message: 'Try again.' } });
      shop.stripe.answersByKey.set(String(headers['idempotency-key']), error);
      return error;
    };
  }

  await shop.payLate([{ A1: {} }, { W1: {} }, { pi_1: {} }, { pi_500: {} }, { pi_held: { word: 'requires_capture' } }]);
  expect(await shop.outcomes()).toEqual(Array(5).fill('done'));
  await shop.first.stop();
  await shop.query(`UPDATE order_timeout_journal SET state = 'open', lane = 'again', record = '{"steps":["again"]}'
    WHERE kind = 'late_payment'`);
  await shop.worker({ onLatePayment: [{ ...REFUND, name: 'again' }] });

  expect(await shop.outcomes()).toEqual(Array(5).fill('done'));
  expect(shop.refunds()).toEqual({ A1: [1990], W1: [1990], pi_1: [1990], pi_500: [1990] });
  expect(numbers.size).toBe(4);
});

test('a refund that was only accepted is followed to its end, also once the shop has changed the order', async (t) => {
  const notify = await startService(t);
  const onLatePayment = [REFUND, { name: 'notify', http: { url: notify.url } }];
  const shop = await startWithCancelled(t, ['alipay', 'wechat', 'wechat', 'stripe', 'stripe'], { onLatePayment });
  for (const maker of Object.values(shop.makers)) maker.refundStatus = 'pending';

  await shop.payLate([{ A1: {} }, { W1: {} }, { W2: {} }, { pi_1: {} }, { pi_2: {} }]);
  await until('five accepted refunds', async () => Object.keys(await shop.answers('refund')).length === 5);
  expect(notify.calls).toEqual([]);
  const context = await shop.context();
  await expect
    .poll(() => resolveLatePayment(context, '2', 'honoured', 'test').catch(String), { timeout: 30_000 })
    .toMatch(/already accepted its refund/);
  expect((await shop.cli(['explain', '2'])).stdout).toContain('has accepted its refund. Do not ship it.');
  await shop.query('UPDATE orders SET paid_at = NULL WHERE id = 3');
  shop.alipay.refundStatus = 'done';
  for (const [number, { refunds }] of [...shop.wechat.trades, ...shop.stripe.trades])
    for (const refund of refunds.values()) refund.status = number.endsWith('1') ? 'done' : 'failed';

  const forPerson = 'refund needs a person';
  expect(await shop.outcomes()).toEqual(['done', 'done', forPerson, 'done', forPerson]);
  expect(notify.delivered()).toEqual(new Set(['1', '2', '4']));
  expect(Object.values(shop.refunds()).map(({ length }) => length)).toEqual([1, 1, 1, 1, 1]);
});

test('while a refund is followed, a payment for the reopened order is not refunded with it', async (t) => {
  const kinds = ['alipay', 'wechat', 'stripe', 'stripe', 'wechat'];
  const shop = await startWithCancelled(t, kinds);
  for (const maker of Object.values(shop.makers)) maker.refundStatus = 'pending';
  await shop.payLate([{ A1: {} }, { W1: {} }, { pi_1: {} }, { pi_2: {} }, { W2: {} }]);
  await until('five accepted refunds', async () => Object.keys(await shop.answers('refund')).length === 5);
  await shop.first.stop();

  await shop.payLate([{ A9: {} }, { W9: {} }, { pi_9: {} }, { pi_held: { word: 'requires_capture' } }], 'PAID');
  await shop.query(`UPDATE order_timeout_journal SET record = JSON_SET(record, '$.approved', TRUE)
    WHERE kind = 'late_payment' AND order_id = 2`);
  for (const maker of Object.values(shop.makers)) {
    maker.refundStatus = 'done';
    for (const { refunds } of maker.trades.values()) for (const refund of refunds.values()) refund.status = 'done';
  }
  await shop.worker();

  expect(await shop.outcomes()).toEqual([...Array(4).fill('refund needs a person'), 'refunded, do not ship']);
  expect(Object.keys(shop.refunds()).toSorted()).toEqual(['W1', 'W2', 'pi_1', 'pi_2']);
  expect(shop.stripe.trades.get('pi_held').state).toBe('paid');
});

test('an order that says paid is refunded only on approval, and must not be shipped until its row changes', async (t) => {
  const alerts = await startAlertSink(t);
  const orders = { ...ORDERS, paid: "status = 'PAID'" };
  const shop = await startWithCancelled(t, ['wechat', 'wechat', 'wechat'], { orders, alerts: alerts.config });
  const [changed, resolved, honoured] = shop.ids;

  await shop.payLate([{ W1: {} }, { W2: {} }, { W3: {} }], 'PAID');
  await shop.outcomes();
  expect(shop.wechat.requests).toEqual([]);
  await Promise.all([changed, resolved].map((id) => shop.cli(['late-payments', 'approve', id])));

  const [alert] = await until('the alert', () => alerts.raised('refunded')[0] && alerts.raised('refunded'));
  expect(alert).toMatchObject({ level: 'critical', title: expect.stringContaining('Refunded, do not ship') });
  expect(await shop.outcomes()).toEqual(['refunded, do not ship', 'refunded, do not ship', 'reopened or paid late']);
  expect([...shop.wechat.trades.values()].map(refunded)).toEqual([1990, 1990, 0]);
  const [story, again] = await Promise.all([
    shop.cli(['explain', changed]),
    shop.cli(['late-payments', 'approve', changed]),
  ]);
  expect(story.stdout).toMatch(/Do not ship[^]*Next: Close it in the shop/);
  expect(again.code).toBe(2);

  await shop.query("UPDATE orders SET status = 'REFUNDED' WHERE id = ?", [changed]);
  await shop.cli(['late-payments', 'resolve', resolved, 'refunded']);
  await until('the all clear', () => alerts.cleared('refunded')[0]);
  expect((await shop.entries('unresolved')).map(({ order_id }) => order_id)).toEqual([honoured]);
});
