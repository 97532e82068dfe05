import type { Endpoint } from '../config/config.ts';
import { classifyStatus, Failure } from '../lib/failure.ts';
import { type Answer, type HttpClient, webhookHeaders } from '../lib/http.ts';
import type { Outgoing } from './attempt.ts';
import type { Event } from './call.ts';

/** A Standard Webhook. Anything but 2xx is a failure. */
export function httpCall(http: HttpClient, endpoint: Endpoint, event: Event): Outgoing<Answer> {
  const { type, timestamp, orderId, deadline, fields, items, before, idempotencyKey, traceId } = event;
  const body = JSON.stringify({ type, timestamp, data: { orderId, deadline, fields, items, before } });
  return {
    describe() {
      // The query and the configured headers may hold secrets.
      const { origin, pathname } = new URL(endpoint.url);
      return `POST ${origin}${pathname}\nwebhook-id: ${idempotencyKey}\n\n${body}`;
    },
    timeout: endpoint.timeout,
    async send(signal) {
      const traceparent = `00-${traceId}-${idempotencyKey.slice(-16)}-00`;
      const headers = { ...endpoint.headers, ...webhookHeaders(idempotencyKey, body, endpoint.secret), traceparent };
      return requireSuccess(await http.post({ url: endpoint.url, headers, body }, signal));
    },
  };
}

function requireSuccess(answer: Answer): Answer {
  const { status, body, retryAfter } = answer;
  if (status >= 200 && status < 300) return answer;
  throw new Failure(classifyStatus(status), `HTTP ${status} ${body}`.trim(), { reason: `HTTP ${status}`, retryAfter });
}
