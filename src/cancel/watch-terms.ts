/**
 * The parts of the configuration that decide which payments are late, and what is done about them. A change of them
 * can make old orders look paid late, and nothing may be refunded for that alone. Pure.
 */
import { type Config, digest } from '../config/config.ts';
import type { WatchTerms } from '../db/journal/late-payments.ts';

/** The terms of this file, and whether the `last` watch had others. After an upgrade, it has recorded none. */
export function watchTermsOf(
  { orders: { paid, reopens, time }, onLatePayment }: Config,
  last: WatchTerms | undefined,
  now: number,
): WatchTerms & { changed: boolean } {
  const own = { all: digest([paid, reopens, time, onLatePayment]), time: digest(time) };
  const timeSince = last && last.time !== own.time ? now : (last?.timeSince ?? 0);
  return { ...own, timeSince, changed: last?.all !== own.all };
}
