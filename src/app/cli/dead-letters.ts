import type { LetterFilter } from '../../db/journal/dead-letters.ts';
import { counted, formatDuration } from '../../lib/wording.ts';
import { ENGLISH } from '../../lib/words/english.ts';
import { stillUnpaid } from '../../observe/problems/steps.ts';
import { type JournalContext, UsageError } from '../../ops/context.ts';
import {
  ignore,
  type LetterDetail,
  listDeadLetters,
  replay,
  requireLetterStep,
  showDeadLetters,
} from '../../ops/dead-letters.ts';
import { idMeant } from '../../ops/look-up.ts';
import { ago, plain, styled, table } from './output.ts';
import { onlyOne, type Session, SOURCE, withJournal, withTables } from './session.ts';
import { mappingWith } from './several.ts';

type Options = { order?: string; step?: string; all?: boolean; limit?: number; after?: number };

export async function listLetters(session: Session, ids: number[], options: Options): Promise<void> {
  const page = await withLetters(session, ids, { ...options, all: true }, (context, filter) =>
    listDeadLetters(context, filter, options),
  );
  const rows = page.items.map((one) => [
    one.id,
    one.orderId,
    one.step,
    one.class,
    ago(one.diedAt),
    plain(one.error, 70),
  ]);
  session.report(page, ({ items, next }) => [
    items.length === 0 ? 'No dead letters.' : table(['Letter', 'Order', 'Step', 'Class', 'Died', 'Error'], rows),
    items.some(stillUnpaid) && 'An order at payment, cancel or an SQL step is still unpaid, and holds its stock.',
    next !== null && `There are more: add --after ${next}`,
  ]);
}

export async function showLetters(session: Session, ids: number[], options: Options): Promise<void> {
  const details = await withLetters(session, ids, options, showDeadLetters);
  session.report(ids.length === 1 ? (details[0] ?? null) : details, () =>
    details.length > 0 ? details.flatMap(describe) : ['No dead letters.'],
  );
}

export async function replayLetters(session: Session, ids: number[], options: Options): Promise<void> {
  const result = await withLetters(session, ids, options, (context, filter) => replay(context, filter, SOURCE));
  session.report(result, ({ replayed, questions }) => [
    replayed > 0 ? ENGLISH.done.replay(replayed) : !questions && 'No dead letter matches.',
    !!questions &&
      `Left for a person to decide: ${counted(questions, 'letter')}. Look at each, and replay it by its id.`,
  ]);
  if (result.replayed < ids.length) process.exitCode = 1;
}

export async function ignoreLetters(session: Session, ids: number[], options: Options): Promise<void> {
  const result = await withLetters(session, ids, options, (context, filter) => ignore(context, filter, SOURCE));
  session.report(result, ({ ignored, stillUnpaid: unpaid }) => [
    ignored > 0 ? ENGLISH.done.ignore(ignored) : 'No dead letter matches.',
    !!unpaid && `Left unpaid, and holding stock until the shop closes them: ${counted(unpaid, 'order')}.`,
  ]);
  if (result.ignored < ids.length) process.exitCode = 1;
}

async function withLetters<Result>(
  session: Session,
  ids: number[],
  { order, step, all }: Options,
  work: (context: JournalContext, filter: LetterFilter) => Promise<Result>,
): Promise<Result> {
  if (ids.length === 0 && order === undefined && step === undefined && !all) {
    throw new UsageError('Say which letters: by their ids, --order, --step or --all.');
  }
  async function run(context: JournalContext, orderId?: string): Promise<Result> {
    if (step !== undefined) await requireLetterStep(context, step);
    return work(context, { ids: ids.length > 0 ? ids : undefined, step, orderId });
  }
  if (order === undefined) return withJournal(onlyOne(await session.configs()), run);
  const config = await mappingWith(session, order);
  return withTables(config, async (context) => run(context, (await idMeant(context, order)) ?? order));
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
  const facts = {
    Order: `${orderId} (${cancelled ? 'cancelled' : 'not cancelled'}${unpaid})`,
    Step: step,
    Class: letter.class,
    Error: error,
    'Trace id': traceId,
  };
  return [
    styled('bold', `Letter ${id}${state === 'dead' ? '' : ` (now ${state})`}`),
    table([], Object.entries(facts)),
    ...(request ? ['', styled('bold', 'Request'), ...request.split('\n').map((line) => plain(line))] : []),
    '',
    table(['Attempt', 'Step', 'Took', 'Class', 'Answer'], attempts),
    '',
  ];
}
