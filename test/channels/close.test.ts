import { expect, test } from 'vitest';
import { KeyPair, SHOP_KEY } from '../../scripts/channels/stand-in.ts';
import { doctor } from '../../src/ops/doctor/doctor.ts';
import { startChannelShop } from '../support/channels.ts';
import { resolveConfig } from '../support/config.ts';
import { until } from '../support/until.ts';

type ChannelShop = Awaited<ReturnType<typeof startChannelShop>>;

/** Runs a worker until each order has had its answer. Gives, by case, that of a cancelled order, or why it is not. */
async function outcomes(shop: ChannelShop, orders: Record<string, string>) {
  await shop.worker();
  const rows = await until('an answer for each order', async () => {
    const found = await shop.query(
      "SELECT order_id, IF(state = 'done', payment, reason) AS outcome FROM order_timeout_journal HAVING outcome IS NOT NULL",
    );
    return found.length === Object.keys(orders).length && found;
  });
  expect(await shop.faults()).toEqual([]);
  const outcomeOf = (id: string) => rows.find((row) => row.order_id === id).outcome;
  return Object.fromEntries(Object.entries(orders).map(([name, id]) => [name, outcomeOf(id)]));
}

const [PAID, IN_PROGRESS] = ['paid at the channel', 'payment in progress'];

test("each of the makers' states leads where it should", async (t) => {
  const shop = await startChannelShop(t);
  const cases = [
    ['alipay', { A1: {} }, 'closed'],
    ['alipay', { A2: { state: 'closed' } }, 'closed'],
    ['alipay', { A3: { state: 'paid' } }, PAID],
    ['alipay', { A4: { word: 'TRADE_FINISHED' } }, PAID],
    ['alipay', { A5: { word: 'constructor' } }, IN_PROGRESS],
    ['alipay', { A6: null }, 'not_found'],
    ['alipay', { A7: { state: 'paying' } }, 'ACQ.TRADE_STATUS_ERROR'],
    ['wechat', { 'W|1*订': {} }, 'closed'],
    ['wechat', { W2: { word: 'REVOKED' } }, 'closed'],
    ['wechat', { W3: { state: 'paid' } }, PAID],
    ['wechat', { W4: { word: 'REFUND' } }, PAID],
    ['wechat', { W5: { state: 'paying' } }, IN_PROGRESS],
    ['wechat', { W6: { word: 'PAYERROR' } }, IN_PROGRESS],
    ['wechat', { W7: null }, 'unknown trade'],
    ['wechat', { W8: {}, W9: {} }, 'closed'],
    ['wechat', { W10: null, W11: { state: 'paid' } }, PAID],
    ['wechat', { W12: {}, W13: { state: 'paying' } }, IN_PROGRESS],
    ['wechat', { pi_0: {} }, 'trade of another channel'],
    ['stripe', {}, 'not_found'],
    ['stripe', { ' ': null }, 'not_found'],
    ['stripe', { pi_1: {} }, 'closed'],
    ['stripe', { pi_2: { state: 'paying' } }, IN_PROGRESS],
    ['stripe', { pi_3: { state: 'paid', word: 'requires_capture' } }, PAID],
    ['stripe', { pi_4: null }, 'unknown trade'],
    ['stripe', { cs_1: {} }, 'closed'],
    ['stripe', { cs_2: { state: 'paid' } }, PAID],
    ['stripe', { cs_3: { state: 'paying' } }, IN_PROGRESS],
    ['stripe', { cs_4: { state: 'paying', word: 'requires_action' } }, IN_PROGRESS],
    ['stripe', { cs_5: { state: 'paying', word: 'requires_payment_method' } }, 'closed'],
    ['stripe', { '../charges': null }, 'trade of another channel'],
  ] as const;
  const orders = {};
  for (const [kind, trades] of cases) orders[JSON.stringify(trades)] = await shop.order(kind, trades);

  expect(await outcomes(shop, orders)).toEqual(
    Object.fromEntries(cases.map(([, trades, outcome]) => [JSON.stringify(trades), outcome])),
  );
  expect(['W8', 'W9', 'W12'].map((trade) => shop.wechat.trades.get(trade).state)).toEqual(Array(3).fill('closed'));
  expect(shop.wechat.requests.filter(({ path }) => /W[56]\/close/.test(path))).toEqual([]);
  const { stdout } = await shop.cli(['explain', orders['{"W8":{},"W9":{}}']]);
  expect(stdout).toContain('WeChat Pay W8: NOTPAY, then CLOSED; WeChat Pay W9: NOTPAY, then CLOSED');
});

test("without trades, the order's id is asked for at each maker of the entry", async (t) => {
  const shop = await startChannelShop(t);
  const [nowhere, atAlipay, atWechat, paid, combined, forged, altered] = await shop.addOrders(7, {
    kind: 'unrecorded',
  });
  shop.alipay.open(atAlipay);
  shop.wechat.open(atWechat);
  shop.alipay.open(paid);
  shop.wechat.open(paid, { state: 'paid' });
  for (const id of [combined, forged, altered]) shop.wechat.combined.add(id);
  shop.wechat.network = ({ path }, serve) => {
    const asked = /combine-transactions.*\/(\d+)$/.exec(path)?.[1];
    if (asked === forged) return { status: 404, headers: {}, body: '{"code":"ORDER_NOT_EXIST"}' };
    return asked === altered ? { ...serve(), status: 404 } : serve();
  };

  expect(await outcomes(shop, { nowhere, atAlipay, atWechat, paid, combined, forged, altered })).toEqual({
    nowhere: 'not_found',
    atAlipay: 'closed',
    atWechat: 'closed',
    paid: PAID,
    combined: 'combined order',
    forged: 'reply is not signed',
    altered: 'combined order',
  });
});

test('only the second query decides, whatever the close answers', async (t) => {
  const shop = await startChannelShop(t);
  const orders = {};
  for (const [kind, maker] of Object.entries(shop.makers)) {
    const prefix = kind === 'stripe' ? 'pi_' : '';
    for (const name of ['raced', 'lost', 'ignored'])
      orders[`${kind} ${name}`] = await shop.order(kind, { [prefix + name]: {} });
    maker.network = ({ path, body }, serve) => {
      const closing = (name: string) => /close|cancel/.test(path) && (path + body).includes(name);
      if (closing('raced')) maker.pay(`${prefix}raced`);
      if (closing('ignored')) return maker.reply(200, {});
      const reply = serve();
      return closing('lost') ? undefined : reply;
    };
  }

  expect(Object.values(await outcomes(shop, orders))).toEqual(
    Object.keys(shop.makers).flatMap(() => [PAID, 'closed', IN_PROGRESS]),
  );
});

test('a trade that the shop records while another is being closed is closed too', async (t) => {
  const shop = await startChannelShop(t);
  const id = await shop.order('wechat', { first: {} });
  const second = shop.wechat.open('second');
  shop.wechat.network = async ({ path }, serve) => {
    if (path.endsWith('first/close')) await shop.record(id, 'second');
    return serve();
  };

  expect(await outcomes(shop, { id })).toEqual({ id: 'closed' });
  expect(second.state).toBe('closed');
});

test('nothing is cancelled on a forged, altered or misplaced reply', async (t) => {
  const shop = await startChannelShop(t);
  const { alipay, wechat } = shop;
  const absent = { alipay: { code: 'ACQ.TRADE_NOT_EXIST' }, wechat: { code: 'ORDER_NOT_EXIST' } };
  const closed = (out_trade_no: string) => ({ out_trade_no, trade_status: 'TRADE_CLOSED', trade_state: 'CLOSED' });
  const forgeries = {
    altered: (maker, id) => ({ ...maker.reply(200, {}), body: JSON.stringify(closed(id)) }),
    unsigned: (maker, id) => ({ ...maker.reply(200, closed(id)), headers: {} }),
    alteredRefusal: (maker, _, kind) => ({ ...maker.reply(404, {}), body: JSON.stringify(absent[kind]) }),
    unsignedRefusal: (maker, _, kind) => ({ ...maker.reply(404, absent[kind]), headers: {} }),
    another: (maker) => maker.reply(200, closed('another')),
    errorPage: () => ({ status: 502, headers: {}, body: '<h1>Bad Gateway</h1>' }),
    old: (maker, id) => maker.reply(200, closed(id), Date.now() - 301_000),
  };
  const [orders, forged] = [{}, new Map()];
  for (const [kind, maker] of Object.entries({ alipay, wechat })) {
    for (const [name, forge] of Object.entries(forgeries).slice(0, kind === 'alipay' ? -1 : undefined)) {
      const id = (orders[`${kind} ${name}`] = await shop.order('unrecorded'));
      forged.set(`${kind} ${id}`, () => forge(maker, id, kind));
    }
    maker.network = ({ path, body }, serve) =>
      (forged.get(`${kind} ${/out.trade.no\W+(\d+)/.exec(path + body)[1]}`) ?? serve)();
  }

  const refused = [...Array(4).fill('reply is not signed'), 'reply about another trade'];
  expect(Object.values(await outcomes(shop, orders))).toEqual([
    ...refused,
    'HTTP 502',
    ...refused,
    'HTTP 502',
    'reply is too old',
  ]);
});

test('wrong keys cancel nothing, and no key reaches the log or the journal', async (t) => {
  const shop = await startChannelShop(t);
  const wrong = { privateKey: new KeyPair().privatePem };
  const secretKey = 'sk_live_wrong9876543210';
  const channels = shop.channels.slice(0, 3).map(({ alipay, wechat, stripe, ...rest }) => ({
    ...rest,
    alipay: alipay && { ...alipay, ...wrong },
    wechat: wechat && { ...wechat, ...wrong },
    stripe: stripe && { ...stripe, secretKey },
  }));
  await shop.order('alipay', { A1: {} });
  await shop.order('wechat', { W1: {} });
  await shop.order('stripe', { pi_1: {} });
  const worker = await shop.spawn({ payment: { maxWait: '100ms', channels } });

  const letters = await shop.entriesIn('dead', 3);

  expect(new Set(letters.map(({ reason }) => reason))).toEqual(
    new Set(['HTTP 401', 'SIGN_ERROR', 'invalid-signature']),
  );
  const kept = JSON.stringify([letters, await shop.query('SELECT * FROM order_timeout_attempts'), worker.output]);
  expect(kept).toContain('Invalid key: Bearer [redacted]');
  for (const secret of [secretKey, wrong.privateKey.split('\n')[3], SHOP_KEY.privatePem.split('\n')[3]])
    expect(kept).not.toContain(secret);
});

test('a rehearsal names the makers and calls none, and a wrong trades query is refused at the start', async (t) => {
  const shop = await startChannelShop(t);
  const id = await shop.order('unrecorded');

  const { stdout } = await shop.cli(['rehearse', id]);

  expect(stdout).toContain('close its trades at Alipay and WeChat Pay');
  expect([...shop.alipay.requests, ...shop.wechat.requests]).toEqual([]);
  const channels = [{ ...shop.channels[0], trades: 'SELECT order_id FROM trades WHERE order_id IN (:ids)' }];
  await expect(shop.firstWorker({ payment: { channels } })).rejects.toThrow(
    'payment.channels[0].trades returns no column named trade',
  );
});

test("doctor --ask-channels fails an account that knows none of the shop's paid orders, and changes nothing", async (t) => {
  const shop = await startChannelShop(t);
  const paid = [
    await shop.order('alipay', { A1: null }),
    await shop.order('wechat', { W1: { state: 'paid' }, W2: {} }),
    await shop.order('wechat', { W3: null }),
    await shop.order('unrecorded'),
  ];
  for (const id of paid) await shop.pay(id);
  shop.wechat.open(paid[3], { state: 'paid' });
  // In this process, since a command that loads both SDKs can outlast its time limit on a busy machine.
  const config = await resolveConfig(shop.config);
  const verdicts = async (askChannels: boolean) =>
    (await doctor(config, { askChannels })).findings
      .filter(({ check }) => check === 'channels')
      .map(({ level, message }) => `${level}: ${message}`);

  expect(await verdicts(false)).toEqual([expect.stringMatching(/^ok: .*--ask-channels/)]);
  expect(shop.wechat.requests).toEqual([]);
  expect(await verdicts(true)).toEqual([
    'failed: Alipay (payment.channels[0]) knows none of 1 recent paid order.',
    'ok: WeChat Pay (payment.channels[1]) knows 1 of 2 recent paid orders.',
    'warning: payment.channels[2] has no recent paid order to ask about.',
    'warning: Alipay (payment.channels[3]) is untried, since the 1 recent paid order went elsewhere.',
    'ok: WeChat Pay (payment.channels[3]) knows 1 of 1 recent paid order.',
  ]);
  expect(shop.wechat.trades.get('W2').state).toBe('open');
  const { stdout } = await shop.cli(['doctor', '--ask-channels'], { payment: { channels: [shop.channels[1]] } });
  expect(stdout).toContain('knows 1 of 2 recent paid orders');
});
