/** The shop's accounts at the built-in payment channels. A key is taken in any form that the maker's tools hand out. */
import { createPrivateKey, createPublicKey, type KeyObject } from 'node:crypto';
import { resolve } from 'node:path';
import { z } from 'zod';
import type { AlipayAccount, StripeAccount, WechatAccount } from './config.ts';
import { ConfigError } from './error.ts';
import { readTextFile } from './text-file.ts';
import { reading, text } from './values.ts';

const word = (pattern: RegExp, error: string) => z.string().trim().regex(pattern, error);

function origin(live: string) {
  return word(/^https?:\/\/[^\s/?#@]+\/?$/i, `must be an address with no path, such as ${live}.`)
    .refine((given) => URL.canParse(given), 'is not a URL.')
    .transform((given) => new URL(given).origin)
    .prefault(live)
    .describe('Another address, for a sandbox or a test.');
}

/** A long value is the key itself, and a short one is its path. No message quotes the value, which may be part of a key. */
async function contentOf(directory: string, given: string): Promise<string> {
  if (given.length > 300 || given.includes('-----')) return given.replaceAll('\\n', '\n');
  const content = await readTextFile(resolve(directory, given));
  if (content === undefined) throw new ConfigError("names no file. A path starts at the configuration's folder.");
  return content;
}

/** Alipay's key tool writes Base64 with no header, in one of two encodings. */
function rsaKey(content: string, labels: string[], create: (pem: string) => KeyObject): KeyObject {
  const [, base64 = content] = /-----BEGIN [A-Z ]+-----([^-]+)-----END/.exec(content) ?? [];
  for (const label of labels) {
    try {
      const key = create(`-----BEGIN ${label}-----\n${base64.replace(/\s/g, '')}\n-----END ${label}-----`);
      if (key.asymmetricKeyType === 'rsa') return key;
    } catch {
      // It may be in the next encoding.
    }
  }
  throw new ConfigError(`holds no RSA ${labels[0]?.toLowerCase()}. Give it as PEM or Base64, with no password.`);
}

function parsePrivateKey(content: string): string {
  const key = rsaKey(content, ['PRIVATE KEY', 'RSA PRIVATE KEY'], createPrivateKey);
  return String(key.export({ type: 'pkcs8', format: 'pem' })).trim();
}

function parsePublicKey(content: string): string {
  const key = rsaKey(content, ['PUBLIC KEY', 'RSA PUBLIC KEY', 'CERTIFICATE'], createPublicKey);
  return String(key.export({ type: 'spki', format: 'pem' })).trim();
}

function parseCertificate(content: string): string {
  if (content.includes('-----BEGIN CERTIFICATE-----')) return content;
  throw new ConfigError('holds no certificate. Give the .crt file as it was downloaded.');
}

function isPair(privateKey: string, publicKey: string): boolean {
  return createPublicKey(privateKey).equals(createPublicKey(publicKey));
}

function refuseOwnKey(privateKey: string, publicKey: string, maker: string): void {
  if (isPair(privateKey, publicKey))
    throw new ConfigError(`has your own public key where ${maker}'s belongs. Download ${maker}'s from its console.`);
}

export function accountKeys(directory: string) {
  const file = (parse: (content: string) => string) =>
    text.transform(reading(async (given: string) => parse(await contentOf(directory, given.trim()))));
  const forProviders = z
    .never({ error: "is for a service provider's account, which is not built in. Close its trades with http or run." })
    .optional()
    .describe("Not supported: a service provider's account.");

  const alipay = z.strictObject({
    appId: word(/^\d+$/, "must be the app's id, which is all digits.").describe('The APPID of the app.'),
    privateKey: file(parsePrivateKey).describe("The app's private key: a file, or the key itself."),
    publicKey: file(parsePublicKey).optional().describe("Alipay's public key, not the app's."),
    appCert: file(parseCertificate).optional().describe('In certificate mode: appCertPublicKey_….crt.'),
    alipayCert: file(parseCertificate).optional().describe('In certificate mode: alipayCertPublicKey_RSA2.crt.'),
    rootCert: file(parseCertificate).optional().describe('In certificate mode: alipayRootCert.crt.'),
    appAuthToken: forProviders,
    url: origin('https://openapi.alipay.com'),
  });
  function toAlipay({ publicKey, appCert, alipayCert, rootCert, ...given }: z.output<typeof alipay>): AlipayAccount {
    const certificates = appCert && alipayCert && rootCert ? { appCert, alipayCert, rootCert } : undefined;
    const key = publicKey ?? (certificates && parsePublicKey(certificates.alipayCert));
    if (!key || (publicKey && (appCert ?? alipayCert ?? rootCert)))
      throw new ConfigError('needs either publicKey, or all of appCert, alipayCert and rootCert.');
    if (appCert && !isPair(given.privateKey, parsePublicKey(appCert)))
      throw new ConfigError('has an appCert that does not belong to its privateKey.');
    refuseOwnKey(given.privateKey, key, 'Alipay');
    return { maker: 'alipay', ...given, publicKey: key, certificates };
  }

  const wechat = z.strictObject({
    merchantId: word(/^\d+$/, 'must be the mchid, which is all digits.').describe("The merchant's mchid."),
    serial: word(/^[\dA-F]+$/i, 'must be a serial number, in hex.').describe("The merchant certificate's serial."),
    privateKey: file(parsePrivateKey).describe("The merchant's apiclient_key.pem: a file, or the key itself."),
    publicKeyId: word(/^\w+$/, 'must be an id such as PUB_KEY_ID_01….').describe("The id of WeChat Pay's public key."),
    publicKey: file(parsePublicKey).describe("WeChat Pay's pub_key.pem, or its platform certificate."),
    subMerchantId: forProviders,
    url: origin('https://api.mch.weixin.qq.com'),
  });
  function toWechat(given: z.output<typeof wechat>): WechatAccount {
    refuseOwnKey(given.privateKey, given.publicKey, 'WeChat Pay');
    return { maker: 'wechat', ...given };
  }

  const stripe = z.strictObject({
    secretKey: word(/^[sr]k_\w+$/, 'must be a secret or restricted key, which starts with sk_ or rk_.').describe(
      'A secret key, or a restricted one.',
    ),
    url: origin('https://api.stripe.com'),
  });

  return {
    alipay: alipay.transform(reading(toAlipay)).optional().describe('Closes trades at Alipay. Needs alipay-sdk.'),
    wechat: wechat.transform(reading(toWechat)).optional().describe('Closes trades at WeChat Pay, through API v3.'),
    stripe: stripe
      .transform((given): StripeAccount => ({ maker: 'stripe', ...given }))
      .optional()
      .describe('Cancels PaymentIntents and expires Checkout Sessions. Needs stripe.'),
  };
}
