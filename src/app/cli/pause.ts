import type { Command } from 'commander';
import { EVERYTHING } from '../../db/journal/pauses.ts';
import { ENGLISH } from '../../lib/words/english.ts';
import { pause, resume } from '../../ops/pause.ts';
import { retry } from '../../ops/retry.ts';
import { JSON_OPTION } from './output.ts';
import { commandSource, withJournal } from './session.ts';
import { reportEach } from './several.ts';

export function addPauseCommands(program: Command): void {
  program
    .command('pause [step]')
    .description('pause everything, or one step, on every worker')
    .addOption(JSON_OPTION)
    .action(async (step: string | undefined, _options: unknown, command: Command) => {
      await reportEach(
        command,
        (config) => withJournal(config, (context) => pause(context, step, commandSource())),
        ({ changed, paused }) => [
          `${changed ? 'Paused' : 'Paused already'}: ${list(paused)}. Work waits until \`order-timeout resume\`.`,
        ],
      );
    });
  program
    .command('resume [step]')
    .description('end every pause, or that of one step')
    .addOption(JSON_OPTION)
    .action(async (step: string | undefined, _options: unknown, command: Command) => {
      await reportEach(
        command,
        (config) => withJournal(config, (context) => resume(context, step, commandSource())),
        ({ ended, paused }) => [
          ended.length > 0
            ? `Resumed ${list(ended)}.`
            : step && paused.includes(EVERYTHING)
              ? `Nothing has changed: ${step} stays paused while everything is. \`order-timeout resume\` ends every pause.`
              : `${step ? `${step} had no pause of its own` : 'Nothing was paused'}.`,
          paused.length > 0 && `Still paused: ${list(paused)}.`,
        ],
      );
    });
  program
    .command('retry <step>')
    .description('make the work that waits for a later attempt at a step due now')
    .addOption(JSON_OPTION)
    .action(async (step: string, _options: unknown, command: Command) => {
      await reportEach(
        command,
        (config) => withJournal(config, (context) => retry(context, step, commandSource())),
        ({ retried, paused }) => [ENGLISH.done.retry(step, retried, paused)],
      );
    });
}

function list(steps: string[]): string {
  return steps.map((step) => (step === EVERYTHING ? 'everything' : step)).join(', ');
}
