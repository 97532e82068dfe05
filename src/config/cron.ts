/** A cron expression. Spring's and Quartz's forms are rewritten where both mean the same by them. */
import { validate as isCron } from 'node-cron';
import { ConfigError } from './error.ts';
import { fromText } from './values.ts';

/** The last value of each field before the weekday, counted from the end, since the seconds may be left out. */
const LAST = [undefined, 12, 31, 23, 59, 59];

export const cron = fromText(parseCron);

function parseCron(written: string): string {
  const given = written.trim().split(/\s+/);
  // Quartz has a seventh field, for the year.
  if (given.length === 7 && given[6] === '*') given.pop();
  // A step from a start, 5/20, is the range 5-59/20.
  const fields = given.map((field, index) => {
    const last = LAST[given.length - 1 - index];
    return last ? field.replace(/^\//, '*/').replace(/(?<=^|,)(\d+)\//g, `$1-${last}/`) : field;
  });
  if (!isCron(fields.join(' '))) {
    throw new ConfigError('not a cron expression. Write six fields, seconds first, such as "*/30 * * * * *".');
  }
  // The library accepts a longer step, but then runs once a minute or once an hour.
  if (fields.slice(0, -4).some((field) => Number(/\/(\d+)/.exec(field)?.[1]) > 60)) {
    throw new ConfigError('cron cannot count past 60 seconds or minutes. For every 2 minutes, write "0 */2 * * * *".');
  }
  // Only Spring and Quartz write ?, and Monday is 1 to the one and 2 to the other.
  if (given.at(-3) === '?' && /(?<![#/\d])\d/.test(String(given.at(-1)))) {
    throw new ConfigError('Spring and Quartz number weekdays differently. Write their names, such as MON-FRI.');
  }
  return fields.join(' ');
}
