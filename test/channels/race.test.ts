import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startChannelShop } from '../support/channels.ts';
import { utc } from '../support/shop.ts';
import { until } from '../support/until.ts';

const BUYERS = 400;
/** Stripe's rate limit would make an equal share slow. */
const KINDS = ['alipay', 'wechat', 'alipay', 'wechat', 'stripe', 'alipay', 'wechat', 'alipay', 'wechat', 'stripe'];
const OVER_MS = 4000;

test('400 buyers pay within 300 ms of the deadline, the callback overwrites, and nobody pays for a cancelled order', async (t) => {
  const shop = await startChannelShop(t);
  const ids = await shop.addOrders(BUYERS + 20, (index) => ({
    kind: KINDS[index % 10],
    dueIn: 3_600_000,
    lines: [[1 + (index % 7), 2]],
  }));
  const buyers = ids.map((id, index) => {
    const maker = shop.makers[KINDS[index % 10]];
    const number = `${{ 4: 'pi_', 9: 'cs_' }[index % 10] ?? 'T'}${id}`;
    return { id, maker, number, trade: maker.open(number), late: ((index * 37) % 601) - 300 };
  });
  await shop.query('INSERT INTO trades VALUES ?', [buyers.map(({ id, number }) => [id, number])]);
  await shop.spawn();
  const first = Date.now() + 2500;
  const deadlineOf = (id: string) => first + (Number(id) * OVER_MS) / BUYERS;
  await shop.query(`UPDATE orders SET expires_at = ? + INTERVAL id * ${(1000 * OVER_MS) / BUYERS} MICROSECOND`, [
    utc(first),
  ]);

  const callBack = (id: string) => shop.query("UPDATE orders SET status = 'PAID', paid_at = NOW(3) WHERE id = ?", [id]);

  // On a slow machine all 400 may win. So ten more pay between the query and the close, and ten just after the close.
  for (const maker of Object.values(shop.makers)) {
    maker.network = async ({ path, body }, serve) => {
      const closing = /close|cancel|expire/.test(path);
      const index = buyers.findIndex(({ number }) => closing && new RegExp(`\\b${number}\\b`).test(path + body));
      if (index < BUYERS) return serve();
      const afterClose = index >= BUYERS + 10 && serve();
      if (maker.pay(buyers[index].number)) void sleep(300).then(() => callBack(buyers[index].id));
      return afterClose || serve();
    };
  }
  await Promise.all(
    buyers.slice(0, BUYERS).map(async ({ id, maker, number, late }) => {
      await sleep(deadlineOf(id) + late - Date.now());
      if (maker.pay(number)) await sleep(Math.abs(late)).then(() => callBack(id));
    }),
  );
  await until('every order to be settled', async () => (await shop.count('UNPAID')) === 0);

  const orders = await shop.query('SELECT id, status, cancellations FROM orders ORDER BY id');
  const ends = orders.map(
    ({ status, cancellations }, index) => `${status} ${cancellations} ${buyers[index].trade.state}`,
  );
  expect(new Set(ends)).toEqual(new Set(['PAID 0 paid', 'CANCELLED 1 closed']));
  expect(ends.slice(BUYERS)).toEqual([...Array(10).fill('PAID 0 paid'), ...Array(10).fill('CANCELLED 1 closed')]);
  expect(await shop.faults()).toEqual([]);
});
