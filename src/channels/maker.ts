/** What the clients of Alipay, WeChat Pay and Stripe have in common. */

import { verify } from 'node:crypto';
import { ConfigError } from '../config/error.ts';
import type { PaymentState } from '../config/functions.ts';
import { propertyOf } from '../lib/errors.ts';
import { Failure } from '../lib/failure.ts';
import type { Outgoing } from '../lib/http.ts';
import type { CHANNELS } from '../lib/words/en/channels.ts';

/** Makes one request on behalf of an attempt, which keeps the time and the record. */
export type Caller = <Answer>(request: Outgoing<Answer>) => Promise<Answer>;

/** `said` is the maker's own word, such as `TRADE_CLOSED`. */
export type Reading = { state: PaymentState | 'open'; said: string };
/** A `pending` refund has been accepted, and has not arrived. */
export type Refund = { state: 'refunded' | 'pending' | 'unpaid' | 'not_found'; said: string };

/** Each method throws a `Failure` unless it has an answer that can be trusted. */
export type Maker = {
  query(call: Caller, trade: string): Promise<Reading>;
  close(call: Caller, trade: string): Promise<unknown>;
  /** Says how the refund with this number stands. If the trade is paid and has none, it starts one if it may. */
  refund(call: Caller, trade: string, number: string, mayStart: boolean): Promise<Refund>;
};

/** A state that the table does not know may be a payment. */
export function readingOf(states: Record<string, Reading['state']>, value: unknown): Reading {
  const said = String(value);
  return { state: (Object.hasOwn(states, said) && states[said]) || 'processing', said };
}

export function lines(...parts: unknown[]): Buffer {
  return Buffer.from(parts.map((part) => `${String(part)}\n`).join(''));
}

export function requireSigned(content: Buffer, signature: unknown, publicKey: string, said?: string): void {
  if (typeof signature !== 'string' || !verify('sha256', content, publicKey, Buffer.from(signature, 'base64')))
    throw new Failure('unknown', { code: 'reply is not signed', quote: said });
}

/** A signature covers only the reply, so a true reply could have been meant for another request. */
export function requireTrade(reply: unknown, trade: string): void {
  if (propertyOf(reply, 'out_trade_no') !== trade) throw new Failure('unknown', { code: 'reply about another trade' });
}

export function forPerson(code: keyof typeof CHANNELS, said?: string): Failure {
  return new Failure('permanent', { code, quote: said });
}

/** Why a trade that is not paid gets no refund. One that may yet be paid is tried again. */
export function nothingToRefund({ state, said }: Reading): Refund {
  if (state === 'processing') throw new Failure('transient', { code: 'payment in progress', quote: said });
  return { state: state === 'not_found' ? state : 'unpaid', said };
}

export function missingSdk(name: string, major: number): (error: unknown) => never {
  return (error) => {
    if (propertyOf(error, 'code') !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new ConfigError(`needs the package ${name}. Install it beside order-timeout: npm install ${name}@${major}`);
  };
}
