import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { startShopWithConsole } from '../support/console.ts';
import { NO_SCAN } from '../support/shop.ts';

const read = (path: string) => readFile(new URL(`../../${path}`, import.meta.url), 'utf8');
const matches = (text: string, pattern: RegExp) => [...new Set(text.match(pattern))].toSorted();

test('a scrape tells the state, with every metric of the alert rules and of the manual', async (t) => {
  const { shop, warehouse, serve } = await startShopWithConsole(t);
  warehouse.reply = () => 400;
  const { post, showing } = await serve();
  const dead = await shop.addOrder({ id: '20261225777' });
  await shop.entriesIn('dead');
  await post('pause', { step: 'tell-warehouse' });
  await shop.addOrders(2);

  const { body } = await showing('/metrics', 'order_timeout_waiting_orders{step="tell-warehouse"} 2');

  expect(body.split('\n')).toEqual(
    expect.arrayContaining([
      'order_timeout_dead_letters{step="tell-warehouse"} 1',
      'order_timeout_dead_letters{step="cancel"} 0',
      'order_timeout_paused{step="tell-warehouse",by="operator"} 1',
      'order_timeout_paused{step="tell-warehouse",by="breaker"} 0',
      'order_timeout_problems{level="critical"} 1',
      'order_timeout_workers 1',
      '# TYPE order_timeout_lateness_seconds histogram',
    ]),
  );
  expect(body).not.toContain(dead);
  const rules = parse(await read('examples/prometheus/alerts.yml')).groups[0].rules;
  const named = matches(rules.map(({ expr }) => expr).join(), /order_timeout_\w+/g);
  expect(named).not.toEqual([]);
  expect(matches(body, /^\w+/gm)).toEqual(expect.arrayContaining(named));
  expect(matches(body, /(?<=^# TYPE )\w+/gm)).toEqual(matches(await read('docs/console.md'), /order_timeout_\w+/g));
});

test("a scrape and the page need none of the shop's tables", async (t) => {
  const { shop, serve } = await startShopWithConsole(t, { config: { scan: NO_SCAN } });
  const { ask } = await serve();

  await shop.query('RENAME TABLE orders TO gone, order_lines TO gone_lines, skus TO gone_skus');

  expect((await ask('/metrics')).body).toContain('order_timeout_journal_readable 1');
  expect((await ask('/')).status).toBe(200);
  expect(await ask('/?order=1')).toMatchObject({ status: 200, body: expect.stringContaining('cannot be read') });
});
