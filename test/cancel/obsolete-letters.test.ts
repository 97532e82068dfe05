import { expect, test } from 'vitest';
import { closeObsoleteLetters } from '../../src/cancel/obsolete-letters.ts';
import { explain } from '../../src/ops/explain.ts';
import { extend } from '../../src/ops/extend.ts';
import { status } from '../../src/ops/status.ts';
import { startShopWithConsole } from '../support/console.ts';
import { startService } from '../support/service.ts';
import { ORDERS, startShop } from '../support/shop.ts';

test('the letter of an order that no longer waits to be cancelled closes by itself, unless money is at stake', async (t) => {
  const channel = await startService(t, ({ orderId }) => (Number(orderId) > 5 ? { body: { state: 'paid' } } : 400));
  const payment = { maxWait: '1s', channels: [{ http: { url: channel.url } }] };
  const shop = await startShop(t, { config: { payment } });
  const [paid, closed, purged, extended, stuck, paidAtBoth, closedButPaid] = await shop.addOrders(7);
  await shop.worker();
  await shop.entriesIn('dead', 7);
  const context = await shop.context();

  await shop.query("UPDATE orders SET status = 'CANCELLED' WHERE id IN (?)", [[closed, closedButPaid]]);
  await shop.query('DELETE FROM orders WHERE id = ?', [purged]);
  await extend(context, extended, '1h', 'test');
  await Promise.all([shop.pay(paid), shop.pay(paidAtBoth)]);

  const notes = (await shop.entriesIn('dropped', 5)).map(({ order_id, note }) => [order_id, note]);
  expect(Object.fromEntries(notes)).toEqual({
    [paid]: 'it is paid',
    [closed]: 'it is no longer unpaid',
    [purged]: 'there is no such order',
    [extended]: 'its deadline has moved',
    [paidAtBoth]: 'it is paid',
  });
  const left = (await shop.entries('dead')).map(({ order_id }) => order_id);
  expect(new Set(left)).toEqual(new Set([stuck, closedButPaid]));
  const { deadLetters, problems } = await status(context);
  expect(deadLetters.count).toBe(2);
  const about = (reason: string) => problems.find(({ key }) => key.endsWith(reason));
  expect(about('HTTP 400')?.detail).toContain('still unpaid');
  expect(about('paid at the channel')).toMatchObject({
    detail: '1 order so far.',
    advice: expect.stringContaining("A channel has the buyers' money"),
  });
  expect((await shop.cli(['dead-letters', 'show', '--order', closedButPaid])).stdout).toContain('(not cancelled)');
  expect((await explain(context, closedButPaid)).next.kind).toBe('settle');
});

test('the letter that asks who has cancelled an order stays, and does not call the order unpaid', async (t) => {
  const endpoint = await startService(t, async () => {
    await shop.query("UPDATE orders SET status = 'CANCELLED'");
    return 500;
  });
  const orders = {
    ...ORDERS,
    cancel: undefined,
    cancelVia: { url: endpoint.url },
    cancelled: "status = 'CANCELLED'",
  };
  const steps = [{ name: 'tell', http: { url: endpoint.url } }];
  const { shop, serve } = await startShopWithConsole(t, { config: { orders, steps } });
  const id = await shop.addOrder();
  const { ask } = await serve();
  await shop.entriesIn('dead');
  const context = await shop.context();

  await closeObsoleteLetters(context, t.signal);

  const { deadLetters, problems } = await status(context);
  expect(deadLetters.causes).toMatchObject([{ reason: 'cancelled by whom', cancelled: true }]);
  expect(problems[0]?.advice).toContain('Find the answer in the shop first');
  expect((await ask('/')).body).toContain('This answers yes to the question of every one');
  expect((await explain(context, id)).next.kind).toBe('answer');
});
