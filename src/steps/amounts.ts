/** Amounts are summed exactly: 0.1 kg and 0.2 kg must give back 0.3. */
import { Failure } from '../lib/failure.ts';

/** An integer column's amount, as most are, stays a number. Any other is scaled by the most places that a DECIMAL can have. */
export type Amount = number | bigint;

const PLACES = 30;
const ONE = 10n ** BigInt(PLACES);

export function parseAmount(value: unknown): Amount {
  if (typeof value === 'number' && Number.isSafeInteger(value)) return value;
  const [, whole, fraction = ''] = /^(-?\d{1,35})(?:\.(\d{1,30}))?$/.exec(String(value).trim()) ?? [];
  if (whole === undefined) {
    throw new Failure('permanent', { code: 'bad amount', amount: String(value) });
  }
  return BigInt(whole + fraction.padEnd(PLACES, '0'));
}

export function formatAmount(amount: Amount): string {
  if (typeof amount === 'number') return String(amount);
  if (isWhole(amount)) return String(amount / ONE);
  const digits = String(amount < 0n ? -amount : amount).padStart(PLACES + 1, '0');
  return `${amount < 0n ? '-' : ''}${digits.slice(0, -PLACES)}.${digits.slice(-PLACES).replace(/0+$/, '')}`;
}

export function isWhole(amount: Amount): boolean {
  return typeof amount === 'number' || amount % ONE === 0n;
}

/** One line for each key. */
export function sumByKey<Item extends { key: string; amount: Amount }>(lines: Item[]): Item[] {
  const sums = new Map<string, Item>();
  for (const line of lines) {
    const earlier = sums.get(line.key);
    sums.set(line.key, earlier ? { ...line, amount: add(earlier.amount, line.amount) } : line);
  }
  return sums.size === lines.length ? lines : [...sums.values()];
}

function add(a: Amount, b: Amount): Amount {
  if (typeof a === 'number' && typeof b === 'number' && Number.isSafeInteger(a + b)) return a + b;
  const scaled = (amount: Amount): bigint => (typeof amount === 'number' ? BigInt(amount) * ONE : amount);
  return scaled(a) + scaled(b);
}
