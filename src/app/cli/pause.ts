import type { Command } from 'commander';
import { EVERYTHING } from '../../db/journal/pauses.ts';
import { pause, resume } from '../../ops/pause.ts';
import { JSON_OPTION, report } from './output.ts';
import { commandSource, withJournal } from './session.ts';

export function addPauseCommands(program: Command): void {
  program
    .command('pause [step]')
    .description('pause everything, or one step, on every worker')
    .addOption(JSON_OPTION)
    .action(async (step: string | undefined, _options: unknown, command: Command) => {
      const result = await withJournal(command, (context) => pause(context, step, commandSource()));
      report(command, result, ({ paused }) => [`Paused: ${list(paused)}. Work waits until \`order-timeout resume\`.`]);
    });
  program
    .command('resume [step]')
    .description('end every pause, or that of one step')
    .addOption(JSON_OPTION)
    .action(async (step: string | undefined, _options: unknown, command: Command) => {
      const result = await withJournal(command, (context) => resume(context, step, commandSource()));
      report(command, result, ({ resumed, paused }) => [
        resumed > 0
          ? `Resumed ${step ?? 'everything'}.`
          : `${step ? `${step} had no pause of its own` : 'Nothing was paused'}.`,
        paused.length > 0 && `Still paused: ${list(paused)}.`,
      ]);
    });
}

function list(steps: string[]): string {
  return steps.map((step) => (step === EVERYTHING ? 'everything' : step)).join(', ');
}
