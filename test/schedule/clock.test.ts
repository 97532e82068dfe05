import { expect, type TestContext, test } from 'vitest';
import { startService } from '../support/service.ts';
import { RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';
import { startWiretap } from '../support/wiretap.ts';

const MINUTE = 60_000;

/** A shop whose service refuses each order once, and whose database's clock is 20 minutes fast. */
async function startFastShop(t: TestContext, retryAfter: string) {
  const service = await startService(t, ({ orderId }) => (service.callsFor(orderId).length > 1 ? 200 : 503));
  const tell = { name: 'tell', http: { url: service.url }, retry: { fast: [retryAfter] } };
  const shop = await startShop(t, { config: { steps: [RELEASE_STOCK, tell] } });
  const tap = await startWiretap(t, shop.url);
  shop.config.database = tap.url;
  tap.fastBy = 20 * MINUTE;
  const refused = (id: string) =>
    until(`a refusal of order ${id}`, () =>
      shop.value('SELECT attempts FROM order_timeout_journal WHERE order_id = ?', [id]),
    );
  return { shop, tap, service, refused };
}

test.concurrent.for(['runs', 'has been killed'])(
  'work goes on when the clock is put back while the worker %s',
  async (state, t) => {
    const { shop, tap, service, refused } = await startFastShop(t, '3s');
    const before = await shop.addOrder({ dueIn: 19 * MINUTE });
    const worker = await shop.spawn();
    await refused(before);

    if (state !== 'runs') await worker.stop('SIGKILL');
    tap.fastBy = 0;
    if (state !== 'runs') await shop.worker();
    const [overdue, soon, later] = await shop.addOrders(3, (index) => ({ dueIn: [-1000, 3000, 10 * MINUTE][index] }));

    await until('every follow-up', () => [before, overdue, soon].every((id) => service.delivered().has(id)));
    expect(await shop.status(later)).toBe('UNPAID');
    await shop.query("UPDATE orders SET status = 'PAID', paid_at = NOW(3) WHERE id IN (?)", [[before, overdue]]);
    const late = "SELECT COUNT(*) FROM order_timeout_journal WHERE kind = 'late_payment'";
    await until('both late payments', async () => (await shop.value(late)) === 2);
  },
);

test.concurrent('a clock that is steadily fast, or is put forward, brings no retry nearer', async (t) => {
  const { shop, tap, service, refused } = await startFastShop(t, '1h');
  const id = await shop.addOrder({ dueIn: 19 * MINUTE });
  await shop.worker();
  await refused(id);
  const dueAt = () => shop.value('SELECT due_at FROM order_timeout_journal WHERE order_id = ?', [id]);
  const planned = await dueAt();

  tap.fastBy = 40 * MINUTE;
  await shop.cancelled(await shop.addOrder({ dueIn: 39 * MINUTE }));
  await shop.scanned();

  expect(await dueAt()).toBe(planned);
  expect(service.callsFor(id)).toHaveLength(1);
});
