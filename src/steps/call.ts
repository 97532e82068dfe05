/** One call to the shop's own code, in the same shape whether it goes to a URL or a function. */

import { hash } from 'node:crypto';
import type { Callee, Endpoint } from '../config/config.ts';
import type { Call, EventType } from '../config/functions.ts';
import { type Entry, traceId } from '../db/journal/entries.ts';
import { classifyStatus, Failure } from '../lib/failure.ts';
import { type HttpClient, type Outgoing, webhookHeaders } from '../lib/http.ts';

export type CallEvent = Omit<Call, 'signal'> & { traceId: string };

/** `name` is the mapping's. */
export function eventOf(
  type: EventType,
  name: string,
  step: string,
  entry: Entry,
  { fields, items = [] }: Pick<Call, 'fields'> & Partial<Pick<Call, 'items'>>,
): CallEvent {
  const trace = traceId(name, entry);
  return {
    type,
    timestamp: new Date(entry.cancelledAt ?? entry.createdAt).toISOString(),
    orderId: entry.orderId,
    fields,
    items,
    // Hashed, since a `webhook-id` must hold no dot.
    idempotencyKey: `msg_${trace}${hash('sha256', step).slice(0, 12)}`,
    traceId: trace,
  };
}

/** `summary` is for the order's story. `value` is the answer's body, or what the function has returned. */
type CallResult = { summary: string; value: unknown };

export function callTo(http: HttpClient, callee: Callee, event: CallEvent): Outgoing<CallResult> {
  if (callee.kind === 'http') return webhook(http, callee.endpoint, event);
  const { traceId: _, ...call } = event;
  return {
    describe: () => `run ${JSON.stringify(call)}`,
    // A function that ignores its signal is left to run on past this.
    timeout: callee.timeout,
    // It gets a copy, so that it cannot spoil the record of its failure.
    send: async (signal) => ({ summary: 'returned', value: await callee.run({ ...structuredClone(call), signal }) }),
  };
}

/** A Standard Webhook. Anything but 2xx is a failure. */
function webhook(http: HttpClient, endpoint: Endpoint, event: CallEvent): Outgoing<CallResult> {
  const { type, timestamp, orderId, deadline, fields, items, before, idempotencyKey } = event;
  const body = JSON.stringify({ type, timestamp, data: { orderId, deadline, fields, items, before } });
  return {
    describe() {
      // The query and the configured headers may hold secrets.
      const { origin, pathname } = new URL(endpoint.url);
      return `POST ${origin}${pathname}\nwebhook-id: ${idempotencyKey}\n\n${body}`;
    },
    timeout: endpoint.timeout,
    async send(signal) {
      const traceparent = `00-${event.traceId}-${idempotencyKey.slice(-16)}-00`;
      const headers = { ...endpoint.headers, ...webhookHeaders(idempotencyKey, body, endpoint.secret), traceparent };
      const { status, body: value, retryAfter } = await http.post({ url: endpoint.url, headers, body }, signal);
      const summary = `HTTP ${status}`;
      if (status >= 200 && status < 300) return { summary, value };
      throw new Failure(classifyStatus(status), `${summary} ${value}`.trim(), { reason: summary, retryAfter });
    },
  };
}
