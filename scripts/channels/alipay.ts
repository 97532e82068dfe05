import { randomUUID } from 'node:crypto';
import { MAKER_KEY, type Reply, type Request, refunded, SHOP_KEY, StandIn, type Trade } from './stand-in.ts';

const APP_ID = '2021000000000001';
const WORDS = { open: 'WAIT_BUYER_PAY', paying: 'WAIT_BUYER_PAY', paid: 'TRADE_SUCCESS', closed: 'TRADE_CLOSED' };

type Body = { out_trade_no: string; out_request_no: string; refund_amount: string };

export class Alipay extends StandIn {
  get account(): Record<string, string> {
    return { appId: APP_ID, privateKey: SHOP_KEY.privatePem, publicKey: MAKER_KEY.publicPem, url: this.url };
  }

  reply(status: number, content: object = {}): Reply {
    const [time, nonce, body] = [String(Date.now()), randomUUID(), JSON.stringify(content)];
    const signature = MAKER_KEY.sign(`${time}\n${nonce}\n${body}\n`);
    return {
      status,
      body,
      headers: { 'alipay-timestamp': time, 'alipay-nonce': nonce, 'alipay-signature': signature },
    };
  }

  protected serve({ method, path, headers, body }: Request): Reply {
    const [, auth = '', signature] = /^ALIPAY-SHA256withRSA (.+),sign=(.+)$/.exec(headers.authorization ?? '') ?? [];
    if (!SHOP_KEY.signed(`${auth}\n${method}\n${path}\n${body}\n`, signature))
      return { status: 401, headers: {}, body: '{"code":"invalid-signature","message":"验签出错"}' };

    const given = JSON.parse(body) as Body;
    const { out_trade_no, out_request_no } = given;
    const trade = auth.startsWith(`app_id=${APP_ID},`) ? this.trades.get(out_trade_no) : undefined;
    if (!trade) return this.refuse('ACQ.TRADE_NOT_EXIST');
    switch (`${method} ${path}`) {
      case 'POST /v3/alipay/trade/query': {
        const trade_status = trade.word ?? (refunded(trade) === trade.amount ? WORDS.closed : WORDS[trade.state]);
        return this.reply(200, { out_trade_no, trade_status, total_amount: (trade.amount / 100).toFixed(2) });
      }
      case 'POST /v3/alipay/trade/close':
        if (trade.state !== 'open') return this.refuse('ACQ.TRADE_STATUS_ERROR');
        trade.state = 'closed';
        return this.reply(200, { out_trade_no });
      case 'POST /v3/alipay/trade/refund':
        return this.refund(trade, given);
      case 'POST /v3/alipay/trade/fastpay/refund/query': {
        const done = trade.refunds.get(out_request_no)?.status === 'done';
        return this.reply(200, done ? { out_trade_no, out_request_no, refund_status: 'REFUND_SUCCESS' } : {});
      }
      default:
        return this.reply(404, { code: 'not-found', message: path });
    }
  }

  private refund(trade: Trade, { out_trade_no, out_request_no, refund_amount }: Body): Reply {
    const amount = Math.round(Number(refund_amount) * 100);
    if (trade.refunds.has(out_request_no)) return this.reply(200, { out_trade_no, fund_change: 'N' });
    if (trade.state !== 'paid') return this.refuse('ACQ.TRADE_STATUS_ERROR');
    if (!(amount + refunded(trade) <= trade.amount)) return this.refuse('ACQ.REFUND_AMT_NOT_EQUAL_TOTAL');
    if (this.refundStatus === 'failed') return this.refuse('ACQ.TRADE_HAS_FINISHED');
    if (this.refundStatus === 'pending') return this.reply(200, { out_trade_no, fund_change: 'N' });
    trade.refunds.set(out_request_no, { amount, status: 'done' });
    return this.reply(200, { out_trade_no, fund_change: 'Y' });
  }

  private refuse(code: string): Reply {
    return this.reply(400, { code, message: '业务处理失败' });
  }
}
