/**
 * The rules that span several keys. They read the input as it was given, whatever its shape,
 * so that one start reports them together with the bad values.
 */
import { isIPv4 } from 'node:net';
import { MAKERS } from './config.ts';
import type { Path, Problem } from './problems.ts';

export type Section = Record<string, unknown>;
type Item = { path: Path; keys: Section };

const SQL_KINDS = ['restore', 'sql'];
const STEP_KINDS = [...SQL_KINDS, 'http', 'redis', 'run'];
const ROBOT_KINDS = ['dingtalk', 'wecom', 'feishu', 'slack', 'http'];

export function isSection(value: unknown): value is Section {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function* conflictsIn(input: unknown): Generator<Problem> {
  if (!isSection(input)) return;
  if (isSection(input.orders)) yield* inOrders({ path: ['orders'], keys: input.orders });
  const channels = itemsOf(isSection(input.payment) && input.payment.channels, ['payment', 'channels']);
  yield* inSteps(input, channels);
  yield* unreachable(channels);
  for (const channel of channels) yield* inChannel(channel, isSection(input.orders) ? input.orders : {});
  for (const alert of itemsOf(input.alerts, ['alerts'])) yield* oneOf(alert, ROBOT_KINDS);

  const { host, password } = isSection(input.console) ? input.console : ({} as Section);
  if (typeof host === 'string' && !isLoopback(host) && !isStrong(password)) {
    const message = `is ${password ? 'easy to guess' : 'missing'}, and other machines can reach console.host. Set a password of 12 or more varied characters, or listen on 127.0.0.1.`;
    yield { path: ['console', 'password'], message };
  }
}

function isStrong(password: unknown): boolean {
  return typeof password === 'string' && password.length >= 12 && new Set(password).size >= 6;
}

function* inOrders(orders: Item): Generator<Problem> {
  yield* oneOf(orders, ['cancel', 'cancelVia']);
  const { cancelVia } = orders.keys;
  if (isSection(cancelVia)) yield* oneOf({ path: ['orders', 'cancelVia'], keys: cancelVia }, ['url', 'run']);
  yield* onlyWith(orders, 'cancelVia', 'cancelled', 'Add it: a WHERE clause that matches cancelled orders.');
  yield* onlyWith(orders, 'cancelled', 'cancelVia', 'Remove it.');
  yield* oneOf(orders, ['deadline', 'timeoutFrom']);
  yield* onlyWith(orders, 'timeoutFrom', 'timeout', 'Add the time to pay, such as timeout: 15m.');
  yield* onlyWith(orders, 'timeout', 'timeoutFrom', 'To add time to a deadline, use grace.');
  yield* unreachable(itemsOf(orders.keys.timeout, ['orders', 'timeout']));
}

function* inChannel(channel: Item, orders: Section): Generator<Problem> {
  const { path, keys } = channel;
  const makers = makersOf(channel);
  yield* oneOf(channel, ['http', 'run', ...(makers[0] ? [makers[0]] : Object.keys(MAKERS))]);
  yield* onlyWith(channel, 'timeout', 'run', 'For http, move it under http.');
  if (keys.trades !== undefined && makers.length === 0)
    yield { path: [...path, 'trades'], message: 'goes with alipay, wechat or stripe. Remove it.' };
  // Stripe makes its own ids. orders.number can hold one only if no other channel uses that number too.
  if (keys.stripe !== undefined && keys.trades === undefined && (makers.length > 1 || orders.number === undefined))
    yield {
      path: [...path, 'stripe'],
      message: "needs trades beside it: a SELECT of order_id, and Stripe's id AS trade.",
    };
}

function makersOf({ keys }: Item): string[] {
  return Object.keys(MAKERS).filter((maker) => keys[maker] !== undefined);
}

function* inSteps(input: Section, channels: Item[]): Generator<Problem> {
  const orders = isSection(input.orders) ? input.orders : {};
  const lateSteps = itemsOf(input.onLatePayment, ['onLatePayment']);
  if (lateSteps.length > 0 && orders.paid === undefined) {
    yield { path: ['onLatePayment'], message: 'needs orders.paid. Add it: a WHERE clause that matches paid orders.' };
  }

  const reminders = itemsOf(input.reminders, ['reminders']);
  const names = new Set<string>();
  let afterFollowUp = false;
  for (const step of [...itemsOf(input.steps, ['steps']), ...lateSteps, ...reminders]) {
    const { path, keys } = step;
    const refunds = keys.refund !== undefined;
    yield* oneOf(step, reminders.includes(step) ? ['http', 'run'] : [...STEP_KINDS, ...(refunds ? ['refund'] : [])]);
    if (refunds && !(lateSteps.includes(step) && channels.some((channel) => makersOf(channel).length > 0))) {
      const message = 'belongs in onLatePayment, and needs alipay, wechat or stripe in payment.channels.';
      yield { path: [...path, 'refund'], message };
    }
    yield* onlyWith(step, 'timeout', 'run', 'For http, move it under http.');
    yield* onlyWith(step, 'items', 'run', 'For http, move it under http.');

    if (typeof keys.name === 'string') {
      const name = keys.name.trim().toLowerCase();
      if (names.has(name)) yield { path: [...path, 'name'], message: 'another step has this name. Choose another.' };
      names.add(name);
    }

    if (reminders.includes(step)) continue;
    if (!SQL_KINDS.some((kind) => keys[kind] !== undefined)) {
      afterFollowUp ||= STEP_KINDS.some((kind) => keys[kind] !== undefined);
    } else if (lateSteps.includes(step)) {
      yield { path, message: 'a late payment has no transaction for an SQL step. Use http, redis, run or refund.' };
    } else if (orders.cancelVia !== undefined) {
      yield { path, message: "with cancelVia there is no transaction for an SQL step. Do it in the shop's endpoint." };
    } else if (afterFollowUp) {
      yield { path, message: 'SQL steps run first, in the transaction. Move it above the http, redis and run steps.' };
    }
  }
}

function itemsOf(list: unknown, path: Path): Item[] {
  if (!Array.isArray(list)) return [];
  return list.flatMap((keys: unknown, index) => (isSection(keys) ? [{ path: [...path, index], keys }] : []));
}

function* oneOf({ path, keys }: Item, choices: string[]): Generator<Problem> {
  const [first, second] = choices.filter((choice) => keys[choice] !== undefined);
  if (!first) yield { path, message: `needs one of these keys: ${choices.join(', ')}.` };
  if (second) yield { path: [...path, second], message: `cannot stand beside ${first}. Keep one of them here.` };
}

function* onlyWith({ path, keys }: Item, key: string, other: string, fix: string): Generator<Problem> {
  if (keys[key] !== undefined && keys[other] === undefined) {
    yield { path: [...path, key], message: `goes with ${other}, which is not set. ${fix}` };
  }
}

function* unreachable(rules: Item[]): Generator<Problem> {
  const catchAll = rules.findIndex(({ keys }) => keys.when === undefined);
  const next = catchAll >= 0 && rules[catchAll + 1];
  if (next) yield { path: next.path, message: 'is never reached, since the one before it has no when. Move it up.' };
}

export function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || (isIPv4(host) && host.startsWith('127.'));
}
