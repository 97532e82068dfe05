import { test } from 'vitest';
import { startShop } from '../support/shop.ts';

test('an order that comes and falls due between two passes is found, although they are more than a window apart', async (t) => {
  const shop = await startShop(t, { config: { scan: { cron: '*/3 * * * * *', window: '1s' } } });
  await shop.worker();
  await shop.scanned();

  await shop.cancelled(await shop.addOrder({ dueIn: 0 }));
});
