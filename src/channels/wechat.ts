/** WeChat Pay's API v3, for a merchant's ordinary trades. WeChat has no SDK for Node. */
import { createPrivateKey, randomBytes, sign } from 'node:crypto';
import type { WechatAccount } from '../config/config.ts';
import { DEFAULT_CALL_TIMEOUT as timeout } from '../config/values.ts';
import { propertyOf } from '../lib/errors.ts';
import { classifyStatus, Failure } from '../lib/failure.ts';
import { type Answer, type HttpClient, parseJson } from '../lib/http.ts';
import { MINUTE, SECOND } from '../lib/time/units.ts';
import {
  type Caller,
  forPerson,
  lines,
  type Maker,
  nothingToRefund,
  type Reading,
  type Refund,
  readingOf,
  requireSigned,
  requireTrade,
} from './maker.ts';

const PER_SECOND = 100;
/** WeChat allows 150 refunds a second, but only 6 that fail. */
const REFUNDS_PER_SECOND = 5;
const NO_TRADE = 'ORDER_NOT_EXIST';
const REFUNDS = '/v3/refund/domestic/refunds';
/** `USERPAYING` and `PAYERROR` belong to payments at a till, which WeChat refuses to close. */
const STATES = { NOTPAY: 'open', CLOSED: 'closed', REVOKED: 'closed', SUCCESS: 'paid', REFUND: 'paid' } as const;

export function openWechat(account: WechatAccount, http: HttpClient): Maker {
  const { merchantId, serial, publicKeyId, url } = account;
  const privateKey = createPrivateKey(account.privateKey);

  /** A GET, or with `payload` a POST. */
  async function request(call: Caller, path: string, payload?: object): Promise<Answer> {
    const [method, body] = payload ? ['POST', JSON.stringify(payload)] : ['GET', ''];
    await http.pace(`wechat ${merchantId}`, PER_SECOND);
    const [time, nonce] = [Math.floor(Date.now() / SECOND), randomBytes(16).toString('hex')];
    const signature = sign('sha256', lines(method, path, time, nonce, body), privateKey).toString('base64');
    const headers = {
      authorization: `WECHATPAY2-SHA256-RSA2048 mchid="${merchantId}",nonce_str="${nonce}",timestamp="${time}",serial_no="${serial}",signature="${signature}"`,
      'wechatpay-serial': publicKeyId,
      accept: 'application/json',
      'content-type': 'application/json',
    };
    return call({
      describe: () => `${method} ${url}${path}\n\n${body}`,
      timeout,
      send: (signal) => http.send(method, { url: url + path, headers, body }, signal),
    });
  }

  /** The verified reply, or `undefined` for the refusal whose code is `absent`. */
  async function ask(call: Caller, path: string, { payload, absent }: { payload?: object; absent?: string }) {
    const answer = await request(call, path, payload);
    const reply = parseJson(answer.body);
    const refused = answer.status >= 300;
    if (refused && !(absent && propertyOf(reply, 'code') === absent)) throw refusalIn(answer);
    verifyReply(account, answer);
    return refused ? undefined : reply;
  }

  const pathOf = (trade: string): string => `/v3/pay/transactions/out-trade-no/${encodeURIComponent(trade)}`;

  async function query(call: Caller, trade: string): Promise<Reading & { amount?: unknown }> {
    const reply = await ask(call, `${pathOf(trade)}?mchid=${merchantId}`, { absent: NO_TRADE });
    if (reply) {
      requireTrade(reply, trade);
      return { ...readingOf(STATES, propertyOf(reply, 'trade_state')), amount: propertyOf(reply, 'amount') };
    }
    // On the ordinary path, a combined order reads like no trade at all.
    const combined = await request(call, `/v3/combine-transactions/out-trade-no/${encodeURIComponent(trade)}`);
    if (classifyStatus(combined.status) === 'transient') throw refusalIn(combined);
    verifyReply(account, combined);
    // The status is not signed, so the body tells. Any refusal will do, since few merchants may use this path.
    if (!propertyOf(parseJson(combined.body), 'code')) throw forPerson('combined order');
    return { state: 'not_found', said: NO_TRADE };
  }

  return {
    query,
    close: (call, trade) => ask(call, `${pathOf(trade)}/close`, { payload: { mchid: merchantId } }),
    async refund(call, trade, number, mayStart) {
      const { state, said, amount } = await query(call, trade);
      if (state !== 'paid') return nothingToRefund({ state, said });
      if (said === 'REFUND' || !mayStart) {
        const earlier = await ask(call, `${REFUNDS}/${number}`, { absent: 'RESOURCE_NOT_EXISTS' });
        if (earlier) return refundIn(earlier);
        // With `REFUND`, somebody else has refunded it, perhaps only in part.
        throw forPerson('refund needs a person', said);
      }
      const total = propertyOf(amount, 'total');
      const payload = { out_trade_no: trade, out_refund_no: number, amount: { refund: total, total, currency: 'CNY' } };
      await http.pace(`wechat refunds ${merchantId}`, REFUNDS_PER_SECOND);
      return refundIn(await ask(call, REFUNDS, { payload }));
    },
  };
}

function verifyReply({ publicKey }: WechatAccount, { headers, body }: Answer): void {
  const { 'wechatpay-timestamp': time, 'wechatpay-nonce': nonce, 'wechatpay-serial': key = 'none' } = headers;
  const said = `Wechatpay-Serial ${String(key)}`;
  requireSigned(lines(time, nonce, body), headers['wechatpay-signature'], publicKey, said);
  if (!(Math.abs(Date.now() - Number(time) * SECOND) < 5 * MINUTE))
    throw new Failure('unknown', { code: 'reply is too old' });
}

function refusalIn({ status, body, retryAfter }: Answer): Failure {
  const code = propertyOf(parseJson(body), 'code');
  const reason = typeof code === 'string' ? code : `HTTP ${status}`;
  // A balance that is too low fills up with the next sales.
  const failureClass = code === 'NOT_ENOUGH' ? 'transient' : classifyStatus(status);
  return new Failure(failureClass, `HTTP ${status} ${body}`, { reason, retryAfter });
}

function refundIn(reply: unknown): Refund {
  const status = String(propertyOf(reply, 'status'));
  const said = `refund ${status}`;
  if (status === 'SUCCESS') return { state: 'refunded', said };
  if (status === 'PROCESSING') return { state: 'pending', said };
  // A closed refund could be sent again only under a second number.
  throw forPerson('refund needs a person', said);
}
