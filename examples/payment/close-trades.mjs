// The logic of a `payment.close` endpoint or `run` module, apart from the channel's SDK.

/**
 * Answers for all of an order's trades: a buyer who tried twice has two, and either may still be paid.
 *
 * `channel.query(trade)` resolves to 'open', 'closed', 'paid', 'processing' or 'not_found'.
 * `channel.close(trade)` closes an open one.
 */
export async function closeTrades(channel, trades) {
  const states = await Promise.all(trades.map((trade) => closeTrade(channel, trade)));
  const state = ['paid', 'processing', 'closed'].find((worst) => states.includes(worst));
  return { state: state ?? 'not_found' };
}

async function closeTrade(channel, trade) {
  try {
    let state = await channel.query(trade);
    if (state === 'open') {
      // Only a second look can tell what a close did. Some SDKs resolve although the channel refused, as for a paid trade.
      await channel.close(trade).catch(() => {});
      state = await channel.query(trade);
    }
    return ['closed', 'paid', 'not_found'].includes(state) ? state : 'processing';
  } catch {
    // Not knowing must never read as closed.
    return 'processing';
  }
}
