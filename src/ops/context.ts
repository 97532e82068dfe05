/** What the operations work on. The commands open it for one call, and a worker lends the page its own. */

import type { Shop } from '../cancel/shop.ts';
import type { Config } from '../config/config.ts';
import type { Journal } from '../db/journal/journal.ts';
import type { Orders } from '../db/shop/orders.ts';
import type { RedisClient } from '../lib/redis/connect.ts';
import type { Words } from '../lib/words/english.ts';
import { say, type Text } from '../lib/words/text.ts';

/** `words` are the reader's, if not English. */
export type JournalContext = { config: Config; journal: Journal; words?: Words };
export type OrdersContext = JournalContext & { orders: Orders };
export type ShopContext = JournalContext & Shop & { redis: RedisClient };

/** The operator asked for something that does not exist. The command exits 2, and the page answers 400. */
export class UsageError extends Error {
  override name = 'UsageError';

  constructor(readonly text: Text) {
    super(say(text));
  }
}

export function iso(time: number): string;
export function iso(time: number | null | undefined): string | null;
export function iso(time: number | null | undefined): string | null {
  return time === null || time === undefined ? null : new Date(time).toISOString();
}
