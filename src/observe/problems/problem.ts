/** A problem holds its `trouble` as data, to be worded in any language, and its English text for `--json` and webhooks. */
import { type Config, commandFor } from '../../config/config.ts';
import type { Alert } from '../../db/journal/alerts.ts';
import { shellWord } from '../../lib/wording.ts';
import { ENGLISH, type Words } from '../../lib/words/english.ts';
import { type Trouble, tell } from '../../lib/words/text.ts';

export type Problem = Alert & { advice: string; trouble: Trouble };

export type Definition = Pick<Problem, 'key' | 'level' | 'command' | 'trouble'> & {
  /** Another problem says it better just now. It is not shown or raised, and an alert that stands is not cleared. */
  covered?: boolean;
};
export type Found = (Definition | false | undefined)[];

export const STATUS = 'order-timeout status';
export const DOCTOR = 'order-timeout doctor';
export const explain = (config: Config, [id = '']: string[]): string => commandFor(config, `explain ${shellWord(id)}`);

const NAMED_SHARDS = 10;

/** A trouble's `count` is always the number of orders that it concerns. */
export function problemOf({ key, level, command, trouble }: Definition): Problem {
  return { key, level, ...tell(trouble), orders: 'count' in trouble ? trouble.count : null, command, trouble };
}

export function allClear(alert: Alert): Alert {
  const title = ENGLISH.alerts.allClear(alert.title);
  return { ...alert, level: 'resolved', title, detail: '', advice: '', orders: null, command: '' };
}

/** An alert that another release has stored may have no trouble that this one knows, and keeps its own words. */
export function worded<One extends Alert>(alert: One, words: Words = ENGLISH): One {
  const { trouble, level, shards } = alert;
  if (!trouble || !Object.hasOwn(words.problems, trouble.kind)) return alert;
  const { title, detail, advice } = tell(trouble, words);
  if (level === 'resolved') return { ...alert, title: words.alerts.allClear(title) };
  const where = shards ? words.alerts.shards(shards.slice(0, NAMED_SHARDS), shards.length) + words.space : '';
  return { ...alert, title, detail: where + detail, advice };
}
