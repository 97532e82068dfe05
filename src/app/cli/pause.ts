import type { Command } from 'commander';
import { EVERYTHING } from '../../db/journal/pauses.ts';
import { ENGLISH } from '../../lib/words/english.ts';
import { say, type Text } from '../../lib/words/text.ts';
import type { JournalContext } from '../../ops/context.ts';
import { pause, type Resumption, resume } from '../../ops/pause.ts';
import { retry } from '../../ops/retry.ts';
import { JSON_OPTION } from './output.ts';
import { commandSource, withJournal } from './session.ts';
import { reportEach } from './several.ts';

export function addPauseCommands(program: Command): void {
  function add<Step extends string | undefined, Result extends object>(
    usage: string,
    description: string,
    act: (context: JournalContext, step: Step, source: Text) => Promise<Result>,
    lines: (result: Result, step: Step) => (string | false)[],
  ): void {
    program
      .command(usage)
      .description(description)
      .addOption(JSON_OPTION)
      .action((step: Step, _options: unknown, command: Command) =>
        reportEach(
          command,
          (config) => withJournal(config, (context) => act(context, step, commandSource())),
          (result) => lines(result, step),
        ),
      );
  }

  add('pause [step]', 'pause everything, or one step, on every worker', pause, ({ changed, paused }) => [
    `${changed ? 'Paused' : 'Paused already'}: ${list(paused)}. Work waits until \`order-timeout resume\`.`,
  ]);
  add('resume [step]', 'end every pause, or that of one step', resume, (result, step) => [
    resumed(result, step),
    result.paused.length > 0 && ENGLISH.done.stillPaused(list(result.paused)),
  ]);
  add('retry <step>', 'make the work that waits for a later attempt at a step due now', retry, (result, step) => [
    ENGLISH.done.retry(step, result.retried, result.paused),
  ]);
}

function resumed({ ended, paused }: Resumption, step: string | undefined): string {
  if (ended.length > 0) return ENGLISH.done.resume(list(ended));
  if (!step) return 'Nothing was paused.';
  return paused.includes(EVERYTHING)
    ? `Nothing has changed: ${step} stays paused while everything is. \`order-timeout resume\` ends every pause.`
    : `${step} had no pause of its own.`;
}

function list(steps: string[]): string {
  return say({ code: 'some steps', steps });
}
