import { ConfigError } from './error.ts';

const OFFSET = /^(?:UTC|GMT)?\s*([+-])(\d\d?)(?::?([0-5]\d))?$/i;
const FIX = 'Write the zone that the shop writes in: a name such as Asia/Shanghai, +08:00, UTC or server.';

/** Gives `server`, an offset such as `+08:00`, or a zone's name. */
export function parseTimezone(text: string): string {
  const written = text.trim();
  if (/^server$/i.test(written)) return 'server';
  if (/^(Etc\/)?(UTC|GMT|Z)$/i.test(written)) return '+00:00';

  const [, sign, hours = '', minutes = '00'] = OFFSET.exec(written) ?? [];
  if (sign) {
    const size = Number(hours) * 60 + Number(minutes);
    if (size > (sign === '+' ? 14 : 12) * 60) throw new ConfigError('an offset lies between -12:00 and +14:00.');
    return `${size === 0 ? '+' : sign}${hours.padStart(2, '0')}:${minutes}`;
  }

  // Intl takes abbreviations too, and reads CST as Chicago, where a shop may mean China.
  const known = written.includes('/') ? knownName(written) : undefined;
  if (!known) throw new ConfigError(`not a time zone, or an abbreviation that could mean several. ${FIX}`);
  return known.toLowerCase() === written.toLowerCase() ? known : written;
}

function knownName(timeZone: string): string | undefined {
  try {
    return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}
