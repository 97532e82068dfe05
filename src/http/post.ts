/** Every call that the worker makes over HTTP. It follows no redirect, and reads only the start of a long answer. */
import { createHmac } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { Dispatcher } from 'undici';
import { DAY, SECOND } from '../time/units.ts';

export type Post = { url: string; headers: Record<string, string>; body: string };
export type Answer = { status: number; body: string; retryAfter?: number };
/** A call under way. It has no AbortSignal, which is dear to make for every call. */
export type Running<Result> = { answer: Promise<Result>; abort?: (reason: Error) => void };

const JSON_TYPE = { 'content-type': 'application/json' };
const MAX_ANSWER_BYTES = 64 * 1024;

export function post(agent: Dispatcher, { url, headers, body }: Post): Required<Running<Answer>> {
  const { origin, pathname, search } = new URL(url);
  const request = {
    origin,
    path: pathname + search,
    method: 'POST',
    headers: Object.assign({}, headers, JSON_TYPE),
    body,
  };
  let reader: AnswerReader;
  const answer = new Promise<Answer>((resolve, reject) => {
    reader = new AnswerReader(resolve, reject);
    agent.dispatch(request, reader);
  });
  return { answer, abort: (reason) => reader.abort(reason) };
}

class AnswerReader implements Dispatcher.DispatchHandler {
  private request?: Dispatcher.DispatchController;
  private abortedBy?: Error;
  private status = 0;
  private retryAfter?: number;
  private readonly chunks: Buffer[] = [];
  private size = 0;

  constructor(
    private readonly resolve: (answer: Answer) => void,
    private readonly reject: (error: Error) => void,
  ) {}

  abort(reason: Error): void {
    this.abortedBy = reason;
    this.reject(reason);
    this.request?.abort(reason);
  }

  onRequestStart(request: Dispatcher.DispatchController): void {
    this.request = request;
    // It was given up while it waited for its connection.
    if (this.abortedBy) request.abort(this.abortedBy);
  }

  onResponseStart(_: unknown, status: number, headers: IncomingHttpHeaders): void {
    this.status = status;
    this.retryAfter = parseRetryAfter(headers['retry-after']);
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    this.chunks.push(chunk);
    this.size += chunk.length;
    if (this.size < MAX_ANSWER_BYTES) return;
    this.onResponseEnd();
    this.abort(new Error('The answer is too long.'));
  }

  onResponseEnd(): void {
    const body = Buffer.concat(this.chunks).toString('utf8', 0, MAX_ANSWER_BYTES);
    this.resolve({ status: this.status, body, retryAfter: this.retryAfter });
  }

  onResponseError(_: unknown, error: Error): void {
    this.reject(error);
  }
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
function parseRetryAfter(header?: string | string[]): number | undefined {
  if (typeof header !== 'string') return undefined;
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
