import type { Command } from 'commander';
import type { Config } from '../../config/config.ts';
import { describeRow, formatDuration } from '../../lib/wording.ts';
import { ENGLISH } from '../../lib/words/english.ts';
import type { EntryView, Explanation } from '../../ops/explain.ts';
import type { Event } from '../../ops/story.ts';
import { JSON_OPTION, plain, styled, table } from './output.ts';
import { withShop } from './session.ts';
import { mappingsWith, reportEach } from './several.ts';

export function addExplainCommand(program: Command): void {
  program
    .command('explain <order>')
    .description("tell one order's story, or why it is not cancelled")
    .addOption(JSON_OPTION)
    .action(async (id: string, _options: unknown, command: Command) => {
      const { explain } = await import('../../ops/explain.ts');
      const run = (config: Config): Promise<Explanation> => withShop(config, (context) => explain(context, id));
      await reportEach(command, run, lines, await mappingsWith(command, id));
    });
}

function lines({
  name,
  orderId,
  number,
  summary,
  next,
  order,
  keyEndsInMs,
  story,
  entries,
}: Explanation): (string | false)[] {
  return [
    `${styled('bold', `Order ${plain(orderId)}${number ? ` (${plain(number)})` : ''}.`)} ${plain(summary)}`,
    name !== 'orders' && `Mapping: ${name}`,
    !!order && Object.keys(order.columns).length > 0 && `Now: ${plain(describeRow(order.columns))}`,
    !!order?.unpaid && order.deadline !== null && `Deadline: ${order.deadline}`,
    keyEndsInMs !== null && `Its key ends in ${formatDuration(keyEndsInMs)}.`,
    `Next: ${ENGLISH.order.advice[next.kind]}`,
    ...next.commands.map((choice) => `  ${plain(choice)}`),
    story.length > 0 && `\n${table([], story.map(row))}`,
    ...entries.map(footer),
  ];
}

function row(event: Event): (string | null)[] {
  if ('text' in event) return [event.at, [event.text, event.until].join(' ')];
  const { step, answer, class: failed } = event.attempt;
  return [event.at, `${step}: ${plain(answer, 200)}${failed ? ` (${failed})` : ''}`];
}

function footer({ id, kind, state, traceId }: EntryView): string | false {
  const { order, states } = ENGLISH;
  return (
    kind !== 'extension' &&
    `${order.kinds[kind]}: ${states[state]}${state === 'dead' ? ` ${id}` : ''}. Trace id ${traceId}`
  );
}
