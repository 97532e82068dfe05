/** What a shop's own `run` functions are given and what they answer. */

export type EventType = 'order.cancelled' | 'order.expired' | 'order.expiring' | 'order.paid_late' | 'payment.close';

export type Call = {
  type: EventType;
  /** When it happened, in ISO 8601. The same on every attempt. */
  timestamp: string;
  orderId: string;
  /** In a reminder: the order's deadline, in ISO 8601. */
  deadline?: string;
  /** The columns that `orders.fields` names. */
  fields: Record<string, unknown>;
  /** This order's rows of the step's `items` query. */
  items: Record<string, unknown>[];
  /** After a cancellation: `fields` and `items` as they were just before it. */
  before?: Pick<Call, 'fields' | 'items'>;
  /** The same on every attempt of this step for this cancellation. */
  idempotencyKey: string;
  /** Aborts at the time-out and when the worker stops. */
  signal: AbortSignal;
};

/** To class a failure, throw an error with `permanent: true` or `transient: true`. */
export type StepFunction = (call: Call) => unknown;

export const PAYMENT_STATES = ['closed', 'not_found', 'paid', 'processing'] as const;
export type PaymentState = (typeof PAYMENT_STATES)[number];
export type PaymentAnswer = PaymentState | { state: PaymentState };
export type PaymentFunction = (call: Call) => PaymentAnswer | Promise<PaymentAnswer>;
