/** Text for a terminal. */
import { styleText } from 'node:util';
import Table from 'cli-table3';
import { SECOND } from '../../lib/time/units.ts';
import { formatDuration } from '../../lib/wording.ts';

/** A line that is `false` is left out. */
export type Lines = (string | false)[];

export function joined(lines: Lines): string {
  return lines.filter((line) => line !== false).join('\n');
}

/** Text from a shop or a service, on one line and unable to steer the terminal. */
export function plain(text: string | number | null, length = Number.POSITIVE_INFINITY): string {
  const line = String(text ?? '').replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, ' ');
  return line.length > length ? `${line.slice(0, length - 1)}…` : line;
}

/** Plain in a pipe. */
export function styled(style: Parameters<typeof styleText>[0], text: string): string {
  return styleText(style, text, { stream: process.stdout });
}

const BORDERS = ['top', 'bottom', 'mid', 'left', 'right'].flatMap((side) =>
  ['', '-mid', '-left', '-right'].map((part) => side + part),
);

/** Columns that line up, Chinese text included. */
export function table(head: string[], rows: (string | number | null)[][]): string {
  const drawn = new Table({
    head: head.map((title) => styled('bold', title)),
    chars: { ...Object.fromEntries(BORDERS.map((name) => [name, ''])), middle: '  ' },
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 },
  });
  for (const row of rows) drawn.push(row.map((cell) => plain(cell)));
  return drawn.toString().replace(/ +$/gm, '');
}

export function ago(time: string, now: string | number = Date.now()): string {
  const seconds = Math.round((new Date(now).getTime() - Date.parse(time)) / SECOND);
  return seconds < 1 ? 'just now' : `${formatDuration(seconds * SECOND)} ago`;
}

/** The first few of `count` things. */
export function sampleOf(names: string[], count: number): string {
  return [...names, ...(count > names.length ? ['…'] : [])].join(', ');
}
