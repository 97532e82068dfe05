/** Everything that the workers call: the follow-up services, the payment channel and the shop's endpoint. They keep their own records. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Random } from './random.ts';
import type { Shop } from './shop.ts';

export const SERVICES = ['warehouse', 'mailer', 'channel'] as const;
export type Ailment = 'fails' | 'hangs';
/** A call that was not `accepted` was refused, or never answered. */
export type Call = { service: string; orderId: number; key: string; accepted: boolean; at: number };
type Trade = 'open' | 'processing' | 'paid' | 'closed';

/** The warehouse refuses every so-manyth order for good. */
const REFUSED_EVERY = 25;

export class Services {
  readonly calls: Call[] = [];
  readonly trades = new Map<number, Trade>();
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
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { data } = (await json(request)) as { data: { orderId: string } };
    const service = String(request.url).slice(1);
    const orderId = Number(data.orderId);
    const ailment = this.ailments.get(service);
    const call = { service, orderId, key: String(request.headers['webhook-id']), accepted: false, at: Date.now() };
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
    if (this.trades.get(orderId) === 'open') this.trades.set(orderId, 'closed');
    return this.trades.get(orderId) ?? 'not_found';
  }
}
