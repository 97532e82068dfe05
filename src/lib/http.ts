/** Every call that the worker makes over HTTP. It follows no redirect, and reads only the start of a long answer. */
import { Webhook } from 'standardwebhooks';
import type { Agent } from 'undici';
import { DAY, SECOND } from './time/units.ts';

export type Post = { url: string; headers: Record<string, string>; body: string };
export type Answer = { status: number; body: string; retryAfter?: number };

const MAX_ANSWER_BYTES = 64 * 1024;

export class HttpClient {
  /** Loaded at the first call, since many shops make none. Each call has a time-out of its own. */
  private agent?: Promise<Agent>;

  async post({ url, headers, body }: Post, signal: AbortSignal): Promise<Answer> {
    this.agent ??= import('undici').then(({ Agent }) => new Agent({ headersTimeout: 0, bodyTimeout: 0 }));
    const { origin, pathname, search } = new URL(url);
    const request = { origin, path: pathname + search, headers: { ...headers, 'content-type': 'application/json' } };
    const response = await (await this.agent).request({ ...request, method: 'POST', body, signal });
    let bytes = Buffer.alloc(0);
    for await (const chunk of response.body) {
      bytes = Buffer.concat([bytes, chunk]);
      if (bytes.length >= MAX_ANSWER_BYTES) break;
    }
    return {
      status: response.statusCode,
      // This also drops the byte order mark that PHP often sends first.
      body: new TextDecoder().decode(bytes.subarray(0, MAX_ANSWER_BYTES)),
      retryAfter: parseRetryAfter(response.headers['retry-after']),
    };
  }

  async close(): Promise<void> {
    await (await this.agent)?.destroy();
  }
}

/** The headers of Standard Webhooks. Without a secret there is no signature. */
export function webhookHeaders(id: string, body: string, secret?: string): Record<string, string> {
  const now = new Date();
  const headers = { 'webhook-id': id, 'webhook-timestamp': String(Math.floor(now.getTime() / SECOND)) };
  return secret ? { ...headers, 'webhook-signature': new Webhook(secret).sign(id, now, body) } : headers;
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
