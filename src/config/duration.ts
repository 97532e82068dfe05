import { DAY, HOUR, MINUTE, SECOND } from '../lib/time/units.ts';
import { ConfigError } from './error.ts';

export const UNITS = { seconds: SECOND, minutes: MINUTE, hours: HOUR, days: DAY };

const SPELLINGS: [RegExp, number][] = [
  [/^(ms|millis(econds?)?|毫秒)$/i, 1],
  [/^(s|secs?|seconds?|秒)$/i, UNITS.seconds],
  [/^(m|mins?|minutes?|分钟?)$/i, UNITS.minutes],
  [/^(h|hrs?|hours?|小时)$/i, UNITS.hours],
  [/^(d|days?|天)$/i, UNITS.days],
];
const PART = /(\d+(?:\.\d+)?)\s*(\p{L}+)\s*/guy;
const LONGEST_DAYS = 3650;
const FIX = 'Write a number and a unit (ms, s, m, h or d), such as 30s, 15m or 1h 30m.';

/** The milliseconds in `15m`, `1.5 hours` or `1h 30m`. Throws a ConfigError rather than guess. */
export function parseDuration(text: string): number {
  const written = text.trim();
  if (written === '0') return 0;
  if (/^\d+(\.\d+)?$/.test(written)) throw new ConfigError(`the duration has no unit. ${FIX}`);

  const parts = [...written.matchAll(PART)];
  if (!written || parts.map(([part]) => part).join('') !== written) throw new ConfigError(`not a duration. ${FIX}`);

  let total = 0;
  let previous = Infinity;
  for (const [, amount = '', spelling = ''] of parts) {
    if (spelling === 'M') throw new ConfigError('M could mean minutes or months. Write m for minutes, or d for days.');
    const unit = SPELLINGS.find(([pattern]) => pattern.test(spelling))?.[1];
    if (!unit) throw new ConfigError(`the duration's unit is not known. ${FIX}`);
    if (unit >= previous) throw new ConfigError('write each unit once, the largest first, such as 1h 30m.');
    total += Number(amount) * unit;
    previous = unit;
  }
  if (total > LONGEST_DAYS * UNITS.days) throw new ConfigError(`too long. The most is ${LONGEST_DAYS}d.`);
  return Math.round(total);
}
