/** Everything that the workers call: the follow-up services, the payment channel and the shop's endpoint. They keep their own records. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Reply, Request } from '../channels/stand-in.ts';
import { Wechat } from '../channels/wechat.ts';
import type { Random } from './random.ts';
import type { Shop } from './shop.ts';

export const SERVICES = ['warehouse', 'mailer', 'channel'] as const;
export type Ailment = 'fails' | 'hangs';
/** A call that was not `accepted` was refused, or never answered. */
export type Call = { service: string; orderId: number; key: string; accepted: boolean; at: number; deadline?: string };

/** The warehouse refuses every so-manyth order for good. */
const REFUSED_EVERY = 25;

export class Services {
  readonly calls: Call[] = [];
  /** It keeps the trades, numbered by their orders' ids, also where the workers reach them through the hook. */
  readonly wechat = new Wechat();
  /** The refund service fails for these orders, and staff refund them. With the time at which they have. */
  readonly byHand = new Map<number, number>();
  readonly ailments = new Map<string, Ailment>();
  private readonly server = createServer((request, response) => {
    // A worker may be killed in the middle of a request.
    this.answer(request, response).catch(() => response.destroy());
  });

  constructor(
    private readonly random: Random,
    private readonly shop: Shop,
  ) {}

  /** Returns the URL. */
  async listen(): Promise<string> {
    this.wechat.network = (request, serve) => this.carry(request, serve);
    await this.wechat.start();
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.wechat.stop();
    this.server.close().closeAllConnections();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { data } = (await json(request)) as { data: { orderId: string; deadline?: string } };
    const service = String(request.url).slice(1);
    const orderId = Number(data.orderId);
    const ailment = this.ailments.get(service);
    const call = {
      service,
      orderId,
      key: String(request.headers['webhook-id']),
      accepted: false,
      at: Date.now(),
      deadline: data.deadline,
    };
    this.calls.push(call);

    if (ailment === 'fails' || this.random.chance(0.05)) return void response.writeHead(503).end();
    if (service === 'warehouse' && orderId % REFUSED_EVERY === 0) return void response.writeHead(422).end();
    if (service === 'refund' && this.byHand.has(orderId)) return void response.writeHead(503).end();
    if (service === 'shop' && !(await this.shop.cancel(orderId))) return void response.writeHead(409).end();
    // A channel that hangs has still closed the trade. Only its answer is lost.
    const body = service === 'channel' ? { state: this.closeTrade(orderId) } : {};
    if (ailment === 'hangs') return;
    call.accepted = true;
    response.end(JSON.stringify(body));
  }

  private closeTrade(orderId: number): string {
    const trade = this.wechat.trades.get(String(orderId));
    if (trade?.state === 'open') trade.state = 'closed';
    return trade?.state === 'paying' ? 'processing' : (trade?.state ?? 'not_found');
  }

  /** The way to the built-in channel. Besides the hook's ailments, it loses answers to what the channel has done. */
  private async carry({ path, body }: Request, serve: () => Reply): Promise<Reply | undefined> {
    const { out_trade_no: trade, out_refund_no: key = '' } = JSON.parse(body || '{}') as Record<string, string>;
    const call = { service: 'refund', orderId: Number(trade), key, accepted: false, at: Date.now() };
    const refunds = path.endsWith('/refunds');
    if (refunds) this.calls.push(call);

    const ailment = this.ailments.get('channel');
    if (ailment === 'fails' || this.random.chance(0.03) || this.byHand.has(call.orderId))
      return this.wechat.reply(503, { code: 'SYSTEM_ERROR' });
    const reply = serve();
    call.accepted = reply.status === 200;
    if (ailment === 'hangs') await new Promise(() => {});
    return this.random.chance(refunds ? 0.3 : 0.02) ? undefined : reply;
  }
}
