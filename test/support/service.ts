import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { TestContext } from 'vitest';

export type Received = {
  url: string;
  headers: IncomingHttpHeaders;
  raw: string;
  body: ReturnType<typeof JSON.parse>;
  orderId: string;
  at: number;
  status?: number;
};
/** A status, a full answer, or `hang` to say nothing ever. */
export type Reply = number | 'hang' | { status?: number; body?: unknown; headers?: Record<string, string> };

/** A loopback HTTP service that keeps what it receives. Assign `reply` to change how it answers. */
export async function startService(t: TestContext, reply: (call: Received) => Reply | Promise<Reply> = () => 200) {
  const service = {
    url: '',
    reply,
    calls: [] as Received[],
    /** Drops the calls that hang, so that a worker's stop need not wait for them. */
    release: () => server.close().closeAllConnections(),
    callsFor: (id: string) => service.calls.filter((call) => call.orderId === id),
    /** The orders that got a 2xx. */
    delivered: () =>
      new Set(service.calls.filter(({ status = 0 }) => status >= 200 && status < 300).map((call) => call.orderId)),
  };
  const server = createServer((request, response) => {
    void (async () => {
      const raw = await text(request).catch(() => undefined);
      if (raw === undefined) return;
      const body = JSON.parse(raw || 'null');
      const call: Received = {
        url: request.url ?? '',
        headers: request.headers,
        raw,
        body,
        orderId: body?.data?.orderId,
        at: Date.now(),
      };
      service.calls.push(call);
      const answer = await service.reply(call);
      if (answer === 'hang') return;
      const {
        status = 200,
        body: content = '',
        headers = {},
      } = typeof answer === 'number' ? { status: answer } : answer;
      call.status = status;
      response.writeHead(status, headers).end(typeof content === 'string' ? content : JSON.stringify(content));
    })();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  service.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  t.onTestFinished(() => {
    service.release();
  });
  return service;
}

/** An `http` robot, and the alerts that it has been sent. */
export async function startAlertSink(t: TestContext) {
  const service = await startService(t);
  const all = () => service.calls.map((call) => call.body.data);
  return {
    config: [{ http: { url: service.url } }],
    all,
    raised: (key: string) => all().filter((alert) => alert.key.startsWith(key) && alert.level !== 'resolved'),
    cleared: (key: string) => all().filter((alert) => alert.key.startsWith(key) && alert.level === 'resolved'),
  };
}
