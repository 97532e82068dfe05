import { DAY, HOUR, MINUTE, SECOND } from '../../../lib/time/units.ts';

type UnitNames = [day: string, hour: string, minute: string, second: string, millisecond: string];

const UNITS = [DAY, HOUR, MINUTE, SECOND, 1];

export const number = (value: number): string => value.toLocaleString('en-US');

/** In one unit and to two digits or so, which is read faster than an exact figure. */
export function roughDuration(ms: number, names: UnitNames): string {
  if (ms <= 0) return `0 ${names[3]}`;
  const index = UNITS.findIndex((unit) => ms >= unit);
  const amount = ms / (UNITS[index] ?? 1);
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${names.at(index)}`;
}
