import { type Reply, type Request, refunded, StandIn, type Trade } from './stand-in.ts';

const SECRET_KEY = 'sk_test_standIn0123456789';
const INTENT_WORDS = { open: 'requires_payment_method', paying: 'processing', paid: 'succeeded', closed: 'canceled' };
const SESSION_WORDS = { open: 'open', paying: 'complete', paid: 'complete', closed: 'expired' };
const REFUND_WORDS = { done: 'succeeded', pending: 'pending', failed: 'failed' };

/** A trade is numbered `pi_…` or `cs_…`. The intent of `cs_1` is `pi_cs_1`, and a trade's `word` is its intent's status. */
export class Stripe extends StandIn {
  /** As at Stripe, a key's first answer is repeated, even an error. */
  readonly answersByKey = new Map<string, Reply>();
  private readonly released = new Set<Trade>();

  get account(): Record<string, string> {
    return { secretKey: SECRET_KEY, url: this.url };
  }

  reply(status: number, content: object = {}): Reply {
    return { status, headers: {}, body: JSON.stringify(content) };
  }

  protected serve(request: Request): Reply {
    const { authorization, 'idempotency-key': key } = request.headers;
    if (authorization !== `Bearer ${SECRET_KEY}`)
      return this.reply(401, { error: { type: 'invalid_request_error', message: `Invalid key: ${authorization}` } });
    if (typeof key !== 'string') return this.route(request);
    const earlier = this.answersByKey.get(key);
    if (earlier) return { ...earlier, headers: { 'idempotent-replayed': 'true' } };
    const reply = this.route(request);
    this.answersByKey.set(key, reply);
    return reply;
  }

  private route({ method, path, body }: Request): Reply {
    const { pathname, search } = new URL(path, this.url);
    const given = new URLSearchParams(body || search);
    const id = /(pi|cs|ch)_\w+/.exec(pathname)?.[0] ?? given.get('payment_intent') ?? '';
    const trade = this.trades.get(id.replace(/^ch_/, '').replace(/^pi_cs_/, 'cs_'));
    if (!trade) return this.refuse(404, 'resource_missing');
    switch (`${method} ${pathname.replace(id, 'id')}`) {
      case 'GET /v1/payment_intents/id':
        return this.reply(200, this.intent(id, trade));
      case 'GET /v1/charges/id':
        return this.reply(200, { id, paid: this.released.has(trade) });
      case 'GET /v1/checkout/sessions/id': {
        const payment_intent = [...given.values()].includes('payment_intent')
          ? this.intent(`pi_${id}`, trade)
          : `pi_${id}`;
        const payment_status = trade.state === 'paid' && !trade.word ? 'paid' : 'unpaid';
        return this.reply(200, { id, status: SESSION_WORDS[trade.state], payment_status, payment_intent });
      }
      case 'POST /v1/payment_intents/id/cancel':
      case 'POST /v1/checkout/sessions/id/expire':
        if (trade.word === 'requires_capture') this.released.add(trade);
        else if (trade.state !== 'open' || id.startsWith('pi_cs_'))
          return this.refuse(400, 'payment_intent_unexpected_state');
        Object.assign(trade, { state: 'closed', word: undefined });
        return this.reply(200, { id });
      case 'GET /v1/refunds':
        return this.reply(200, { object: 'list', data: [...trade.refunds.keys()].map((one) => refundOf(trade, one)) });
      case 'POST /v1/refunds':
        return this.refund(trade, given.get('metadata[order_timeout]') ?? `re_${trade.refunds.size}`);
      default:
        return this.refuse(404, 'url_invalid');
    }
  }

  private intent(id: string, trade: Trade): object {
    return { id, status: trade.word ?? INTENT_WORDS[trade.state], amount: trade.amount, latest_charge: `ch_${id}` };
  }

  private refund(trade: Trade, number: string): Reply {
    if (trade.state !== 'paid' || trade.word) return this.refuse(400, 'charge_not_refundable');
    if (refunded(trade) === trade.amount) return this.refuse(400, 'charge_already_refunded');
    trade.refunds.set(number, { amount: trade.amount - refunded(trade), status: this.refundStatus });
    return this.reply(200, refundOf(trade, number));
  }

  private refuse(status: number, code: string): Reply {
    return this.reply(status, { error: { type: 'invalid_request_error', code, message: 'The request was refused.' } });
  }
}

function refundOf({ refunds }: Trade, number: string): object {
  return { status: REFUND_WORDS[refunds.get(number)?.status ?? 'failed'], metadata: { order_timeout: number } };
}
