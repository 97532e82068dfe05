/** Stripe's PaymentIntents and Checkout Sessions, through its own SDK. Stripe signs no reply, so TLS vouches for them. */
import type Stripe from 'stripe';
import type { StripeAccount } from '../config/config.ts';
import { DEFAULT_CALL_TIMEOUT as timeout } from '../config/values.ts';
import { messageOf, propertyOf } from '../lib/errors.ts';
import { classifyStatus, Failure } from '../lib/failure.ts';
import type { HttpClient } from '../lib/http.ts';
import {
  type Caller,
  forPerson,
  type Maker,
  missingSdk,
  nothingToRefund,
  type Reading,
  type Refund,
  readingOf,
} from './maker.ts';

/** Stripe's limit for a sandbox, and a quarter of that for a live account, which the shop's checkout needs too. */
const PER_SECOND = 25;
const INTENT_STATES = {
  requires_payment_method: 'open',
  requires_confirmation: 'open',
  requires_action: 'open',
  canceled: 'closed',
  succeeded: 'paid',
  requires_capture: 'paid',
} as const;
/** A session stays complete and unpaid when its delayed payment fails, so only its intent tells. */
const DELAYED_STATES = { ...INTENT_STATES, requires_payment_method: 'closed' } as const;
const RETRYABLE = ['balance_insufficient', 'lock_timeout', 'idempotency_key_in_use'];

type Trade = Reading & { intent?: Stripe.PaymentIntent };

export async function openStripe({ secretKey, url }: StripeAccount, http: HttpClient): Promise<Maker> {
  const { default: Sdk } = await import('stripe').catch(missingSdk('stripe', 23));
  const sdk = new Sdk(secretKey, {
    httpClient: httpClientOf(http, url),
    maxNetworkRetries: 0,
    telemetry: false,
    timeout,
  });

  async function ask<Reply>(call: Caller, what: string, request: () => Promise<Reply>): Promise<Reply> {
    await http.pace(`stripe ${secretKey}`, PER_SECOND);
    const send = (): Promise<Reply> => request().catch((error: unknown) => Promise.reject(failureOf(error)));
    return call({ describe: () => `${what} at ${url}`, timeout, send });
  }

  async function query(call: Caller, id: string): Promise<Trade> {
    try {
      if (id.startsWith('cs_')) {
        const expand = ['payment_intent'];
        return tradeOf(await ask(call, `retrieve ${id}`, () => sdk.checkout.sessions.retrieve(id, { expand })));
      }
      const intent = await ask(call, `retrieve ${id}`, () => sdk.paymentIntents.retrieve(id));
      return { ...readingOf(INTENT_STATES, intent.status), intent };
    } catch (error) {
      if (propertyOf(error, 'reason') === 'resource_missing') return { state: 'not_found', said: 'resource_missing' };
      throw error;
    }
  }

  function cancel(call: Caller, id: string): Promise<unknown> {
    return ask(call, `cancel ${id}`, () => sdk.paymentIntents.cancel(id, { cancellation_reason: 'abandoned' }));
  }

  async function refundPayment(call: Caller, id: string, number: string, mayStart: boolean): Promise<Refund> {
    const { data } = await ask(call, `list refunds of ${id}`, () => sdk.refunds.list({ payment_intent: id }));
    const earlier = data.find(({ metadata }) => metadata?.order_timeout === number);
    if (earlier) return refundOf(earlier);
    if (!mayStart) throw forPerson('refund needs a person', 'succeeded');

    const params = { payment_intent: id, metadata: { order_timeout: number } };
    const create = (): Promise<Stripe.Refund> =>
      sdk.refunds.create(params, { idempotencyKey: number }).catch((error: unknown) => {
        // Stripe repeats a key's first error for a day. No key is needed then, since a payment has only one "all of it".
        if (propertyOf(propertyOf(error, 'headers'), 'idempotent-replayed') !== 'true') throw error;
        return sdk.refunds.create(params);
      });
    return ask(call, `refund ${id}`, create).then(refundOf, (error: unknown) => {
      if (propertyOf(error, 'reason') !== 'charge_already_refunded') throw error;
      return { state: 'refunded', said: 'charge_already_refunded' };
    });
  }

  return {
    query,
    close: (call, id) =>
      id.startsWith('cs_') ? ask(call, `expire ${id}`, () => sdk.checkout.sessions.expire(id)) : cancel(call, id),
    async refund(call, id, number, mayStart) {
      const { state, said, intent } = await query(call, id);
      if (intent?.status === 'succeeded') return refundPayment(call, intent.id, number, mayStart);
      // A subscription's session is paid through an invoice.
      if (said === 'paid') throw forPerson('refund needs a person', said);

      // Money that was only held goes back when its intent is cancelled, perhaps by an attempt whose answer was lost.
      const released: Refund = { state: 'refunded', said: 'hold released' };
      if (intent?.status === 'requires_capture') {
        if (!mayStart) throw forPerson('refund needs a person', said);
        return cancel(call, intent.id).then(() => released);
      }
      const charge = intent?.status === 'canceled' && intent.latest_charge;
      const held =
        typeof charge === 'string' && (await ask(call, `retrieve ${charge}`, () => sdk.charges.retrieve(charge))).paid;
      return held ? released : nothingToRefund({ state, said });
    },
  };
}

function tradeOf({ status, payment_status: payment, payment_intent: expanded }: Stripe.Checkout.Session): Trade {
  const intent = typeof expanded === 'object' && expanded ? expanded : undefined;
  if (status !== 'complete') return { ...readingOf({ open: 'open', expired: 'closed' }, status), intent };
  if (payment === 'paid' || payment === 'no_payment_required') return { state: 'paid', said: payment, intent };
  const { state, said } = readingOf(DELAYED_STATES, intent?.status);
  return { state: state === 'open' ? 'processing' : state, said: `complete, ${said}`, intent };
}

function refundOf({ status }: Stripe.Refund): Refund {
  const said = `refund ${status}`;
  if (status === 'succeeded') return { state: 'refunded', said };
  if (status === 'pending' || status === 'requires_action') return { state: 'pending', said };
  throw forPerson('refund needs a person', said);
}

function failureOf(error: unknown): Failure {
  const [code, status] = [propertyOf(error, 'code'), Number(propertyOf(error, 'statusCode'))];
  if (!status)
    return new Failure('transient', { code: 'no reply', quote: messageOf(propertyOf(error, 'detail') ?? error) });
  const reason = typeof code === 'string' ? code : `HTTP ${status}`;
  const failureClass = RETRYABLE.includes(reason) ? 'transient' : classifyStatus(status);
  return new Failure(failureClass, `${reason} ${messageOf(error)}`, { reason });
}

/** Sends the SDK's requests as the worker sends its own, and so through the same proxy. */
function httpClientOf(http: HttpClient, origin: string): Stripe.StripeConfig['httpClient'] {
  return {
    getClientName: () => 'order-timeout',
    async makeRequest(_host, _port, path, method, given, body) {
      const headers = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, String(value)]));
      const answer = await http.send(method, { url: origin + path, headers, body }, AbortSignal.timeout(timeout));
      return {
        getStatusCode: () => answer.status,
        getHeaders: () => answer.headers as Record<string, string>,
        getRawResponse: () => answer,
        toStream: () => null,
        toJSON: async (): Promise<unknown> => JSON.parse(answer.body),
      };
    },
  };
}
