import { createHmac } from 'node:crypto';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { accepted, chatRequest, mergeTexts, refusesContent } from '../../src/observe/alerts/robots.ts';
import { pause } from '../../src/ops/pause.ts';
import { startAlertSink, startService } from '../support/service.ts';
import { startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const robot = {
  kind: 'http',
  url: 'https://robot.example/send?access_token=t',
  secret: 'SECexample',
  headers: {},
} as const;

test('DingTalk and Feishu requests are signed as their makers describe', () => {
  const dingtalk = chatRequest('dingtalk', robot, 'hi', 1_700_000_000_000);
  expect(dingtalk.url).toBe(
    `${robot.url}&timestamp=1700000000000&sign=${encodeURIComponent('uroalHrWHORz59talE1o26b8HuX2kOp8WlAN91F9Pj0=')}`,
  );
  expect(JSON.parse(chatRequest('feishu', robot, 'hi', 1_700_000_000_000).body)).toEqual({
    timestamp: '1700000000',
    sign: 'giaCP81WKcKmxS0uSLlrqVVwRIDJGES6GpFgEr4g4C4=',
    msg_type: 'text',
    content: { text: 'hi' },
  });
});

test('a long text is cut by bytes at a character, and a burst is merged as far as it fits', () => {
  expect(mergeTexts('wecom', ['订'.repeat(1000), 'next'])).toEqual({ text: '订'.repeat(666), count: 1 });
  expect(mergeTexts('wecom', ['a', 'b', 'c'.repeat(2000)])).toEqual({ text: 'a\n\nb', count: 2 });
});

test.for([
  ['dingtalk', 200, '{"errcode":0}', true],
  ['dingtalk', 200, '{"errcode":310000}', false],
  ['wecom', 200, '<html>proxy</html>', false],
  ['feishu', 200, '{"code":19021}', false],
  ['feishu', 200, '{"StatusCode":0}', true],
  ['feishu', 400, '{"code":0}', false],
  ['slack', 200, 'ok', true],
  ['slack', 404, 'channel_not_found', false],
] as const)('%s answering %i %s is accepted: %s', ([kind, status, body, expected]) => {
  expect(accepted(kind, { status, body })).toBe(expected);
});

test('with two workers each robot gets an alert once, as plain text, and then the all-clear', async (t) => {
  const chat = await startService(t, () => ({ body: { errcode: 0, code: 0 } }));
  const secret = `whsec_${Buffer.alloc(24, 7).toString('base64')}`;
  const alerts = [
    { dingtalk: { url: `${chat.url}/dingtalk?access_token=token`, secret: 'SECexample' } },
    ...['wecom', 'feishu', 'slack'].map((kind) => ({ [kind]: { url: `${chat.url}/${kind}` } })),
    { http: { url: `${chat.url}/http`, secret } },
  ];
  const run = () =>
    Promise.reject(Object.assign(new Error('no'), { code: '<!everyone> & <at user_id="all">', permanent: true }));
  const shop = await startShop(t, { config: { alerts, steps: [{ name: 'tell', run }] } });
  await shop.worker();
  await shop.worker();
  await shop.addOrder();

  await until('five messages', () => chat.calls.length === 5);
  await shop.query("UPDATE order_timeout_journal SET state = 'ignored'");
  await until('five all-clears', () => chat.calls.filter(({ raw }) => raw.includes('All clear')).length === 5);

  const to = (kind: string) => chat.calls.filter(({ url }) => url.startsWith(`/${kind}`));
  const text = (reason: string) =>
    `[order-timeout orders] CRITICAL: tell has dead letters: ${reason}\nNext: order-timeout dead-letters list --step tell\n1 order so far.\nMend the cause, then replay the letters.`;
  expect(chat.calls).toHaveLength(10);
  expect(to('dingtalk')[0].body).toEqual({
    msgtype: 'text',
    text: { content: text('<!everyone> & <at user_id="all">') },
  });
  expect(to('wecom')[0].body).toEqual({
    msgtype: 'text',
    text: { content: text('＜!everyone> & ＜at user_id="all">') },
  });
  expect(to('feishu')[0].body).toEqual({
    msg_type: 'text',
    content: { text: text('＜!everyone> & ＜at user_id="all">') },
  });
  expect(to('slack')[0].body).toEqual({
    text: text('&lt;!everyone&gt; &amp; &lt;at user_id="all"&gt;'),
    mrkdwn: false,
  });
  expect(new Webhook(secret).verify(to('http')[0].raw, to('http')[0].headers as never)).toMatchObject({
    type: 'alert',
    data: { orders: 1 },
  });
  const query = new URL(to('dingtalk')[0].url, chat.url).searchParams;
  expect(query.get('sign')).toBe(
    createHmac('sha256', 'SECexample')
      .update(`${query.get('timestamp')}\nSECexample`)
      .digest('base64'),
  );
  // Twenty a minute at most.
  expect(to('dingtalk')[1].at - to('dingtalk')[0].at).toBeGreaterThan(3000);
});

test("a robot's error under HTTP 200 is sent again, and one that hangs stops neither work nor other robots", async (t) => {
  const refusing = await startService(t, () => ({ body: { errcode: refusing.calls.length === 1 ? -1 : 0 } }));
  const hanging = await startService(t, () => 'hang');
  const sink = await startAlertSink(t);
  const alerts = [{ slack: { url: hanging.url } }, { wecom: { url: refusing.url } }, ...sink.config];
  const shop = await startShop(t, { config: { alerts, overdueAlert: '1s' } });
  const [stuck] = await shop.addOrders(2);
  const commit = await shop.hold('SELECT * FROM orders WHERE id = ? FOR UPDATE', [stuck]);
  await shop.worker();

  await until('the second try', () => refusing.calls[1]);
  await commit();
  await until('the all-clear', () => sink.cleared('overdue')[0]);

  expect(refusing.calls[1].raw).toBe(refusing.calls[0].raw);
  expect(sink.raised('')).toMatchObject([{ key: 'overdue', orders: 1 }]);
  expect(await shop.count('CANCELLED')).toBe(2);
});

test('a Chinese robot gets its alerts in Chinese, and whole once Feishu has stopped throttling', async (t) => {
  const throttled = { status: 400, body: { code: 9499, msg: 'too many request' } };
  const chat = await startService(t, () => (chat.calls.length === 1 ? throttled : { body: { code: 0 } }));
  const shop = await startShop(t, { config: { alerts: [{ feishu: { url: chat.url, language: 'zh' } }] } });
  await shop.worker();
  await pause(await shop.context(), 'cancel', 'test');

  await until('the second try', () => chat.calls[1]);

  expect(chat.calls[1].body.content.text).toMatch(/^\[order-timeout orders\] 警告: cancel 已被手动暂停\n下一步：/);
  expect(chat.calls[1].raw).toBe(chat.calls[0].raw);
});

test.for([
  [{ code: 9499, msg: 'Bad Request' }, true],
  [{ code: 9499, msg: 'too many request' }, false],
  [{ code: 11_232, msg: 'frequency limited' }, false],
] as const)('Feishu answering %o under HTTP 400 refuses the content: %s', ([body, expected]) => {
  expect(refusesContent('feishu', { status: 400, body: JSON.stringify(body) })).toBe(expected);
});
