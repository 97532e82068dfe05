/**
 * An order's trades at the built-in channels. A trade is closed only when a query says so, whatever the close answered.
 * Only a worker that has such a channel loads this folder.
 */
import { hash } from 'node:crypto';
import type { Knex } from 'knex';
import { type Account, type BuiltInChannel, builtInChannels, type Config, MAKERS } from '../config/config.ts';
import { ConfigError } from '../config/error.ts';
import type { PaymentState } from '../config/functions.ts';
import type { OrderSql } from '../db/shop/order-sql.ts';
import type { Orders } from '../db/shop/orders.ts';
import { classifyThrown, Failure } from '../lib/failure.ts';
import type { HttpClient } from '../lib/http.ts';
import { say } from '../lib/words/text.ts';
import { openAlipay } from './alipay.ts';
import { type Caller, forPerson, type Maker, type Reading, type Refund } from './maker.ts';
import { openStripe } from './stripe.ts';
import { openWechat } from './wechat.ts';

export type Source = { config: Config; http: HttpClient; orders: Orders; queries: Map<string, OrderSql> };
/** What one maker answered about one trade. */
export type TradeAnswer<State> = { maker: Account['maker']; trade: string; said: string } & (
  | { state: State }
  | { state: 'failed'; failure: Failure }
);
type TradeAction<State> = (maker: Maker, trade: string) => Promise<{ state: State; said: string }>;

const STRIPE_ID = /^(pi|cs)_\w+$/;

export class Trades {
  private constructor(
    private readonly db: Knex,
    private readonly source: Source,
    private readonly makers: Map<Account, Maker>,
  ) {}

  /** Loads the SDKs, and calls nothing. */
  static async open(db: Knex, source: Source): Promise<Trades> {
    const makers = new Map<Account, Maker>();
    for (const channel of builtInChannels(source.config)) {
      for (const account of channel.accounts) {
        const maker = await openMaker(account, source.http).catch((error: unknown) => {
          const key = `${source.config.source}: ${channel.path}.${account.maker}`;
          throw error instanceof ConfigError ? new ConfigError(`${key} ${error.message}`) : error;
        });
        makers.set(account, maker);
      }
    }
    return new Trades(db, source, makers);
  }

  /** Changes nothing. */
  query(channel: BuiltInChannel, orderId: string, call: Caller): Promise<TradeAnswer<Reading['state']>[]> {
    return this.forEach(channel, orderId, (maker, trade) => maker.query(call, trade));
  }

  /** One paid trade makes the order paid. Otherwise it throws the first failure, if there was one. */
  async close(channel: BuiltInChannel, orderId: string, call: Caller): Promise<{ state: PaymentState; said: string }> {
    const answers = await this.forEach(channel, orderId, (maker, trade) => closeTrade(maker, call, trade));
    const state = (['paid', 'processing', 'closed'] as const).find((one) => answers.some(is(one))) ?? 'not_found';
    if (state !== 'paid') throwFailure(answers);
    return { state, said: quoteAll(answers) };
  }

  /** Safe to repeat. Throws unless all that was paid has gone back, or is on its way. */
  async refund(
    channel: BuiltInChannel,
    orderId: string,
    call: Caller,
    mayStart: boolean,
  ): Promise<{ pending: boolean; said: string }> {
    const answers = await this.forEach<Refund['state']>(channel, orderId, (maker, trade) =>
      maker.refund(call, trade, refundNumber(trade), mayStart),
    );
    throwFailure(answers);
    const pending = answers.some(is('pending'));
    if (pending || answers.some(is('refunded'))) return { pending, said: quoteAll(answers) };
    throw forPerson('no paid trade', quoteAll(answers));
  }

  /** Reads the trades again at the end, since the buyer may have opened another in the meantime. */
  private async forEach<State>(
    channel: BuiltInChannel,
    id: string,
    action: TradeAction<State>,
  ): Promise<TradeAnswer<State>[]> {
    const answers = new Map<string, TradeAnswer<State>[]>();
    for (;;) {
      const fresh = (await this.tradesOf(channel, id)).filter((trade) => !answers.has(trade));
      for (const trade of new Set(fresh)) answers.set(trade, await this.atEachMaker(channel, trade, action));
      if (fresh.length === 0 || !channel.trades) return [...answers.values()].flat();
    }
  }

  private async tradesOf(channel: BuiltInChannel, id: string): Promise<string[]> {
    const { orders, queries } = this.source;
    const recorded = (await queries.get(channel.path)?.rowsByOrder(this.db, [id]))?.get(id);
    const trades = recorded?.map(({ trade }) => trade) ?? [
      orders.mapping.number ? (await orders.numbers(this.db, [id])).get(id) : id,
    ];
    const known = trades.filter(Boolean).map(String);
    return known.map((trade) => trade.trim()).filter(Boolean);
  }

  private async atEachMaker<State>(
    { accounts, trades }: BuiltInChannel,
    trade: string,
    action: TradeAction<State>,
  ): Promise<TradeAnswer<State>[]> {
    const eligible = accounts.filter(({ maker }) => (maker === 'stripe') === STRIPE_ID.test(trade));
    if (eligible.length === 0)
      return accounts.map(({ maker }) => failed(maker, trade, forPerson('trade of another channel')));
    const answers: TradeAnswer<State>[] = [];
    for (const account of eligible) {
      const { maker } = account;
      answers.push(
        await action(this.makers.get(account)!, trade).then(
          ({ state, said }) => ({ maker, trade, state, said }),
          (error: unknown) => failed(maker, trade, error),
        ),
      );
    }
    // Only at Alipay can a trade that the shop has made be unknown, until the buyer scans its code.
    const mustExist = eligible.every(({ maker }) => maker === 'stripe' || (maker === 'wechat' && trades));
    if (!mustExist || !answers.every(is('not_found'))) return answers;
    return answers.map(({ maker, said }) => failed(maker, trade, forPerson('unknown trade', said)));
  }
}

async function openMaker(account: Account, http: HttpClient): Promise<Maker> {
  switch (account.maker) {
    case 'alipay':
      return openAlipay(account, http);
    case 'wechat':
      return openWechat(account, http);
    case 'stripe':
      return openStripe(account, http);
  }
}

async function closeTrade(maker: Maker, call: Caller, trade: string): Promise<{ state: PaymentState; said: string }> {
  const first = await maker.query(call, trade);
  if (first.state !== 'open') return { state: first.state, said: first.said };
  // A refusal usually means that the buyer has just paid.
  const [closing] = await Promise.allSettled([maker.close(call, trade)]);
  const { state, said } = await maker.query(call, trade);
  if (state === 'open' && closing.status === 'rejected') throw closing.reason;
  return { state: state === 'closed' || state === 'paid' ? state : 'processing', said: `${first.said}, then ${said}` };
}

/** From the trade alone, so that no replay, renamed step or second mapping can give it another. */
function refundNumber(trade: string): string {
  return `ot${hash('sha256', trade).slice(0, 30)}`;
}

function failed(maker: Account['maker'], trade: string, error: unknown): TradeAnswer<never> {
  const failure = classifyThrown(error);
  if (!(failure instanceof Failure)) throw failure;
  const { text } = failure;
  const said = typeof text === 'string' ? text : say(text.quote ?? failure.reason);
  return { maker, trade, state: 'failed', said, failure };
}

function is(state: string): (answer: { state: unknown }) => boolean {
  return (answer) => answer.state === state;
}

/** Prefers a failure that is retried, so that a trade which needs a person does not stop the retries of the others. */
function throwFailure(answers: TradeAnswer<string>[]): void {
  const failures = answers.flatMap((answer) => ('failure' in answer ? answer.failure : []));
  const failure = failures.find((one) => one.class !== 'permanent') ?? failures[0];
  if (!failure) return;
  const [{ text }, quote] = [failure, quoteAll(answers)];
  throw new Failure(failure.class, typeof text === 'string' ? quote : { ...text, quote }, failure);
}

function quoteAll(answers: TradeAnswer<string>[]): string {
  return answers.map(({ maker, trade, said }) => `${MAKERS[maker]} ${trade}: ${said}`).join('; ') || 'no trade';
}
