import { Argument, type Command } from 'commander';
import { RESOLUTIONS, type Resolution } from '../../db/journal/entries.ts';
import { describeRow } from '../../lib/wording.ts';
import { approveLatePayment, listLatePayments, resolveLatePayment } from '../../ops/late-payments.ts';
import { requireId } from '../../ops/look-up.ts';
import { wholeNumber } from './dead-letters.ts';
import { ago, JSON_OPTION, plain, report, table } from './output.ts';
import { commandSource, withJournal, withTables } from './session.ts';
import { mappingWith, reportEach } from './several.ts';

export function addLatePaymentCommands(program: Command): void {
  const payments = program
    .command('late-payments')
    .description('list, approve or resolve orders that were paid after being cancelled');
  payments
    .command('list')
    .description('list those that are open, oldest first')
    .option('--after <id>', 'the next page', wholeNumber)
    .addOption(JSON_OPTION)
    .action(async (options: { after?: number }, command: Command) => {
      await reportEach(
        command,
        (config) => withJournal(config, (context) => listLatePayments(context, options)),
        ({ items, next }) => [
          items.length === 0
            ? 'No late payment is open.'
            : table(
                ['Order', 'Found', 'Waits for', 'Fields'],
                items.map(({ orderId, foundAt, state, step, unsure, refunded, fields }) => [
                  orderId,
                  ago(foundAt),
                  `${step ?? 'a person'}${state === 'dead' ? ' (dead letter)' : ''}${unsure ? '; may have been reopened' : ''}${refunded ? '; refunded, do not ship' : ''}`,
                  plain(describeRow(fields), 100),
                ]),
              ),
          items.length > 0 &&
            'Do not refund one that waits for a step. `order-timeout explain <order>` says what to do about each.',
          items.some(({ approvable }) => approvable) &&
            'To run onLatePayment for one that waits for a person: order-timeout late-payments approve <order>',
          next !== null && `There are more: add --after ${next}`,
        ],
      );
    });
  payments
    .command('approve')
    .description('run the onLatePayment steps of one that waits for a person')
    .argument('<order>', 'its id or number')
    .addOption(JSON_OPTION)
    .action(async (order: string, _options: unknown, command: Command) => {
      const result = await withTables(await mappingWith(command, order), async (context) =>
        approveLatePayment(context, await requireId(context, order), commandSource()),
      );
      report(command, result, ({ orderId, steps }) => [
        `A worker will run ${plain(steps.join(', '))} for order ${plain(orderId)}.`,
      ]);
    });
  payments
    .command('resolve')
    .description('record what you have done about one; it moves no money and no stock')
    .argument('<order>', 'its id or number')
    .addArgument(new Argument('<as>').choices(RESOLUTIONS))
    .addOption(JSON_OPTION)
    .action(async (order: string, as: Resolution, _options: unknown, command: Command) => {
      const result = await withTables(await mappingWith(command, order), async (context) =>
        resolveLatePayment(context, await requireId(context, order), as, commandSource()),
      );
      report(command, result, ({ orderId }) => [`Order ${plain(orderId)} is recorded as ${as}.`]);
    });
}
