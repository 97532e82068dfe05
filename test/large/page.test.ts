import { text } from 'node:stream/consumers';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, type TestContext, test, vi } from 'vitest';
import { CHINESE } from '../../src/lib/words/chinese.ts';
import { ENGLISH } from '../../src/lib/words/english.ts';
import { startShopWithConsole, through } from '../support/console.ts';
import { startProxy } from '../support/proxy.ts';
import { mysqlUrl } from '../support/servers.ts';
import { ORDERS } from '../support/shop.ts';

vi.setConfig({ testTimeout: 120_000 });

let browser: Browser;
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
});
afterAll(() => browser.close());

/** `faults` gathers requests to another host, errors in a script, and breaches of the Content-Security-Policy. */
async function open(t: TestContext, url: string, options: BrowserContextOptions = {}) {
  const page = await browser.newPage({ locale: 'en-US', ...options });
  t.onTestFinished(() => page.close());
  const faults: string[] = [];
  page.on('request', (request) => new URL(request.url()).host === new URL(url).host || faults.push(request.url()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
  await page.goto(url);
  return { page, faults };
}

const sees = (page: Page, where: string, hasText: string) => page.locator(where, { hasText }).first().waitFor();

async function lookUp(page: Page, id: string) {
  await page.getByRole('searchbox').fill(id);
  await page.keyboard.press('Enter');
}

async function press(page: Page, where: string, name: string, answer = name) {
  await page.locator(where).getByRole('button', { name, exact: true }).click();
  await page.getByRole('dialog').getByRole('button', { name: answer }).click();
}

async function refreshed(page: Page) {
  const before = await page.locator('#verdict time').getAttribute('datetime');
  await page.locator(`#verdict time:not([datetime="${before}"])`).waitFor();
}

test('an operator finds an order, reads its dead letter, replays the group and sees it clear', async (t) => {
  const { shop, warehouse, serve } = await startShopWithConsole(t);
  const { url } = await serve({ password: 'open sesame' });
  const { page, faults } = await open(t, url, { httpCredentials: { username: 'admin', password: 'open sesame' } });
  await sees(page, 'h1', 'Healthy');
  warehouse.reply = () => ({ status: 422, body: 'no such warehouse' });
  const ids = await shop.addOrders(3, (index) => ({ id: `2026122500${index}` }));
  await sees(page, '#verdict', '3 orders so far');

  await lookUp(page, ids[1]);
  await sees(page, '#order', 'It was cancelled');
  await page.locator('#verdict').getByRole('link', { name: 'Show letters' }).click();
  await page.locator('.letters li', { hasText: ids[0] }).getByRole('link', { name: 'Read' }).click();
  await sees(page, '.letter pre', `"orderId":"${ids[0]}"`);
  await sees(page, '.letter .timeline', 'no such warehouse');

  warehouse.reply = () => 200;
  await press(page, '#letters', 'Replay all', 'Go back');
  await refreshed(page);
  expect(await shop.entries('dead')).toHaveLength(3);
  await press(page, '#letters', 'Replay all');

  await sees(page, 'h1', 'Healthy');
  await sees(page, '#actions', 'page (127.0.0.1)');
  await shop.entriesIn('done', 3);
  expect(warehouse.delivered()).toEqual(new Set(ids));

  await lookUp(page, ids[0]);
  await sees(page, '#order h2', ids[0]);
  await page.getByRole('link', { name: 'Its job in Bull Board' }).click();
  await sees(page, '#root', 'Cancelled. Its follow-ups, and any dead letter, are on the page');
  expect(faults).toEqual([]);
});

test('an operator pauses and resumes, in Chinese on a phone', async (t) => {
  const { shop, serve } = await startShopWithConsole(t);
  const { url } = await serve();
  const { page, faults } = await open(t, url, { locale: 'zh-CN', viewport: { width: 360, height: 740 } });

  await press(page, '#steps', '全部暂停');
  await sees(page, '#verdict', '全部步骤已被手动暂停');
  const id = await shop.addOrder();
  await lookUp(page, id);
  await sees(page, '#order', '全部步骤已被手动暂停');
  expect(await page.locator('#verdict').innerText()).not.toMatch(/[a-z]/i);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  await shop.scanned();
  expect(await shop.status(id)).toBe('UNPAID');

  await press(page, '#verdict', '全部恢复');

  await sees(page, 'h1', '运行正常');
  await sees(page, '#order', '订单已超时取消');
  expect(faults).toEqual([]);
});

test("HTML in an order id or a service's answer shows as text, and a refresh disturbs nobody", async (t) => {
  const { shop, warehouse, serve } = await startShopWithConsole(t);
  await shop.query('ALTER TABLE orders MODIFY id VARCHAR(64); ALTER TABLE order_lines MODIFY order_id VARCHAR(64)');
  const id = `"'><marquee>A&amp;B</marquee>`;
  const answer = '</pre><marquee>bad</marquee><img src="x">';
  warehouse.reply = () => ({ status: 400, body: answer });
  const { url } = await serve();
  await shop.addOrder({ id });
  await shop.entriesIn('dead');
  const { page, faults } = await open(t, url);

  await page.locator('#letters').getByRole('link', { name: 'Show letters' }).click();
  await page.getByRole('link', { name: 'Read' }).click();
  await sees(page, '.letter', answer);
  await page.getByRole('link', { name: id }).first().click();
  await sees(page, '#order h2', id);
  await page.reload();
  expect(await page.getByRole('searchbox').inputValue()).toBe(id);
  await page.locator('.letter').getByRole('button', { name: 'Ignore' }).click();
  await sees(page, 'dialog', id);
  await page.keyboard.press('Escape');
  expect(await page.locator('marquee, main img').count()).toBe(0);

  await page.getByRole('searchbox').fill('half an i');
  await refreshed(page);
  await page.keyboard.type('d');
  expect(await page.getByRole('searchbox').inputValue()).toBe('half an id');

  await page.locator('.letter .answer').selectText();
  const reading = () => page.evaluate('[String(getSelection()), scrollY]');
  const before = await reading();
  await refreshed(page);
  expect(before).toEqual([expect.stringContaining(answer), expect.any(Number)]);
  expect(await reading()).toEqual(before);
  expect(faults).toEqual([]);
});

test('the verdict says when MySQL or the worker is gone, and the last figures stay', async (t) => {
  const { shop, serve } = await startShopWithConsole(t);
  const proxy = await startProxy(t, Number(new URL(mysqlUrl()).port));
  const { url, port, worker } = await serve({ database: through(shop.url, proxy.port) });
  const { page, faults } = await open(t, url);
  await lookUp(page, '1');
  await sees(page, '#order', 'No order has this id');

  await proxy.cut();
  await sees(page, 'h1', 'This worker cannot read MySQL');
  await sees(page, '.stale', 'tell-warehouse');
  await press(page, '#steps', 'Pause everything');
  await sees(page, '#notice.failed', 'MySQL did not answer');
  await lookUp(page, '2');
  await page.locator('#order').waitFor({ state: 'detached' });
  await proxy.restore();
  await sees(page, 'h1', 'Healthy');
  expect(await page.locator('.stale').count()).toBe(0);

  await worker.stop();
  await sees(page, 'h1', 'This page has lost its worker');
  await sees(page, '.stale', 'tell-warehouse');
  await serve({ console: { port, password: 'another password' } });
  await sees(page, 'h1', 'The password has changed');
  expect(faults).toEqual([]);
});

test.for([
  ['en-US', ENGLISH],
  ['zh-CN', CHINESE],
] as const)(
  'support gives any time, takes it back, resolves and downloads, on a phone and one of two workers, in %s',
  async ([locale, words], t) => {
    const { shop, serve } = await startShopWithConsole(t, { config: { orders: { ...ORDERS, number: 'kind' } } });
    await serve();
    const { url } = await serve();
    const late = await shop.addOrder({
      kind: 'A100',
      lines: [
        [1, 1],
        [99, 1],
      ],
    });
    await shop.addOrder({ kind: 'SO-200', dueIn: 600_000 });
    await shop.entriesIn('done');
    await shop.query("UPDATE orders SET status = 'PAID', paid_at = NOW(3) WHERE id = ?", [late]);
    const { page, faults } = await open(t, url, {
      locale,
      viewport: { width: 390, height: 740 },
      isMobile: true,
      timezoneId: 'UTC',
    });
    await page.locator('#late').waitFor();
    await sees(page, '#steps .tag', words.steps.missing('1'));
    expect(await page.evaluate('[document.documentElement.scrollWidth, innerWidth]')).toEqual([390, 390]);

    await lookUp(page, '订单号：ＳＯ–２００');
    await page.getByRole('button', { name: words.order.moreTime }).click();
    await page.getByRole('dialog').getByRole('combobox').selectOption('h');
    await page.getByRole('spinbutton').fill('2.5');
    await refreshed(page);
    await page.keyboard.press('Enter');
    const [{ record }] = await shop.entriesIn('extended');
    expect(JSON.parse(record).until - JSON.parse(record).from).toBe(9_000_000);
    await sees(page, '#order .timeline', words.messages['story.extended']);
    await press(page, '#order', words.order.takeBack);
    await sees(page, '#order .timeline', words.messages['story.taken-back']);
    const { y, height } = (await page.locator('#notice').boundingBox())!;
    expect(y + height).toBeLessThan(740);
    expect(await page.getByRole('button', { name: words.order.takeBack }).count()).toBe(0);

    await press(page, '#late', words.late.as.refunded);
    await sees(page, 'h1', words.verdict.healthy);
    expect(await page.locator('#workers li').count()).toBe(2);
    if (locale === 'zh-CN') expect(await page.locator('#actions').innerText()).not.toMatch(/[a-z]{2}/i);

    await page.locator('[name=from]').fill('2020-01-01');
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('button', { name: words.history.download }).click(),
    ]);
    expect(await text(await download.createReadStream())).toMatch(/\r\n1,A100,[\d :-]+,skus 1 × 1,/);
    expect(faults).toEqual([]);
  },
);

test('an operator retries a step that works again, in Chinese on a phone, where quotations stay as they are', async (t) => {
  const retry = { fast: ['10ms'], slow: ['20m'] };
  const { shop, warehouse, serve } = await startShopWithConsole(t, { config: { retry } });
  const answer = 'Payload too large: duplicate key';
  warehouse.reply = () => ({ status: 503, body: answer });
  const [id] = await shop.addOrders(3);
  const { url } = await serve();
  const { page, faults } = await open(t, url, { locale: 'zh-CN', viewport: { width: 390, height: 740 } });
  await sees(page, '#verdict', 'tell-warehouse 持续失败：HTTP 503');
  await lookUp(page, id);
  await sees(page, '#order .answer', `HTTP 503 ${answer}`);

  warehouse.reply = () => 200;
  await shop.addOrder();
  await sees(page, '#verdict', 'tell-warehouse 已恢复，3 个订单在等待重试');
  await sees(page, '#steps', '已恢复');
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
  await press(page, '#verdict', '立即重试');

  await sees(page, 'h1', '运行正常');
  await sees(page, '#actions', '页面 (127.0.0.1)');
  expect(warehouse.delivered().size).toBe(4);
  expect(faults).toEqual([]);
});
