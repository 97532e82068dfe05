/** Amounts are summed exactly: 0.1 kg and 0.2 kg must give back 0.3. */
import { Failure } from '../failure.ts';

/** A decimal, scaled by the most places that a DECIMAL can have. */
export type Amount = bigint;

const PLACES = 30;
const ONE = 10n ** BigInt(PLACES);

export function parseAmount(value: unknown): Amount {
  if (typeof value === 'number' && Number.isSafeInteger(value)) return BigInt(value) * ONE;
  const [, whole, fraction = ''] = /^(-?\d{1,35})(?:\.(\d{1,30}))?$/.exec(String(value).trim()) ?? [];
  if (whole === undefined) {
    throw new Failure('permanent', `The amount ${JSON.stringify(String(value))} is not a number.`, {
      reason: 'bad amount',
    });
  }
  return BigInt(whole + fraction.padEnd(PLACES, '0'));
}

export function formatAmount(amount: Amount): string {
  if (amount % ONE === 0n) return String(amount / ONE);
  const digits = String(amount < 0n ? -amount : amount).padStart(PLACES + 1, '0');
  return `${amount < 0n ? '-' : ''}${digits.slice(0, -PLACES)}.${digits.slice(-PLACES).replace(/0+$/, '')}`;
}

export type Line = { target: string; amount: Amount };

/** Takes each order's lines. */
export function sumByTarget(orders: Iterable<Line[]>): Map<string, Amount> {
  const sums = new Map<string, Amount>();
  for (const lines of orders) {
    for (const { target, amount } of lines) sums.set(target, (sums.get(target) ?? 0n) + amount);
  }
  return sums;
}
