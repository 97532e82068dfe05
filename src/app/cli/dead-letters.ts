import { type Command, InvalidArgumentError } from 'commander';
import type { LetterFilter } from '../../db/journal/dead-letters.ts';
import { counted, formatDuration } from '../../lib/wording.ts';
import { ENGLISH } from '../../lib/words/english.ts';
import { stillUnpaid } from '../../observe/problems/steps.ts';
import { type JournalContext, UsageError } from '../../ops/context.ts';
import {
  ignore,
  type LetterDetail,
  listDeadLetters,
  MAX_PAGE,
  replay,
  showDeadLetters,
} from '../../ops/dead-letters.ts';
import { idMeant } from '../../ops/look-up.ts';
import { ago, JSON_OPTION, plain, report, styled, table } from './output.ts';
import { commandSource, withJournal, withTables } from './session.ts';
import { mappingWith } from './several.ts';

type Selection = { order?: string; step?: string; all?: boolean };

export function addDeadLetterCommands(program: Command): void {
  const letters = program
    .command('dead-letters')
    .description('list, show, replay or ignore work that could not finish');
  const selecting = (name: string, description: string): Command =>
    letters
      .command(name)
      .description(description)
      .argument('[id...]', 'letter ids', (text, earlier?: number[]) => [...new Set(earlier).add(wholeNumber(text))])
      .option('--order <id>', "one order's letters, by its id or number")
      .option('--step <name>', "one step's letters")
      .option('--all', 'every letter')
      .addOption(JSON_OPTION);

  selecting('list', 'list dead letters, oldest first')
    .option('--limit <n>', `letters a page, ${MAX_PAGE} at most`, wholeNumber, 100)
    .option('--after <id>', 'the page after this letter', wholeNumber)
    .action(async (ids: number[], options: Selection & { limit: number; after?: number }, command: Command) => {
      const page = await withLetters(command, ids, { ...options, all: true }, (context, filter) =>
        listDeadLetters(context, filter, options),
      );
      report(command, page, ({ items, next }) => [
        items.length === 0
          ? 'No dead letters.'
          : table(
              ['Letter', 'Order', 'Step', 'Class', 'Died', 'Error'],
              items.map((item) => [
                item.id,
                item.orderId,
                item.step,
                item.class,
                ago(item.diedAt),
                plain(item.error, 70),
              ]),
            ),
        items.some(stillUnpaid) && 'An order at payment, cancel or an SQL step is still unpaid, and holds its stock.',
        next !== null && `There are more: add --after ${next}`,
      ]);
    });

  selecting('show', 'show a letter with its request and every attempt').action(
    async (ids: number[], options: Selection, command: Command) => {
      const details = await withLetters(command, ids, options, (context, filter) => showDeadLetters(context, filter));
      report(command, ids.length === 1 ? (details[0] ?? null) : details, () =>
        details.length > 0 ? details.flatMap(describe) : ['No dead letters.'],
      );
    },
  );

  selecting('replay', 'try letters again, each after a fresh look at its order').action(
    async (ids: number[], options: Selection, command: Command) => {
      const result = await withLetters(command, ids, options, (context, filter) =>
        replay(context, filter, commandSource()),
      );
      report(command, result, ({ replayed, questions }) => [
        replayed > 0 ? ENGLISH.done.replay(replayed) : !questions && 'No dead letter matches.',
        !!questions &&
          `Left for a person to decide: ${counted(questions, 'letter')}. Look at each, and replay it by its id.`,
      ]);
      if (result.replayed < ids.length) process.exitCode = 1;
    },
  );

  selecting('ignore', 'close letters for good, keeping their records').action(
    async (ids: number[], options: Selection, command: Command) => {
      const result = await withLetters(command, ids, options, (context, filter) =>
        ignore(context, filter, commandSource()),
      );
      report(command, result, ({ ignored, stillUnpaid: unpaid }) => [
        ignored > 0 ? ENGLISH.done.ignore(ignored) : 'No dead letter matches.',
        !!unpaid && `Left unpaid, and holding stock until the shop closes them: ${counted(unpaid, 'order')}.`,
      ]);
      if (result.ignored < ids.length) process.exitCode = 1;
    },
  );
}

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

async function withLetters<Result>(
  command: Command,
  ids: number[],
  { order, step, all }: Selection,
  work: (context: JournalContext, filter: LetterFilter) => Promise<Result>,
): Promise<Result> {
  if (ids.length === 0 && order === undefined && step === undefined && !all) {
    throw new UsageError('Say which letters: by their ids, --order, --step or --all.');
  }
  const filter = { ids: ids.length > 0 ? ids : undefined, step };
  return order === undefined
    ? withJournal(command, (context) => work(context, filter))
    : withTables(await mappingWith(command, order), async (context) =>
        work(context, { ...filter, orderId: (await idMeant(context, order)) ?? order }),
      );
}

function describe(letter: LetterDetail): string[] {
  const { id, state, orderId, cancelled, step, error, traceId, request, history } = letter;
  const unpaid = stillUnpaid(letter) ? ': it is still unpaid, and holds its stock' : '';
  const attempts = history.map(({ at, step: where, durationMs, class: failed, answer }) => [
    at,
    where,
    formatDuration(durationMs),
    failed ?? 'ok',
    plain(answer, 200),
  ]);
  return [
    styled('bold', `Letter ${id}${state === 'dead' ? '' : ` (now ${state})`}`),
    table(
      [],
      [
        ['Order', `${orderId} (${cancelled ? 'cancelled' : 'not cancelled'}${unpaid})`],
        ['Step', step],
        ['Class', letter.class],
        ['Error', error],
        ['Trace id', traceId],
      ],
    ),
    ...(request ? ['', styled('bold', 'Request'), ...request.split('\n').map((line) => plain(line))] : []),
    '',
    table(['Attempt', 'Step', 'Took', 'Class', 'Answer'], attempts),
    '',
  ];
}
