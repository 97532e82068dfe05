/** Every call that the worker makes over HTTP. It follows no redirect, and reads only the start of a long answer. */
import { createHmac } from 'node:crypto';
import { type Dispatcher, request } from 'undici';
import { DAY, SECOND } from '../time/units.ts';

export type Post = { url: string; headers: Record<string, string>; body: string; signal: AbortSignal };
export type Answer = { status: number; body: string; retryAfter?: number };

const MAX_ANSWER_BYTES = 64 * 1024;

export async function post(agent: Dispatcher, { url, headers, body, signal }: Post): Promise<Answer> {
  const response = await request(url, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json' },
    body,
    signal,
    dispatcher: agent,
  });
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response.body as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size >= MAX_ANSWER_BYTES) break;
  }
  return {
    status: response.statusCode,
    body: Buffer.concat(chunks).toString('utf8', 0, MAX_ANSWER_BYTES),
    retryAfter: parseRetryAfter(response.headers['retry-after']?.toString()),
  };
}

/** The headers of Standard Webhooks. Without a secret there is no signature. */
export function webhookHeaders(id: string, body: string, secret?: string): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / SECOND));
  const headers = { 'webhook-id': id, 'webhook-timestamp': timestamp };
  if (!secret) return headers;
  const key = Buffer.from(secret.replace(/^whsec_/, ''), 'base64');
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return { ...headers, 'webhook-signature': `v1,${signature}` };
}

/** Seconds, or a date. */
function parseRetryAfter(header = ''): number | undefined {
  const ms = /^\d+$/.test(header) ? Number(header) * SECOND : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, DAY) : undefined;
}

/** `undefined` if it is not JSON. PHP often sends a byte order mark first. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ''));
  } catch {
    return undefined;
  }
}
