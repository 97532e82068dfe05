import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, type TestContext, test, vi } from 'vitest';
import { startShopWithConsole, through } from '../support/console.ts';
import { startProxy } from '../support/proxy.ts';
import { mysqlUrl } from '../support/servers.ts';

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

const sees = (page: Page, where: string, text: string) => page.locator(where, { hasText: text }).first().waitFor();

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

  await page.getByRole('link', { name: 'Queues' }).click();
  await page.goto(`${url}/queues/queue/cancel?status=completed`);
  await sees(page, '#root', ids[0]);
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
  await sees(page, '#order', '订单已到期，但取消已暂停');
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
  await page.getByRole('link', { name: id }).click();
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
  const { url, worker } = await serve({ database: through(shop.url, proxy.port) });
  const { page, faults } = await open(t, url);
  await sees(page, 'h1', 'Healthy');

  await proxy.cut();
  await sees(page, 'h1', 'This worker cannot read MySQL');
  await sees(page, '.stale', 'tell-warehouse');
  await press(page, '#steps', 'Pause everything');
  await sees(page, '#notice.failed', 'ECONNREFUSED');
  await proxy.restore();
  await sees(page, 'h1', 'Healthy');
  expect(await page.locator('.stale').count()).toBe(0);

  await worker.stop();
  await sees(page, 'h1', 'This page has lost its worker');
  await sees(page, '.stale', 'tell-warehouse');
  expect(faults).toEqual([]);
});
