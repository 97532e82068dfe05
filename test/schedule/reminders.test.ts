import { expect, type TestContext, test } from 'vitest';
import { addEntries } from '../../src/db/journal/entries.ts';
import { newReminder } from '../../src/db/journal/reminders.ts';
import { extend } from '../../src/ops/extend.ts';
import { status } from '../../src/ops/status.ts';
import { startShopWithConsole } from '../support/console.ts';
import type { Loose } from '../support/sandbox.ts';
import { startService } from '../support/service.ts';
import { NO_SCAN, ORDERS, utc } from '../support/shop.ts';
import { until } from '../support/until.ts';

const MINUTE = 60_000;
const BEFORE = 10 * MINUTE;
/** For an order whose reminder is due now. */
const NOW = { dueIn: BEFORE };

async function startReminding(t: TestContext, more: Loose = {}) {
  const buyers = await startService(t);
  const items = 'SELECT order_id, quantity FROM order_lines WHERE order_id IN (:ids)';
  const reminders = [{ name: 'last-call', before: '10m', http: { url: buyers.url, items }, ...more }];
  const { shop, serve } = await startShopWithConsole(t, {
    config: { reminders, orders: { ...ORDERS, fields: ['kind'] } },
  });
  const context = await shop.context();
  const entriesOf = (id: string) =>
    shop.query("SELECT * FROM order_timeout_journal WHERE kind = 'reminder' AND order_id = ? ORDER BY id", [id]);
  return {
    shop,
    serve,
    buyers,
    context,
    entriesOf,
    /** Waits for the order's latest reminder to be in this state, and returns it. */
    reaches: (id: string, state: string) =>
      until(`the reminder of order ${id} to be ${state}`, async () => {
        const entry = (await entriesOf(id)).at(-1);
        return entry?.state === state && entry;
      }),
    /** Waits for these figures. */
    counted: (figures: Loose) =>
      t.expect
        .poll(async () => (await status(context)).reminders, { timeout: 20_000 })
        .toEqual([{ name: 'last-call', ...figures }]),
  };
}

test.concurrent('a reminder goes out once for each deadline, and is counted with the payment that follows', async (t) => {
  const { shop, serve, buyers, context, reaches, counted } = await startReminding(t);
  const [tooLate, paid, notYet] = await shop.addOrders(3, (n) => ({ dueIn: [4 * MINUTE, BEFORE, 2 * BEFORE][n] }));
  await shop.pay(paid);
  const id = await shop.addOrder({ ...NOW, kind: 'gift', lines: [[1, 3]] });
  const page = await serve();
  await shop.worker();

  const { deadline_at: deadline } = await reaches(id, 'reminded');
  expect(buyers.calls[0].body).toEqual({
    type: 'order.expiring',
    timestamp: new Date(deadline - BEFORE).toISOString(),
    data: {
      orderId: id,
      deadline: new Date(deadline).toISOString(),
      fields: { kind: 'gift' },
      items: [{ order_id: id, quantity: 3 }],
    },
  });

  await shop.query('UPDATE orders SET expires_at = expires_at - INTERVAL 1 SECOND WHERE id = ?', [id]);
  await until('the reminder of the new deadline', () => buyers.calls.length === 2);
  await extend(context, id, '2s', 'test');
  await until('the reminder of the extension', () => buyers.calls.length === 3);
  await reaches(id, 'reminded');
  await counted({ sent: 3, dropped: 1, paid: 0 });
  await shop.pay(id);

  await counted({ sent: 3, dropped: 1, paid: 3 });
  expect(buyers.calls.map(({ orderId }) => orderId)).toEqual([id, id, id]);
  expect(new Set(buyers.calls.map(({ headers }) => headers['webhook-id'])).size).toBe(3);
  expect(await reaches(tooLate, 'dropped')).toMatchObject({ note: 'it was too late to send' });
  expect(await shop.status(notYet)).toBe('UNPAID');
  expect(await status(context)).toMatchObject({ healthy: true, deadLetters: { count: 0 } });
  const told = async (order: string) => (await shop.cli(['explain', order])).stdout;
  expect(await told(id)).toMatch(/It is paid[^]*last-call.*HTTP 200/);
  expect(await told(tooLate)).toMatch(/last-call.*too late to send/);
  await page.showing('/metrics', 'order_timeout_reminders_total{step="last-call",result="paid"} 3');
  await page.showing('/', '3 sent, 1 dropped, 3 then paid');
  expect((await shop.cli(['status'])).stdout).toContain('3 sent, 1 dropped, 3 then paid');
});

test.concurrent('a reminder waits for its time, and goes to no order that has changed meanwhile', async (t) => {
  const { shop, buyers, reaches } = await startReminding(t);
  const [id, paid, both, moved] = await shop.addOrders(4, { dueIn: BEFORE + MINUTE });
  await shop.worker({ scan: NO_SCAN });
  const { due_at: time } = await reaches(moved, 'open');
  await shop.pay(paid);
  await shop.query('UPDATE orders SET paid_at = NOW() WHERE id = ?', [both]);
  await shop.query('UPDATE orders SET expires_at = ? WHERE id = ?', [utc(Date.now() + 3 * BEFORE), moved]);

  await shop.query('UPDATE order_timeout_journal SET due_at = 0');

  const notes = await Promise.all([paid, both, moved].map(async (one) => (await reaches(one, 'dropped')).note));
  expect(notes).toEqual(['it is no longer unpaid', 'it is no longer unpaid', 'its deadline has moved']);
  await until('the other to wait again', async () => (await reaches(id, 'open')).due_at === time);
  expect(buyers.calls).toEqual([]);
});

test.concurrent('a timer sends it, with neither a scan nor a heartbeat to find it', async (t) => {
  const { shop, buyers, reaches } = await startReminding(t);
  const id = await shop.addOrder({ dueIn: BEFORE + 8000 });
  await shop.worker({ scan: NO_SCAN });

  // The heartbeat fails without this table.
  await shop.query('RENAME TABLE order_timeout_outbox TO aside');

  const { deadline_at: deadline } = await reaches(id, 'reminded');
  expect(buyers.calls[0].at).toBeGreaterThanOrEqual(deadline - BEFORE);
});

test.concurrent('a failed reminder is tried again under its key while the order is unpaid, and is never a dead letter', async (t) => {
  const { shop, buyers, reaches, counted } = await startReminding(t, { retry: { fast: ['50ms', '50ms'], slow: [] } });
  const [mended, paying, refused, failing] = await shop.addOrders(4, NOW);
  buyers.reply = async ({ orderId }) => {
    if (orderId === paying) await shop.pay(paying);
    return orderId === refused ? 400 : orderId === mended && buyers.callsFor(mended).length > 1 ? 200 : 503;
  };

  await shop.worker();

  await counted({ sent: 1, dropped: 2, paid: 0 });
  await reaches(paying, 'dropped');
  await shop.scanned();
  expect([mended, paying, refused, failing].map((id) => buyers.callsFor(id).length)).toEqual([2, 1, 1, 3]);
  expect(new Set(buyers.callsFor(mended).map(({ raw, headers }) => raw + headers['webhook-id'])).size).toBe(1);
  expect(await shop.entries('dead')).toEqual([]);
});

test.concurrent('a reminder that was held back until it is late is dropped, and one that is in time still goes', async (t) => {
  const { shop, buyers, context, reaches, counted } = await startReminding(t);
  await shop.migrated();
  await shop.cli(['pause', 'last-call']);
  const [inTime, paying] = await shop.addOrders(2, NOW);
  const worker = await shop.worker();
  await reaches(inTime, 'open');
  await worker.stop();
  // As if this one had been armed too, and six minutes had passed for it.
  const late = await shop.addOrder({ dueIn: 4 * MINUTE });
  const { deadline } = (await context.orders.read(context.journal.db, [late])).get(late)!;
  await addEntries(context.journal, [newReminder(late, 'last-call', deadline!, 0)], 'fail');
  await shop.query("UPDATE orders SET status = 'PAYING' WHERE id = ?", [paying]);
  await shop.cli(['resume', 'last-call']);

  await shop.worker();

  expect(await reaches(late, 'dropped')).toMatchObject({ note: 'it was too late to send' });
  await reaches(paying, 'dropped');
  await shop.query("UPDATE orders SET status = 'UNPAID' WHERE id = ?", [paying]);
  await counted({ sent: 2, dropped: 1, paid: 0 });
  expect(buyers.calls.map(({ orderId }) => orderId)).toEqual([inTime, paying]);
});

test.concurrent('a reminder that hangs, with its entry locked, holds up no cancellation', async (t) => {
  const { shop, buyers, entriesOf } = await startReminding(t);
  buyers.reply = () => 'hang';
  const id = await shop.addOrder(NOW);
  await shop.worker();
  await until('the call', () => buyers.calls[0]);
  const release = await shop.hold('SELECT * FROM order_timeout_journal WHERE id = ? FOR UPDATE', [
    (await entriesOf(id))[0].id,
  ]);

  await shop.query('UPDATE orders SET expires_at = UTC_TIMESTAMP()');

  await shop.cancelled(id);
  await release();
  buyers.release();
});

test.concurrent('a reminder that is taken out of the file leaves no dead letter', async (t) => {
  const { shop, reaches } = await startReminding(t);
  const id = await shop.addOrder({ dueIn: BEFORE + MINUTE });
  const worker = await shop.worker({ scan: NO_SCAN });
  await reaches(id, 'open');
  await worker.stop();

  await shop.worker({ reminders: [] });

  await reaches(id, 'dropped');
});

test.concurrent('a reminder that is refused for every order opens its breaker', async (t) => {
  const { shop, buyers, context } = await startReminding(t);
  buyers.reply = () => 404;
  await shop.addOrders(60, NOW);

  await shop.worker();

  await until('the breaker', async () => (await status(context)).steps[0].state === 'breaker');
  expect(await shop.entries('dead')).toEqual([]);
});
