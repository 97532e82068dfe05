import type { Command } from 'commander';
import { formatDuration } from '../../config/duration.ts';
import type { EntryView } from '../../ops/explain.ts';
import { JSON_OPTION, plain, report, styled, table } from './output.ts';
import { withShop } from './session.ts';

export function addExplainCommand(program: Command): void {
  program
    .command('explain <id>')
    .description("tell one order's story, or why it is not cancelled")
    .addOption(JSON_OPTION)
    .action(async (id: string, _options: unknown, command: Command) => {
      const { explain } = await import('../../ops/explain.ts');
      const explanation = await withShop(command, (context) => explain(context, id));
      report(command, explanation, ({ orderId, summary, order, keyEndsInMs, entries }) => [
        `${styled('bold', `Order ${plain(orderId)}.`)} ${plain(summary)}`,
        !!order?.unpaid && order.deadline !== null && `Deadline: ${order.deadline}`,
        keyEndsInMs !== null && `Its key ends in ${formatDuration(keyEndsInMs)}.`,
        ...entries.map(story),
      ]);
    });
}

function story(entry: EntryView): string {
  const { kind, state, deadline, createdAt, cancelledAt, nextAttemptAt, foundBy, payment, note, history } = entry;
  const late = kind === 'late_payment';
  const events = [
    !late && [deadline, 'deadline'],
    [createdAt, late ? 'found paid after its cancellation' : `found by the ${foundBy}`],
    cancelledAt !== null && [cancelledAt, `cancelled${payment ? `; the channel said ${payment}` : ''}`],
    ...history.map(({ at, step, class: failed, answer }) => [
      at,
      `${step}: ${plain(answer, 200)}${failed ? ` (${failed})` : ''}`,
    ]),
    nextAttemptAt !== null && [nextAttemptAt, `next attempt at ${entry.step}`],
  ].filter((event) => event !== false);
  const rows = events.toSorted(([a = ''], [b = '']) => a.localeCompare(b));
  return `\n${table([], rows)}\nEntry ${entry.id} is ${state}${note ? `: ${plain(note)}` : ''}. Trace id ${entry.traceId}`;
}
