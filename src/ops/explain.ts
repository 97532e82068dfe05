/** The report on one order and its story, in the reader's words. The command and the page only lay it out. */

import { extended } from '../cancel/decide.ts';
import { type Config, commandFor, stepAt } from '../config/config.ts';
import { type Entry, isWaiting, RESOLUTIONS, traceId } from '../db/journal/entries.ts';
import { extensionInForce } from '../db/journal/extensions.ts';
import type { Row } from '../db/query.ts';
import { shellWord } from '../lib/wording.ts';
import { ENGLISH, type Words } from '../lib/words/english.ts';
import { type Message, sayAll, sayStored } from '../lib/words/text.ts';
import { readAdoption } from './adoption.ts';
import { iso, type ShopContext } from './context.ts';
import { historyOf, type LetterDetail } from './dead-letters.ts';
import { amountsOf, type Restored } from './history.ts';
import { ID_PREFIX, idsMeant } from './look-up.ts';
import { type Next, reportOn, type Verdict } from './report.ts';
import { readStanding } from './standing.ts';
import { type Event, storyOf } from './story.ts';

export type EntryView = Pick<Entry, 'id' | 'kind' | 'state' | 'foundBy' | 'payment' | 'attempts' | 'error' | 'note'> &
  Pick<LetterDetail, 'request' | 'history' | 'traceId'> & {
    /** Where it waits or is stuck. */
    step: string | null;
    deadline: string;
    createdAt: string;
    cancelledAt: string | null;
    nextAttemptAt: string | null;
    gave: Restored[];
    missed: Restored[];
  };

export type Explanation = {
  /** The mapping's name. */
  name: string;
  orderId: string;
  number: string | null;
  verdict: Verdict;
  /** The verdict in words. */
  summary: string;
  /** `text` is the advice, and then the `commands` that follow it. */
  next: Next & { text: string; commands: string[] };
  /** The ids of the orders that an `ambiguous` text fits. */
  matches: string[];
  /** As it is now. `columns` are those that `unpaid` and `paid` test. The deadline includes an extension. */
  order: { unpaid: boolean; paid: boolean; deadline: string | null; columns: Row } | null;
  /** `null` if it has no live key, or Redis is away. */
  keyEndsInMs: number | null;
  /** The entry of the extension that could be taken back. */
  extensionId: number | null;
  story: Event[];
  entries: EntryView[];
};

export async function explain(context: ShopContext, text: string): Promise<Explanation> {
  const { config, journal, orders, words = ENGLISH } = context;
  const matches = await idsMeant(context, text);
  const [id] = matches;
  if (id === undefined || matches.length > 1) return noSingleOrder(context, text, matches);

  const standing = await readStanding(context, await readAdoption(context), id);
  const { order, entries, keyLeft } = standing;
  const { verdict, says, next } = reportOn(config, standing);
  const views = await Promise.all([...entries, ...standing.reminders].map((entry) => viewOf(context, entry)));
  const deadline = order?.deadline ? iso(extended(order.deadline, entries)) : null;
  return {
    name: journal.name,
    orderId: id,
    number: (await orders.numbers(journal.db, [id])).get(id) ?? null,
    verdict,
    summary: sayAll(says, words),
    next: advise(config, next, commandsFor(next, shellWord(id)), words),
    matches: [],
    order: order
      ? { unpaid: order.unpaid, paid: order.paid, deadline, columns: await orders.tested(journal.db, id) }
      : null,
    keyEndsInMs: keyLeft < 0 ? null : keyLeft,
    extensionId: order?.unpaid ? (extensionInForce(entries, order.readAt)?.entry.id ?? null) : null,
    story: storyOf(
      config,
      standing,
      views.flatMap(({ history }) => history),
      words,
    ),
    entries: views,
  };
}

function noSingleOrder({ config, orders, words = ENGLISH }: ShopContext, text: string, matches: string[]): Explanation {
  const { id: column, number } = config.orders;
  const [verdict, says]: [Verdict, Message] =
    matches.length > 1
      ? ['ambiguous', { code: 'order.ambiguous' }]
      : number
        ? ['missing', { code: 'order.missing', numbered: true }]
        : ['invalid-id', { code: 'order.invalid-id', column, type: orders.keyed.type.kind }];
  const commands = matches.map((id) => `explain ${shellWord(ID_PREFIX + id)}`);
  return {
    name: config.name,
    orderId: text,
    number: null,
    verdict,
    summary: sayAll([says], words),
    next: advise(config, { kind: 'check' }, commands, words),
    matches,
    order: null,
    keyEndsInMs: null,
    extensionId: null,
    story: [],
    entries: [],
  };
}

function advise(config: Config, next: Next, choices: string[], words: Words): Explanation['next'] {
  const commands = choices.map((choice) => commandFor(config, choice));
  return { ...next, text: [words.order.advice[next.kind], ...commands].join('\n  '), commands };
}

function commandsFor({ kind, step, approvable }: Next, order: string): string[] {
  const resolve = RESOLUTIONS.map((as) => `late-payments resolve ${order} ${as}`);
  const decide = approvable ? [`late-payments approve ${order}`, ...resolve] : resolve;
  const replayOrIgnore = ['replay', 'ignore'].map((action) => `dead-letters ${action} --order ${order}`);
  const resume = [step === undefined ? 'resume' : `resume ${step}`];
  const commands: Partial<Record<Next['kind'], string[]>> = {
    extend: [`extend ${order} 30m`],
    resolve: decide,
    decide,
    record: resolve,
    answer: replayOrIgnore,
    settle: replayOrIgnore,
    replay: replayOrIgnore.slice(0, 1),
    retry: [`retry ${step}`],
    resume,
    mend: resume,
    status: ['status'],
    backfill: [`preview ${order}`, 'backfill'],
  };
  return commands[kind] ?? [];
}

async function viewOf(context: ShopContext, entry: Entry): Promise<EntryView> {
  const { config, journal, words } = context;
  const { id, kind, state, foundBy, payment, attempts, error, note } = entry;
  return {
    id,
    kind,
    state,
    foundBy,
    payment,
    attempts,
    error: sayStored(error, words),
    note: sayStored(note, words),
    step: entry.waitsAt === '' ? null : (entry.step ?? stepAt(entry.waitsAt)),
    deadline: iso(entry.deadlineAt),
    createdAt: iso(entry.createdAt),
    cancelledAt: iso(entry.cancelledAt),
    nextAttemptAt: isWaiting(entry) ? iso(Math.max(entry.dueAt, entry.createdAt)) : null,
    ...amountsOf(config, entry),
    traceId: traceId(journal.name, entry),
    ...(await historyOf(context, entry)),
  };
}
