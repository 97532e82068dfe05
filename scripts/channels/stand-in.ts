/**
 * A payment channel on loopback, for the tests, the demo and the chaos run. It keeps its trades' states, and refuses a
 * request that is not signed. It shares no code with src/channels, so that one mistake cannot be in both.
 */
import { generateKeyPairSync, type KeyObject, sign, verify } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export type Request = { method: string; path: string; headers: IncomingHttpHeaders; body: string };
export type Reply = { status: number; headers: Record<string, string>; body: string };

export type Trade = {
  state: 'open' | 'paying' | 'paid' | 'closed';
  /** In fen or cents. */
  amount: number;
  /** The maker's own word for its state, where a test needs a rarer one. */
  word?: string;
  /** Every refund that was granted, by its number. */
  refunds: Map<string, { amount: number; status: 'done' | 'pending' | 'failed' }>;
};

export abstract class StandIn {
  url = '';
  readonly trades = new Map<string, Trade>();
  readonly requests: Request[] = [];
  /** What becomes of a new refund. */
  refundStatus: 'done' | 'pending' | 'failed' = 'done';
  /** Stands between the worker and the channel. With `undefined`, the connection is dropped. */
  network: (request: Request, serve: () => Reply) => Reply | undefined | Promise<Reply | undefined> = (_, serve) =>
    serve();

  private readonly server = createServer((incoming, response) => {
    text(incoming).then(
      async (body) => {
        const request = { method: incoming.method ?? '', path: incoming.url ?? '', headers: incoming.headers, body };
        this.requests.push(request);
        const reply = await this.network(request, () => this.serve(request));
        if (reply) response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
        return reply ? response.end(reply.body) : response.destroy();
      },
      () => response.destroy(),
    );
  });

  /** Its keys in order-timeout.yaml. */
  abstract get account(): Record<string, string>;
  /** As the maker would send it. */
  abstract reply(status: number, body?: object): Reply;
  protected abstract serve(request: Request): Reply;

  async start(): Promise<this> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  open(number: string, given: Partial<Trade> = {}): Trade {
    const trade: Trade = { state: 'open', amount: 1990, refunds: new Map(), ...given };
    this.trades.set(number, trade);
    return trade;
  }

  /** Whether the buyer's money was taken. */
  pay(number: string): boolean {
    const trade = this.trades.get(number);
    if (trade?.state !== 'open' && trade?.state !== 'paying') return false;
    trade.state = 'paid';
    return true;
  }
}

export function refunded({ refunds }: Trade): number {
  return [...refunds.values()].reduce((sum, { amount, status }) => sum + (status === 'failed' ? 0 : amount), 0);
}

export class KeyPair {
  private made?: { privateKey: KeyObject; publicKey: KeyObject };

  /** Made at first use, which takes a moment. */
  get keys(): { privateKey: KeyObject; publicKey: KeyObject } {
    return (this.made ??= generateKeyPairSync('rsa', { modulusLength: 2048 }));
  }

  get privatePem(): string {
    return String(this.keys.privateKey.export({ type: 'pkcs8', format: 'pem' }));
  }

  get publicPem(): string {
    return String(this.keys.publicKey.export({ type: 'spki', format: 'pem' }));
  }

  sign(content: string): string {
    return sign('sha256', Buffer.from(content), this.keys.privateKey).toString('base64');
  }

  signed(content: string, signature = ''): boolean {
    return verify('sha256', Buffer.from(content), this.keys.publicKey, Buffer.from(signature, 'base64'));
  }
}

export const SHOP_KEY = new KeyPair();
export const MAKER_KEY = new KeyPair();
