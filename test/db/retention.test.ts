import { expect, test } from 'vitest';
import { ignore } from '../../src/ops/dead-letters.ts';
import { explain } from '../../src/ops/explain.ts';
import { startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

test('retention deletes only finished records, and an ignored order is never picked up again', async (t) => {
  const run = ({ orderId }) => orderId === '1' && Promise.reject(Object.assign(new Error('no'), { permanent: true }));
  const shop = await startShop(t, { config: { steps: [{ name: 'tell', run }] } });
  const [dead, ignored] = await shop.addOrders(702);
  await shop.query('UPDATE orders SET paid_at = NOW(3) WHERE id = ?', [ignored]);
  const before = await shop.worker();
  await shop.entriesIn('done', 700);
  await shop.entriesIn('dead', 2);
  const context = await shop.context();
  await ignore(context, { orderId: ignored }, 'test');
  await before.stop();
  await shop.query(`UPDATE orders SET paid_at = NULL;
    UPDATE order_timeout_journal SET due_at = due_at - 31 * 86400000 WHERE order_id <> '702'`);

  await shop.worker();
  await until('the deletion', async () => (await shop.entries('done')).length === 1);
  await shop.expire(ignored);
  await shop.scanned();

  expect(await shop.value('SELECT COUNT(*) FROM order_timeout_attempts')).toBe(3);
  expect(await explain(context, dead)).toMatchObject({ verdict: 'cancelled', entries: [{ state: 'dead' }] });
  expect(await explain(context, ignored)).toMatchObject({ verdict: 'ignored', order: { unpaid: true } });
});
