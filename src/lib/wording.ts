import { DAY, HOUR, MINUTE, SECOND } from './time/units.ts';

/** Not toLocaleString, whose first call loads the locale's data. */
export const number = (value: number): string => String(value).replace(/\B(?=(\d{3})+$)/g, ',');

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** Safe to paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w./][\w.:/-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function describeRow(row: Record<string, unknown>): string {
  return Object.entries(row)
    .map(([name, value]) => `${name} = ${typeof value === 'string' ? value : JSON.stringify(value ?? null)}`)
    .join(', ');
}

/** For people, so at most two units: `350ms`, `1.5s`, `8h`, `2d 3h`. */
export function formatDuration(ms: number): string {
  if (Math.round(ms) < 0) return `-${formatDuration(-ms)}`;
  if (Math.round(ms) < 1000) return `${Math.round(ms)}ms`;
  const tenths = Math.round(ms / 100);
  if (tenths < 600) return `${tenths / 10}s`;
  const seconds = Math.round(ms / SECOND);
  if (seconds < 3600) return twoUnits(seconds, 60, 'm', 's');
  const minutes = Math.round(ms / MINUTE);
  if (minutes < 1440) return twoUnits(minutes, 60, 'h', 'm');
  return twoUnits(Math.round(ms / HOUR), 24, 'd', 'h');
}

function twoUnits(count: number, perLarge: number, large: string, small: string): string {
  const rest = count % perLarge;
  return `${Math.floor(count / perLarge)}${large}${rest ? ` ${rest}${small}` : ''}`;
}

const UNITS = [DAY, HOUR, MINUTE, SECOND, 1];

/** In one unit and to two digits or so, which is read faster than an exact figure. `names` go from day to millisecond. */
export function roughDuration(ms: number, names: [string, string, string, string, string]): string {
  if (ms <= 0) return `0 ${names[3]}`;
  const index = UNITS.findIndex((unit) => ms >= unit);
  const amount = ms / (UNITS[index] ?? 1);
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))} ${names.at(index)}`;
}
