/** Alipay's API v3, through its own SDK. */
import { Socket } from 'node:net';
import type { ProxyAgent } from 'alipay-sdk';
import type { Dispatcher } from 'undici';
import type { AlipayAccount } from '../config/config.ts';
import { ConfigError } from '../config/error.ts';
import { DEFAULT_CALL_TIMEOUT as timeout } from '../config/values.ts';
import { messageOf, propertyOf } from '../lib/errors.ts';
import { classifyStatus, Failure } from '../lib/failure.ts';
import type { HttpClient } from '../lib/http.ts';
import { SECOND } from '../lib/time/units.ts';
import {
  type Caller,
  forPerson,
  lines,
  type Maker,
  missingSdk,
  nothingToRefund,
  type Reading,
  readingOf,
  requireSigned,
  requireTrade,
} from './maker.ts';

type AlipayJson = Record<string, unknown>;
type RawReply = { status: number; headers: Record<string, unknown>; chunks: Buffer[] };

const PER_SECOND = 100;
const BETWEEN_REFUNDS = 3 * SECOND;
const NO_TRADE = 'ACQ.TRADE_NOT_EXIST';
const STATES = {
  WAIT_BUYER_PAY: 'open',
  TRADE_CLOSED: 'closed',
  TRADE_SUCCESS: 'paid',
  TRADE_FINISHED: 'paid',
} as const;
/** The last two may mean that an earlier refund went through, which the next attempt finds out. */
const RETRYABLE =
  /^ACQ\.(SYSTEM_ERROR|SELLER_BALANCE_NOT_ENOUGH|REFUND_CHARGE_ERROR|TRADE_(SETTLE_ERROR|HAS_CLOSE|STATUS_ERROR))$/;

const destroySocket: unknown = Reflect.get(Socket.prototype, 'destroy');

export async function openAlipay(account: AlipayAccount, http: HttpClient): Promise<Maker> {
  const { appId, privateKey, publicKey, certificates, url } = account;
  const { AlipaySdk } = await import('alipay-sdk').catch(missingSdk('alipay-sdk', 4));
  // The SDK's HTTP library replaces this for the whole process, with one that throws when one error ends two sockets.
  Reflect.set(Socket.prototype, 'destroy', destroySocket);
  if (!AlipaySdk) throw new ConfigError('needs a newer alipay-sdk. Install it: npm install alipay-sdk@4');
  const sdk = new AlipaySdk({
    appId,
    privateKey,
    keyType: 'PKCS8',
    alipayPublicKey: publicKey,
    appCertContent: certificates?.appCert,
    alipayPublicCertContent: certificates?.alipayCert,
    alipayRootCertContent: certificates?.rootCert,
    endpoint: url,
    timeout,
  });

  /** `undefined` if Alipay has no such trade. */
  async function post(call: Caller, action: string, body: AlipayJson): Promise<AlipayJson | undefined> {
    const path = `/v3/alipay/trade/${action}`;
    async function send(): Promise<AlipayJson | undefined> {
      const raw: RawReply = { status: 0, headers: {}, chunks: [] };
      // Any dispatcher will do, whatever the SDK's type says.
      const agent: unknown = (await http.dispatcher()).compose(copyingTo(raw));
      try {
        return (await sdk.curl<AlipayJson>('POST', path, { body, agent: agent as ProxyAgent })).data;
      } catch (error) {
        if (propertyOf(error, 'code') !== NO_TRADE)
          throw failureOf(error, raw.status, action === 'refund' ? BETWEEN_REFUNDS : 0);
        // The SDK verifies no refusal, and this one lets an order be cancelled.
        const { 'alipay-timestamp': time, 'alipay-nonce': nonce, 'alipay-signature': signature } = raw.headers;
        requireSigned(lines(time, nonce, Buffer.concat(raw.chunks)), signature, publicKey, NO_TRADE);
        return undefined;
      }
    }
    await http.pace(`alipay ${appId}`, PER_SECOND);
    return call({ describe: () => `POST ${url}${path}\n\n${JSON.stringify(body)}`, timeout, send });
  }

  async function query(call: Caller, trade: string): Promise<Reading & { amount?: unknown }> {
    const reply = await post(call, 'query', { out_trade_no: trade });
    if (!reply) return { state: 'not_found', said: NO_TRADE };
    requireTrade(reply, trade);
    return { ...readingOf(STATES, reply.trade_status), amount: reply.total_amount };
  }

  return {
    query,
    // Never `cancel`, which sends the money back if the trade has just been paid.
    close: (call, trade) => post(call, 'close', { out_trade_no: trade }),
    async refund(call, trade, number, mayStart) {
      const { state, said, amount } = await query(call, trade);
      if (state !== 'paid' && state !== 'closed') return nothingToRefund({ state, said });

      // A trade that has been refunded in full reads as closed.
      const refund = { out_trade_no: trade, out_request_no: number };
      const earlier = await post(call, 'fastpay/refund/query', refund);
      if (earlier?.refund_status === 'REFUND_SUCCESS') return { state: 'refunded', said: 'REFUND_SUCCESS' };
      if (state === 'closed') return { state: 'unpaid', said };
      if (!mayStart) throw forPerson('refund needs a person', said);

      const reply = await post(call, 'refund', { ...refund, refund_amount: amount });
      if (!reply) return { state: 'not_found', said: NO_TRADE };
      const moved = reply.fund_change === 'Y';
      return { state: moved ? 'refunded' : 'pending', said: `fund_change ${moved ? 'Y' : 'N'}` };
    },
  };
}

function failureOf(error: unknown, status: number, retryAfter: number): Failure {
  const [code, message] = [propertyOf(error, 'code'), messageOf(error)];
  if (!status) return new Failure('transient', { code: 'no reply', quote: message }, { retryAfter });
  if (status < 400) return new Failure('unknown', { code: 'reply is not signed' });
  const reason = typeof code === 'string' ? code : `HTTP ${status}`;
  const failureClass = RETRYABLE.test(reason) ? 'transient' : classifyStatus(status);
  return new Failure(failureClass, `${reason} ${message}`, { reason, retryAfter });
}

/** The SDK does not hand over the bytes of a refusal, which its signature covers. */
function copyingTo(raw: RawReply): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (options, handler) =>
    dispatch(options, {
      onRequestStart: (...event) => handler.onRequestStart?.(...event),
      onResponseStart(controller, status, headers, message) {
        Object.assign(raw, { status, headers, chunks: [] });
        handler.onResponseStart?.(controller, status, headers, message);
      },
      onResponseData(controller, chunk) {
        raw.chunks.push(chunk);
        handler.onResponseData?.(controller, chunk);
      },
      onResponseEnd: (...event) => handler.onResponseEnd?.(...event),
      onResponseError(controller, error) {
        raw.status = 0;
        handler.onResponseError?.(controller, error);
      },
    });
}
