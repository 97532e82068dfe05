import { type Config, DEFAULT_NAME } from '../../config/config.ts';
import { describeRow, formatDuration } from '../../lib/wording.ts';
import { ENGLISH } from '../../lib/words/english.ts';
import { type EntryView, type Explanation, explain } from '../../ops/explain.ts';
import type { Event } from '../../ops/story.ts';
import { type Lines, plain, styled, table } from './output.ts';
import { type Session, withShop } from './session.ts';
import { mappingsWith, reportEach } from './several.ts';

export async function explainOrder(session: Session, order: string): Promise<void> {
  const run = (config: Config): Promise<Explanation> => withShop(config, (context) => explain(context, order));
  await reportEach(session, run, (explanation) => lines(session, explanation), await mappingsWith(session, order));
}

function lines(session: Session, explanation: Explanation): Lines {
  const { name, orderId, number, summary, next, order, keyEndsInMs, story, entries } = explanation;
  return [
    `${styled('bold', `Order ${plain(orderId)}${number ? ` (${plain(number)})` : ''}.`)} ${plain(summary)}`,
    name !== DEFAULT_NAME && `Mapping: ${name}`,
    !!order && Object.keys(order.columns).length > 0 && `Now: ${plain(describeRow(order.columns))}`,
    !!order?.unpaid && order.deadline !== null && `Deadline: ${order.deadline}`,
    keyEndsInMs !== null && `Its key ends in ${formatDuration(keyEndsInMs)}.`,
    `Next: ${ENGLISH.order.advice[next.kind]}`,
    ...next.commands.map((choice) => `  ${plain(session.suggest(choice))}`),
    story.length > 0 && `\n${table([], story.map(row))}`,
    ...entries.map(footer),
  ];
}

function row(event: Event): (string | null)[] {
  if ('text' in event) return [event.at, [event.text, event.until].join(' ')];
  const { step, answer, class: failed } = event.attempt;
  return [event.at, `${step}: ${plain(answer, 200)}${failed ? ` (${ENGLISH.classes[failed]})` : ''}`];
}

function footer({ id, kind, state, traceId }: EntryView): string | false {
  const { order, states } = ENGLISH;
  return (
    kind !== 'extension' &&
    `${order.kinds[kind]}: ${states[state]}${state === 'dead' ? ` ${id}` : ''}. Trace id ${traceId}`
  );
}
