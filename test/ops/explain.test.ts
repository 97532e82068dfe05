import { expect, test } from 'vitest';
import { showDeadLetters } from '../../src/ops/dead-letters.ts';
import { explain } from '../../src/ops/explain.ts';
import { pause } from '../../src/ops/pause.ts';
import { status } from '../../src/ops/status.ts';
import { startShop } from '../support/shop.ts';

test('explain says why an order is not cancelled', async (t) => {
  const shop = await startShop(t);
  await (await shop.worker()).stop();
  const context = await shop.context();
  const ids = {
    'invalid-id': '12abc',
    missing: '999',
    paid: await shop.addOrder(),
    'no-deadline': await shop.addOrder(),
    'not-due': await shop.addOrder({ dueIn: 600_000 }),
    'key-live': await shop.addOrder({ key: 600_000 }),
    'before-adoption': await shop.addOrder({ dueIn: -3_600_000 }),
    suspect: await shop.addOrder(),
    'no-worker': await shop.addOrder(),
  };
  await shop.query('UPDATE orders SET paid_at = NOW(3) WHERE id = ?', [ids.suspect]);
  await shop.pay(ids.paid);
  await shop.query('UPDATE orders SET expires_at = NULL WHERE id = ?', [ids['no-deadline']]);

  for (const [verdict, id] of Object.entries(ids)) expect(await explain(context, id)).toMatchObject({ verdict });
  await pause(context, 'release-stock', 'test');
  expect(await explain(context, ids['no-worker'])).toMatchObject({ verdict: 'paused' });
});

test('status gives the median and p95 age of dead letters', async (t) => {
  const run = () => Promise.reject(Object.assign(new Error('no'), { permanent: true }));
  const shop = await startShop(t, { config: { steps: [{ name: 'tell', run }] } });
  await shop.addOrders(20);
  const worker = await shop.worker();
  await shop.entriesIn('dead', 20);
  await worker.stop();
  await shop.query('UPDATE order_timeout_journal SET due_at = due_at - order_id * 3600000');

  const { deadLetters, problems, lastHour } = await status(await shop.context());

  expect([deadLetters.medianAgeMs, deadLetters.p95AgeMs].map((ms) => Math.floor(Number(ms) / 3_600_000))).toEqual([
    10, 19,
  ]);
  expect(problems.map(({ key }) => key)).toEqual(['no-worker', 'dead-letters:tell:permanent:Error']);
  expect(lastHour).toMatchObject({ cancelled: 20, byTrigger: { scan: 20 } });
});

test('show refuses more letters than it would print, and honours every filter', async (t) => {
  const run = () => Promise.reject(Object.assign(new Error('no'), { permanent: true }));
  const shop = await startShop(t, { config: { steps: [{ name: 'tell', run }] } });
  await shop.addOrders(101);
  await shop.worker();
  const [{ id }] = await shop.entriesIn('dead', 101);
  const context = await shop.context();

  await expect(showDeadLetters(context, {})).rejects.toThrow('More than 100 letters match');
  expect(await showDeadLetters(context, { ids: [id], step: 'tell' })).toHaveLength(1);
  expect(await showDeadLetters(context, { ids: [id], step: 'other' })).toEqual([]);
});
