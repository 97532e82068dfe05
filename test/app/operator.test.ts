import { expect, test } from 'vitest';
import { startAlertSink, startService } from '../support/service.ts';
import { RELEASE_STOCK, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const SECRET = `whsec_${Buffer.from('a-signing-secret-of-24-b').toString('base64')}`;

test('an operator finds, reads, replays and ignores dead letters, and never sees a secret', async (t) => {
  // A careless service, which echoes the whole request and tries to steer the terminal.
  const service = await startService(t, ({ url, headers }) => ({
    status: 422,
    body: `\u001b[2Jbad sku ${url} ${headers.authorization} ${SECRET}`,
  }));
  const alerts = await startAlertSink(t);
  const robot = await startService(t, ({ url }) => ({ body: { errcode: 300005, errmsg: `bad token ${url}` } }));
  const http = {
    url: `${service.url}/hook?token=query-secret`,
    secret: SECRET,
    headers: { Authorization: 'Bearer header-secret' },
  };
  const dingtalk = { url: `${robot.url}/send?access_token=robot-secret` };
  const shop = await startShop(t, {
    config: { steps: [RELEASE_STOCK, { name: 'tell', http }], alerts: [...alerts.config, { dingtalk }] },
  });
  const [first, second] = await shop.addOrders(3);
  const worker = await shop.spawn({}, { env: { LOG_LEVEL: 'debug' } });
  await shop.entriesIn('dead', 3);
  await until('the alert', () => alerts.raised('dead-letters:tell')[0]);
  await until("the robot's refusal", () => worker.output.includes('an alert was not delivered'));
  const printed: string[] = [];
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await shop.cli(args);
    printed.push(stdout, stderr);
    expect({ args, code, stderr }).toEqual({ args, code: 0, stderr: '' });
    return args.includes('--json') ? JSON.parse(stdout) : stdout;
  };

  const page = await run('dead-letters', 'list', '--json', '--limit', '2');
  expect(page).toMatchObject({
    items: [{ step: 'tell', class: 'permanent', error: expect.stringContaining('bad sku') }, {}],
    next: page.items[1].id,
  });
  expect(await run('dead-letters', 'show', String(page.items[0].id))).toMatch(
    /Trace id +[0-9a-f]{32}[^]*POST http:\/\/127.0.0.1:\d+\/hook\n[^]*order\.cancelled[^]*HTTP 422/,
  );
  expect(await run('status')).toMatch(
    /CRITICAL: tell has dead letters: HTTP 422[^]*#1: 3[^]*3 dead letters: median age/,
  );
  expect(await run('explain', first)).toMatch(/It was cancelled .* Its step tell is dead letter \d[^]*tell: HTTP 422/);

  service.reply = () => 200;
  expect(await run('dead-letters', 'ignore', '--order', second, '--json')).toEqual({ ignored: 1 });
  expect(await run('dead-letters', 'replay', '--all')).toContain('2 letters due again');
  await shop.entriesIn('done', 2);
  expect(service.delivered().has(second)).toBe(false);

  const stored = await shop.query(
    'SELECT * FROM order_timeout_journal; SELECT * FROM order_timeout_attempts; SELECT * FROM order_timeout_outbox',
  );
  const everything = JSON.stringify([printed, worker.output, alerts.all(), robot.calls.map(({ raw }) => raw), stored]);
  for (const secret of ['query-secret', 'header-secret', 'robot-secret', SECRET.slice(6), new URL(shop.url).password]) {
    expect(everything).not.toContain(secret);
  }
  expect(printed.join()).not.toContain('\u001b');
});

test('pause holds on every worker and across a restart, and resume loses nothing', async (t) => {
  const shop = await startShop(t);
  const first = await shop.worker();

  expect(await shop.cli(['pause'])).toMatchObject({ code: 0, stdout: expect.stringContaining('Paused: everything') });
  await first.stop();
  await shop.worker();
  await shop.worker();
  const [paid] = await shop.addOrders(5);
  await shop.entriesIn('open', 5);
  await shop.scanned();
  expect(await shop.count('CANCELLED')).toBe(0);
  await shop.pay(paid);

  expect(await shop.cli(['resume'])).toMatchObject({ code: 0, stdout: 'Resumed everything.\n' });
  await shop.cancelledCount(4);
  expect(await shop.faults()).toEqual([]);
});

test('bad usage exits 2 and says what is allowed', async (t) => {
  const shop = await startShop(t);
  await (await shop.worker()).stop();

  expect(await shop.cli(['pause', 'stock'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('The steps are: cancel, release-stock'),
  });
  expect(await shop.cli(['dead-letters', 'replay'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--all'),
  });
  expect(await shop.cli(['dead-letters', 'show', 'x'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('whole number'),
  });
});
