/** Why a built-in payment channel gave no usable answer. What it said about each trade follows as a quotation. */
export const CHANNELS = {
  'no reply': 'The channel gave no reply that could be read.',
  'reply is not signed':
    "The reply lacks the channel's valid signature, so it was not believed. Check that the public key is the channel's current one.",
  'reply is too old': "The reply's time is over 5 minutes off, so it was not believed. Check the worker's clock.",
  'reply about another trade': 'The reply is about another trade, so it was not believed.',
  'unknown trade':
    'The shop has recorded a trade that the channel does not know, and it may be open or paid. Check the account, its mode and `trades`.',
  'trade of another channel': "Stripe's ids start with pi_ or cs_, and only Stripe takes those. Check `trades`.",
  'combined order': 'Combined orders of WeChat Pay are not built in. Close them with an http or run channel.',
  'no paid trade':
    'No paid trade was found at a built-in channel. The order was paid some other way, or has been refunded by hand.',
  'refund needs a person':
    'The worker cannot finish this refund. See at the channel what the buyer has got back, and settle the rest there.',
};
