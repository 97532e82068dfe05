import { randomUUID } from 'node:crypto';
import { MAKER_KEY, type Reply, type Request, refunded, SHOP_KEY, StandIn } from './stand-in.ts';

const [MERCHANT, SERIAL, KEY_ID] = ['1900000001', '5157F09E', 'PUB_KEY_ID_01'];
const WORDS = { open: 'NOTPAY', paying: 'USERPAYING', paid: 'SUCCESS', closed: 'CLOSED' };
const REFUND_WORDS = { done: 'SUCCESS', pending: 'PROCESSING', failed: 'ABNORMAL' };

type RefundBody = { out_trade_no: string; out_refund_no: string; amount: { refund: number; total: number } };

export class Wechat extends StandIn {
  /** The numbers of combined orders. */
  readonly combined = new Set<string>();

  get account(): Record<string, string> {
    const keys = { privateKey: SHOP_KEY.privatePem, publicKeyId: KEY_ID, publicKey: MAKER_KEY.publicPem };
    return { merchantId: MERCHANT, serial: SERIAL, ...keys, url: this.url };
  }

  reply(status: number, content?: object, at = Date.now()): Reply {
    const [time, nonce, body] = [String(Math.floor(at / 1000)), randomUUID(), content ? JSON.stringify(content) : ''];
    const headers = {
      'Wechatpay-Timestamp': time,
      'Wechatpay-Nonce': nonce,
      'Wechatpay-Serial': KEY_ID,
      'Wechatpay-Signature': MAKER_KEY.sign(`${time}\n${nonce}\n${body}\n`),
    };
    return { status, headers, body };
  }

  protected serve({ method, path, headers, body }: Request): Reply {
    const [, pairs = ''] = /^WECHATPAY2-SHA256-RSA2048 (.+)$/.exec(headers.authorization ?? '') ?? [];
    const auth = Object.fromEntries([...pairs.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, value]) => [name, value]));
    const content = `${method}\n${path}\n${auth.timestamp}\n${auth.nonce_str}\n${body}\n`;
    if (auth.serial_no !== SERIAL || !SHOP_KEY.signed(content, auth.signature))
      return { status: 401, headers: {}, body: '{"code":"SIGN_ERROR","message":"签名错误"}' };

    const { pathname, searchParams } = new URL(path, this.url);
    const [, route, last = '', close = ''] = /^(.+?)\/([^/]+)(\/close)?$/.exec(pathname) ?? [];
    const number = decodeURIComponent(last);
    const mchid: unknown = close ? JSON.parse(body).mchid : searchParams.get('mchid');
    const trade = mchid === MERCHANT ? this.trades.get(number) : undefined;
    switch (`${method} ${route}${close}`) {
      case 'GET /v3/pay/transactions/out-trade-no': {
        if (!trade) break;
        const trade_state = trade.word ?? (trade.refunds.size > 0 ? 'REFUND' : WORDS[trade.state]);
        return this.reply(200, { mchid, out_trade_no: number, trade_state, amount: { total: trade.amount } });
      }
      case 'POST /v3/pay/transactions/out-trade-no/close':
        if (!trade) break;
        if (trade.state === 'paid' || trade.state === 'paying') return this.refuse(400, 'ORDER_PAID');
        trade.state = 'closed';
        return this.reply(204);
      case 'GET /v3/combine-transactions/out-trade-no':
        if (!this.combined.has(number)) break;
        return this.reply(200, { combine_out_trade_no: number, sub_orders: [] });
      case 'POST /v3/refund/domestic':
        return this.refund(JSON.parse(body) as RefundBody);
      case 'GET /v3/refund/domestic/refunds':
        return this.refundNumbered(number);
      default:
        return this.refuse(404, 'NOT_FOUND');
    }
    return this.refuse(404, 'ORDER_NOT_EXIST');
  }

  private refund({ out_trade_no, out_refund_no, amount }: RefundBody): Reply {
    const trade = this.trades.get(out_trade_no);
    if (!/^[\w|*@-]{1,64}$/.test(out_refund_no)) return this.refuse(400, 'PARAM_ERROR');
    if (trade?.state !== 'paid' || amount.total !== trade.amount) return this.refuse(400, 'INVALID_REQUEST');
    if (!trade.refunds.has(out_refund_no)) {
      if (!(amount.refund + refunded(trade) <= trade.amount)) return this.refuse(400, 'INVALID_REQUEST');
      trade.refunds.set(out_refund_no, { amount: amount.refund, status: this.refundStatus });
    }
    return this.refundNumbered(out_refund_no);
  }

  private refundNumbered(out_refund_no: string): Reply {
    const [refund] = [...this.trades.values()].flatMap(({ refunds }) => refunds.get(out_refund_no) ?? []);
    if (!refund) return this.refuse(404, 'RESOURCE_NOT_EXISTS');
    return this.reply(200, { out_refund_no, status: REFUND_WORDS[refund.status] });
  }

  private refuse(status: number, code: string): Reply {
    return this.reply(status, { code, message: '请求失败' });
  }
}
