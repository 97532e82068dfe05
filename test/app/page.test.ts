import { expect, test } from 'vitest';
import { wordsFor } from '../../src/app/console/language.ts';
import { SharedReads } from '../../src/app/console/shared-reads.ts';
import { charts } from '../../src/ops/charts.ts';
import { startShopWithConsole } from '../support/console.ts';
import { NO_SCAN, RELEASE_STOCK } from '../support/shop.ts';

const MINUTE = 60_000;

test.for([
  [undefined, 'en'],
  ['zh-CN,zh;q=0.9,en;q=0.8', 'zh-CN'],
  ['en-US,en;q=0.9,zh-CN;q=0.8', 'en'],
  ['fr, en;q=0.3, ZH-Hant-TW;q=0.7', 'zh-CN'],
  ['zh;q=0', 'en'],
  ['zha,de', 'en'],
])('a browser that accepts %s reads %s', ([header, locale]) => {
  expect(wordsFor(header).locale).toBe(locale);
});

test('many readers share one reading, until an action', async () => {
  const reads = new SharedReads();
  let readings = 0;
  const ask = () => reads.get('status', async () => ++readings);

  expect([...(await Promise.all([ask(), ask()])), await ask()]).toEqual([1, 1, 1]);
  reads.forget();
  expect(await ask()).toBe(2);
});

test('a group is shown a page at a time, and an action takes that group alone', async (t) => {
  const { shop, serve } = await startShopWithConsole(t);
  // One reason, in two classes.
  const run = ({ orderId }) => Promise.reject(Object.assign(new Error('no'), { permanent: orderId !== '1' }));
  const { ask, post } = await serve({ steps: [RELEASE_STOCK, { name: 'custom', run }], retry: { fast: ['1ms'] } });
  await shop.addOrders(23);
  await shop.entriesIn('dead', 23);
  const group = { step: 'custom', reason: 'Error', class: 'permanent' };
  const address = `/?${new URLSearchParams(group).toString()}`;
  const lettersAt = async (path: string) => (await ask(path)).body.match(/(?<=id="letter-)\d+/g) ?? [];

  const first = await lettersAt(address);
  expect(first).toHaveLength(20);
  expect(await lettersAt(`${address}&after=${first.at(-1)}`)).toHaveLength(2);

  expect((await post('ignore', { id: Number(first[0]) })).body).toContain('1 letter ignored');
  expect((await post('ignore', group)).body).toContain('21 letters ignored');
  expect(await shop.entries('dead')).toMatchObject([{ order_id: '1' }]);
  expect(await lettersAt(address)).toEqual([]);
});

test('the page shows no secret that a service echoes, and allows nothing inline or foreign', async (t) => {
  const { shop, warehouse, serve } = await startShopWithConsole(t);
  const token = 'Bearer 6f1c0d2e9a7b';
  warehouse.reply = ({ headers }) => ({ status: 401, body: `bad token ${headers.authorization}` });
  const steps = [{ name: 'tell-warehouse', http: { url: warehouse.url, headers: { authorization: token } } }];
  const { showing } = await serve({ steps });
  const id = await shop.addOrder();
  await shop.entriesIn('dead');

  const { body, headers } = await showing(`/?order=${id}`, 'bad token');

  expect(body).not.toContain('6f1c0d2e9a7b');
  expect(headers['content-security-policy']).toContain("default-src 'none'");
  expect(headers['content-security-policy']).not.toMatch(/unsafe|\*|http/);
});

test('the charts put each count in its period, and leave gaps where nothing was measured', async (t) => {
  const { shop } = await startShopWithConsole(t, { config: { scan: NO_SCAN } });
  await (await shop.worker()).stop();
  const at = Math.floor(Date.now() / MINUTE - 30) * MINUTE;
  await shop.query('INSERT INTO order_timeout_counts (name, step, metric, minute_at, label, count) VALUES ?', [
    [
      ['cancelled', at, 'event', 90],
      ['cancelled', at, 'scan', 10],
      ['lateness', at, '25', 90],
      ['lateness', at, '30000', 10],
      ['overdue', at, '', 7],
      ['cancelled', at - 120 * MINUTE, 'event', 5],
    ].map((row) => ['orders', '', ...row]),
  ]);
  const context = await shop.context();

  const hour = await charts(context, '1h');

  const index = hour.points.findIndex((point) => Date.parse(point.at) === at);
  expect(hour.points.slice(index, index + 2)).toMatchObject([
    { cancelled: 100, latenessP50Ms: 25, latenessP99Ms: 30_000, overdue: 7 },
    { cancelled: 0, latenessP50Ms: null, latenessP99Ms: null, overdue: null },
  ]);
  expect(hour.byTrigger).toEqual({ event: 90, scan: 10 });
  expect(await charts(context, '24h')).toMatchObject({ cancelled: 105, byTrigger: { event: 95, scan: 10 } });
});
