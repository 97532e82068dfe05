/** Every call that the worker makes over HTTP. It follows no redirect, and reads only the start of a long answer. */
import { Webhook } from 'standardwebhooks';
import type { Dispatcher } from 'undici';
import { DAY, SECOND } from './time/units.ts';
import { sleep } from './time/wait.ts';
import { VERSION } from './version.ts';

export type Post = { url: string; headers: Record<string, string>; body: string };
export type Answer = { status: number; headers: Dispatcher.ResponseData['headers']; body: string; retryAfter?: number };

/** A call to the outside, ready to go. */
export type Outgoing<Result> = {
  /** For the failure record. Only built when the call fails. */
  describe: () => string;
  timeout: number;
  send: (signal: AbortSignal) => Promise<Result>;
};

const MAX_ANSWER_BYTES = 64 * 1024;
/** It also drops the byte order mark that PHP often sends first. */
const UTF8 = new TextDecoder();

export class HttpClient {
  /** Loaded at the first call, since many shops make none. */
  private agent?: Promise<Dispatcher>;
  /** By key, when its next request may go. */
  private readonly nextAt = new Map<string, number>();

  dispatcher(): Promise<Dispatcher> {
    // Many proxies open tunnels only to port 443.
    return (this.agent ??= import('undici').then(
      ({ EnvHttpProxyAgent }) => new EnvHttpProxyAgent({ ...proxies(), proxyTunnel: false }),
    ));
  }

  /** Waits for a turn, so that the requests of this process with one key keep to a service's rate limit. */
  async pace(key: string, perSecond: number): Promise<void> {
    const now = performance.now();
    const at = Math.max(now, this.nextAt.get(key) ?? 0);
    this.nextAt.set(key, at + SECOND / perSecond);
    if (at > now) await sleep(at - now);
  }

  post({ url, headers, body }: Post, signal: AbortSignal): Promise<Answer> {
    return this.send('POST', { url, headers: { ...headers, 'content-type': 'application/json' }, body }, signal);
  }

  async send(method: string, { url, headers: given, body }: Post, signal: AbortSignal): Promise<Answer> {
    const { origin, pathname, search } = new URL(url);
    const named = Object.keys(given).some((name) => name.toLowerCase() === 'user-agent');
    const headers = { ...given, ...(!named && { 'user-agent': `order-timeout/${VERSION}` }) };
    // Each call has a time-out of its own.
    const request = { origin, path: pathname + search, headers, body, signal, headersTimeout: 0, bodyTimeout: 0 };
    const response = await (await this.dispatcher()).request({ ...request, method });
    let bytes = Buffer.alloc(0);
    for await (const chunk of response.body) {
      bytes = Buffer.concat([bytes, chunk]);
      if (bytes.length >= MAX_ANSWER_BYTES) break;
    }
    return {
      status: response.statusCode,
      headers: response.headers,
      body: UTF8.decode(bytes.subarray(0, MAX_ANSWER_BYTES)),
      retryAfter: parseRetryAfter(response.headers['retry-after']),
    };
  }

  async close(): Promise<void> {
    await (await this.agent)?.destroy();
  }
}

/** The usual variables. As with curl, a proxy's URL may lack its scheme. Calls to this machine never use a proxy. */
export function proxies(): Record<'httpProxy' | 'httpsProxy' | 'noProxy', string> {
  const variable = (name: string): string => (process.env[name] || process.env[name.toUpperCase()] || '').trim();
  const url = (name: string): string => variable(name).replace(/^(?!$|\w+:\/\/)/, 'http://');
  const spared = variable('no_proxy');
  const noProxy = spared === '*' ? spared : `${spared},localhost,127.0.0.1,[::1]`;
  return { httpProxy: url('http_proxy'), httpsProxy: url('https_proxy'), noProxy };
}

/** The headers of Standard Webhooks, with a signature for each secret. Spaces separate the secrets. */
export function webhookHeaders(id: string, body: string, secrets?: string): Record<string, string> {
  const now = new Date();
  const headers = { 'webhook-id': id, 'webhook-timestamp': String(Math.floor(now.getTime() / SECOND)) };
  if (!secrets) return headers;
  const signatures = secrets.split(' ').map((secret) => new Webhook(secret).sign(id, now, body));
  return { ...headers, 'webhook-signature': signatures.join(' ') };
}

/** Seconds, or a date. */
function parseRetryAfter(header?: string | string[]): number | undefined {
  if (typeof header !== 'string') return undefined;
  const ms = /^\d+$/.test(header) ? Number(header) * SECOND : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, DAY) : undefined;
}

/** `undefined` if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
