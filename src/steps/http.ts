import type { Dispatcher } from 'undici';
import type { Endpoint } from '../config/config.ts';
import { classifyStatus, Failure } from '../failure.ts';
import { type Answer, post, webhookHeaders } from '../http/post.ts';
import type { Outgoing } from '../recovery/attempt.ts';
import type { Event } from './call.ts';

/** A Standard Webhook. Anything but 2xx is a failure. */
export function httpCall(agent: Dispatcher, endpoint: Endpoint, event: Event): Outgoing<Answer> {
  const { type, timestamp, orderId, fields, items, idempotencyKey, traceId } = event;
  const body = JSON.stringify({ type, timestamp, data: { orderId, fields, items } });
  return {
    describe() {
      // The query and the configured headers may hold secrets.
      const { origin, pathname } = new URL(endpoint.url);
      return `POST ${origin}${pathname}\nwebhook-id: ${idempotencyKey}\n\n${body}`;
    },
    timeout: endpoint.timeout,
    async send(signal) {
      const headers = {
        ...endpoint.headers,
        ...webhookHeaders(idempotencyKey, body, endpoint.secret),
        traceparent: `00-${traceId}-${idempotencyKey.slice(-16)}-00`,
      };
      const answer = await post(agent, { url: endpoint.url, headers, body, signal });
      if (answer.status >= 200 && answer.status < 300) return answer;
      throw new Failure(classifyStatus(answer.status), `HTTP ${answer.status} ${answer.body}`.trim(), {
        reason: `HTTP ${answer.status}`,
        retryAfter: answer.retryAfter,
      });
    },
  };
}
