/** Holds what the clients send against the makers' own software, where the other tests have only our stand-ins. */
import { execFile, execFileSync } from 'node:child_process';
import { createHash, X509Certificate } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { Alipay } from '../../scripts/channels/alipay.ts';
import { MAKER_KEY, SHOP_KEY, type StandIn } from '../../scripts/channels/stand-in.ts';
import { Wechat } from '../../scripts/channels/wechat.ts';
import { cached } from '../../scripts/servers/cache.ts';
import { buildWithMaven, JAVA, QUICK_START } from '../../scripts/servers/maven.ts';
import { freePort } from '../../scripts/servers/ports.ts';
import { Scratch } from '../../scripts/servers/scratch.ts';
import { openAlipay } from '../../src/channels/alipay.ts';
import { openStripe } from '../../src/channels/stripe.ts';
import { openWechat } from '../../src/channels/wechat.ts';
import { HttpClient } from '../../src/lib/http.ts';
import { load } from '../pure/config/files.ts';

const STRIPE_MOCK = 'github.com/stripe/stripe-mock@v0.203.0';

const http = new HttpClient();
const call = ({ send, timeout }) => send(AbortSignal.timeout(timeout));

async function started<Maker extends StandIn>(maker: Maker): Promise<Maker> {
  onTestFinished(() => maker.stop());
  maker.open('open');
  maker.open('paid', { state: 'paid' });
  return maker.start();
}

function scratchFor(name: string): Scratch {
  const scratch = new Scratch(name);
  onTestFinished(() => scratch.remove());
  return scratch;
}

test("WeChat's Java SDK sends the same requests, signed in the same way, and takes the same replies", async () => {
  const project = join(import.meta.dirname, '../../scripts/channels/wechat-sdk');
  const target = await buildWithMaven(project, ['compiler:compile', 'dependency:copy-dependencies']);
  const [theirs, ours] = [await started(new Wechat()), await started(new Wechat())];

  const classes = [join(target, 'classes'), join(target, 'dependency/*')].join(delimiter);
  const { stdout } = await promisify(execFile)(JAVA.path, [...QUICK_START, '-cp', classes, 'CloseAndRefund'], {
    env: { ...process.env, ...theirs.account },
  });
  const wechat = openWechat(ours.account, http);
  await wechat.query(call, 'open');
  await wechat.close(call, 'open');
  await wechat.query(call, 'open');
  await wechat.refund(call, 'paid', 'refund1', true);
  await wechat.refund(call, 'paid', 'refund1', true);

  expect(stdout.trim().split('\n')).toEqual(['NOTPAY', 'CLOSED', 'SUCCESS', 'REFUND', 'SUCCESS']);
  const sent = ({ requests }: StandIn) =>
    requests.map(({ method, path, body, headers }) => ({
      request: [method, path, body && JSON.parse(body), headers['wechatpay-serial']],
      authorization: headers.authorization.replace(/(nonce_str|timestamp|signature)="[^"]+"/g, '$1'),
    }));
  expect(sent(ours)).toEqual(sent(theirs));
});

test("stripe-mock, which knows Stripe's specification, takes every request", async () => {
  const built = await cached('stripe-mock', 'Building stripe-mock', (scratch) =>
    scratch.run({ path: 'go', env: { GOBIN: scratch.dir } }, ['install', STRIPE_MOCK]),
  );
  const [plain, secure] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const addresses = ['-http-addr', plain, '-https-addr', secure];
  await scratchFor('stripe-mock').serve({ path: join(built, 'stripe-mock') }, addresses, /Listening for HTTPS/);

  // The mock keeps no state, so the intent's status is put in on the way back.
  const [seen, relay] = [new Set<string>(), new HttpClient()];
  let intent = {};
  relay.send = async (method, request, signal) => {
    const answer = await http.send(method, request, signal);
    const { pathname } = new URL(request.url);
    seen.add(`${answer.status} ${method} ${pathname}`);
    const body = JSON.stringify({ ...JSON.parse(answer.body), ...intent });
    return pathname === '/v1/payment_intents/pi_1' ? { ...answer, body } : answer;
  };
  const stripe = await openStripe({ secretKey: 'sk_test_123', url: `http://${plain}` }, relay);

  for (const trade of ['pi_1', 'cs_1']) {
    expect(await stripe.query(call, trade)).toMatchObject({ state: 'open' });
    await stripe.close(call, trade);
  }
  for (intent of [{ status: 'succeeded' }, { status: 'canceled', latest_charge: 'ch_1' }])
    expect(await stripe.refund(call, 'pi_1', 'refund1', true)).toMatchObject({ state: 'refunded' });

  expect([...seen]).toEqual([
    '200 GET /v1/payment_intents/pi_1',
    '200 POST /v1/payment_intents/pi_1/cancel',
    '200 GET /v1/checkout/sessions/cs_1',
    '200 POST /v1/checkout/sessions/cs_1/expire',
    '200 GET /v1/refunds',
    '200 POST /v1/refunds',
    '200 GET /v1/charges/ch_1',
  ]);
});

test("Alipay's SDK takes certificates as they are downloaded, and names them in its requests", async () => {
  const [alipay, { dir }] = [await started(new Alipay()), scratchFor('alipay')];
  const certificate = (name: string, { privatePem }) => {
    writeFileSync(join(dir, 'key.pem'), privatePem);
    execFileSync('openssl', ['req', '-x509', '-key', 'key.pem', '-subj', `/CN=${name}`, '-out', name], { cwd: dir });
    return readFileSync(join(dir, name), 'utf8');
  };
  const [app, root] = [certificate('app', SHOP_KEY), certificate('root', MAKER_KEY)];
  const files = { 'app.crt': app, 'alipay.crt': certificate('alipay', MAKER_KEY) + root, 'root.crt': root };
  const keys = { publicKey: undefined, appCert: 'app.crt', alipayCert: 'alipay.crt', rootCert: 'root.crt' };
  const { payment } = await load({ payment: { channels: [{ alipay: { ...alipay.account, ...keys } }] } }, files);

  const client = await openAlipay(payment.channels[0].accounts[0], http);

  expect(await client.query(call, 'open')).toMatchObject({ state: 'open' });
  expect(await client.query(call, 'none')).toMatchObject({ state: 'not_found' });
  const serialOf = ({ issuer, serialNumber }: X509Certificate) =>
    createHash('md5')
      .update(issuer + BigInt(`0x${serialNumber}`))
      .digest('hex');
  expect(alipay.requests[0].headers).toMatchObject({
    authorization: expect.stringContaining(`app_cert_sn=${serialOf(new X509Certificate(app))}`),
    'alipay-root-cert-sn': serialOf(new X509Certificate(root)),
  });
});
