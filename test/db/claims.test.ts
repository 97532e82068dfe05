import { expect, test } from 'vitest';
import { changeClaimed } from '../../src/db/journal/claims.ts';
import { startShop } from '../support/shop.ts';

test("a stale result changes no entry that has passed to another worker, or to another of this worker's steps", async (t) => {
  const shop = await startShop(t);
  const worker = await shop.worker();
  await shop.addOrders(3);
  await shop.entriesIn('done', 3);
  await worker.stop();
  await shop.query(`UPDATE order_timeout_journal SET state = 'open',
    lane = IF(order_id = '1', 'tell', 'cancel'), claimed_by = IF(order_id = '2', 'other', 'me')`);
  const ids = (await shop.entries('open')).map(({ id }) => id);

  await changeClaimed((await shop.context()).journal, { workerId: 'me', step: 'cancel' }, ids, { state: 'dropped' });

  expect(await shop.entries('dropped')).toMatchObject([{ order_id: '3' }]);
});
