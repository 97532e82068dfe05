import { type Logger, levels, pino } from 'pino';
import { PinoPretty } from 'pino-pretty';
import { ConfigError } from './config/error.ts';
import { messageOf, propertyOf } from './errors.ts';
import type { Redact } from './secrets.ts';

export type Log = Logger;

/** JSON lines on standard output, or readable ones on a terminal. */
export function createLog(name: string, redact: Redact): Log {
  const level = process.env.LOG_LEVEL?.toLowerCase() || 'info';
  const known = [...Object.keys(levels.values), 'silent'];
  if (!known.includes(level)) throw new ConfigError(`LOG_LEVEL is "${level}". Use one of ${known.join(', ')}.`);
  return pino(
    {
      level,
      base: { name, pid: process.pid },
      // Errors from the drivers carry the statement or command that failed, passwords included.
      serializers: {
        err: (error: unknown) => ({
          message: redact(messageOf(error)).slice(0, 1000),
          code: propertyOf(error, 'code'),
          stack: error instanceof TypeError ? redact(error.stack ?? '') : undefined,
        }),
      },
    },
    process.stdout.isTTY ? PinoPretty({ ignore: 'pid,name', singleLine: true, sync: true }) : process.stdout,
  );
}
