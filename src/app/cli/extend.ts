import type { Command } from 'commander';
import { UsageError } from '../../ops/context.ts';
import { requireId } from '../../ops/look-up.ts';
import { JSON_OPTION, plain, report } from './output.ts';
import { commandSource, withShop } from './session.ts';
import { mappingWith } from './several.ts';

export function addExtendCommand(program: Command): void {
  program
    .command('extend <order> [duration]')
    .description('give one unpaid order more time, such as 30m')
    .option('--undo', 'take back its latest extension')
    .addOption(JSON_OPTION)
    .action(async (order: string, duration: string | undefined, { undo = false }, command: Command) => {
      if (undo === (duration !== undefined)) throw new UsageError('Give either a duration, such as 30m, or --undo.');
      const { extend, undoExtension } = await import('../../ops/extend.ts');
      const result = await withShop(await mappingWith(command, order), async (context) => {
        const id = await requireId(context, order);
        return duration === undefined
          ? undoExtension(context, id, commandSource())
          : extend(context, id, duration, commandSource());
      });
      report(command, result, ({ orderId, deadline }) => [
        undo
          ? `The extension is taken back. Order ${plain(orderId)} is due at ${deadline}.`
          : `Order ${plain(orderId)} is not cancelled before ${deadline}.`,
      ]);
    });
}
