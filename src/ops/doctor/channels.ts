/** A wrong app, account or number reads like a trade that nobody opened. Only orders that were paid can show it. */

import { openTrades } from '../../cancel/payment.ts';
import type { TradeAnswer } from '../../channels/trades.ts';
import { type BuiltInChannel, MAKERS } from '../../config/config.ts';
import type { Order } from '../../db/shop/orders.ts';
import { HttpClient } from '../../lib/http.ts';
import { counted } from '../../lib/wording.ts';
import { type Context, failed, ok, type Result, warning } from '../checks/check.ts';

const ORDERS_ASKED = 20;

/** Without `ask`, it only loads the SDKs. */
export async function checkChannels(context: Context, latest: Order[], ask: boolean): Promise<Result[]> {
  const { config, journal } = context;
  const http = new HttpClient();
  const trades = await openTrades(journal.db, { ...context, http });
  if (!trades) return ask ? [warning('No channel is built in, so none was asked.', 'See docs/payments.md.')] : [];
  if (!ask) return [ok('The keys can be read. To try them, run: order-timeout doctor --ask-channels')];

  const results: Result[] = [];
  try {
    for (const [index, channel] of config.payment.channels.entries()) {
      if (channel.kind !== 'builtIn') continue;
      const paid = latest.filter((order) => order.paid && order.channel === index).slice(0, ORDERS_ASKED);
      const asking = paid.map(({ id }) =>
        trades.query(channel, id, ({ send, timeout }) => send(AbortSignal.timeout(timeout))),
      );
      results.push(...judge(channel, await Promise.all(asking)));
    }
    return results;
  } finally {
    await http.close();
  }
}

/** `orders` holds the answers about each paid order. */
function judge({ path, accounts }: BuiltInChannel, orders: TradeAnswer<string>[][]): Result[] {
  if (orders.length === 0) {
    const fix = 'Set orders.paid if it is missing, pay for one order, and run this again.';
    return [warning(`${path} has no recent paid order to ask about.`, fix)];
  }
  const knows = ({ state }: TradeAnswer<string>): boolean => state !== 'not_found' && state !== 'failed';
  const all = counted(orders.length, 'recent paid order');
  return accounts.map(({ maker }) => {
    const name = `${MAKERS[maker]} (${path})`;
    const own = orders.map((answers) => answers.filter((answer) => answer.maker === maker));
    const known = own.filter((answers) => answers.some(knows)).length;
    const [failure] = own.flat().flatMap((answer) => ('failure' in answer ? answer.failure : []));
    if (known > 0) return ok(`${name} knows ${known} of ${all}.`);
    if (!failure && orders.every((answers) => answers.some(knows)))
      return warning(`${name} is untried, since the ${all} went elsewhere.`, 'Pay for one there, and run this again.');
    return failed(
      `${name} knows none of ${all}.${failure ? ` ${failure.message}` : ''}`,
      "Check the account and its keys, and that `trades` or orders.number gives the trade's number as the shop sends it.",
    );
  });
}
