import { expect, test } from 'vitest';
import { MAKER_KEY, SHOP_KEY } from '../../../scripts/channels/stand-in.ts';
import { load, ORDERS, refusal } from './files.ts';

const url = 'http://127.0.0.1:9';
const FILES = { 'app.pem': SHOP_KEY.privatePem, 'maker.pem': MAKER_KEY.publicPem, 'own.pem': SHOP_KEY.publicPem };
const alipay = { appId: '2021', privateKey: 'app.pem', publicKey: 'maker.pem', url };
const wechat = {
  merchantId: '19',
  serial: '51F0',
  privateKey: 'app.pem',
  publicKeyId: 'K',
  publicKey: 'maker.pem',
  url,
};
const stripe = { secretKey: 'sk_test_1', url };
const channel = (keys, files = {}) => load({ payment: { channels: [keys] } }, { ...FILES, ...files });

const exported = (type, format) => SHOP_KEY.keys.privateKey.export({ type, format });
const bare = (pem) => pem.replace(/-----.*|\s/g, '');

test.each([
  ['PKCS1 as PEM', exported('pkcs1', 'pem')],
  ['PKCS1 as Base64', exported('pkcs1', 'der').toString('base64')],
  ['PKCS8 as Base64', exported('pkcs8', 'der').toString('base64')],
  ['PEM with CRLF', SHOP_KEY.privatePem.replaceAll('\n', '\r\n')],
  ['PEM on one line', SHOP_KEY.privatePem.replaceAll('\n', ' ')],
])('a key is taken as %s, in a file or in place', async (_, key) => {
  const given = { ...alipay, privateKey: key.replaceAll('\n', '\\n'), publicKey: bare(MAKER_KEY.publicPem) };
  const { payment, secrets } = await channel({ alipay: given, wechat }, { 'app.pem': key });

  const keys = { privateKey: SHOP_KEY.privatePem.trim(), publicKey: MAKER_KEY.publicPem.trim() };
  expect(payment.channels[0].accounts).toMatchObject([keys, keys]);
  expect(secrets).toContain(SHOP_KEY.privatePem.split('\n')[5]);
});

test('a refund is refused as a step of a cancellation, and without a built-in channel', async () => {
  const [orders, refund] = [{ ...ORDERS, paid: 'status = 1' }, [{ name: 'refund', refund: true }]];
  const message = '[0].refund: belongs in onLatePayment, and needs alipay, wechat or stripe';

  expect(await refusal(load({ orders, steps: refund, payment: { channels: [{ wechat }] } }, FILES))).toContain(message);
  expect(await refusal(load({ orders, onLatePayment: refund }))).toContain(message);
});

test.each([
  [{ alipay: { ...alipay, privateKey: 'gone.pem' } }, 'alipay.privateKey: names no file'],
  [{ alipay: { ...alipay, privateKey: 'maker.pem' } }, 'alipay.privateKey: holds no RSA private key'],
  [{ alipay: { ...alipay, privateKey: bare(SHOP_KEY.privatePem).slice(0, 900) } }, 'holds no RSA private key'],
  [{ alipay: { ...alipay, publicKey: 'own.pem' } }, "has your own public key where Alipay's belongs"],
  [{ alipay: { ...alipay, publicKey: undefined } }, 'needs either publicKey, or all of appCert'],
  [{ alipay: { ...alipay, appCert: 'maker.pem' } }, 'alipay.appCert: holds no certificate'],
  [{ alipay: { ...alipay, url: `${url}/gateway.do` } }, 'alipay.url: must be an address with no path'],
  [{ wechat: { ...wechat, subMerchantId: '1' } }, "wechat.subMerchantId: is for a service provider's account"],
  [{ wechat, http: { url } }, 'wechat: cannot stand beside http'],
  [{ http: { url }, trades: 'SELECT order_id, trade FROM t WHERE order_id IN (:ids)' }, 'trades: goes with alipay'],
  [{ stripe }, 'stripe: needs trades'],
  [{ stripe: { ...stripe, secretKey: 'pk_test_1' } }, 'must be a secret or restricted key'],
])('a wrong account is refused, and no key is quoted: %#', async (keys, message) => {
  const refused = await refusal(channel(keys));
  expect(refused).toContain(message);
  expect(refused).not.toMatch(/MII|k_test/);
});
