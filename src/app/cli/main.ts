#!/usr/bin/env node
/**
 * Exit 0 is success, 1 a failure or a failed check, 2 bad usage or configuration.
 * A command imports what only it needs when it runs, since loading is most of the time that `status` takes.
 */
import { CommanderError } from 'commander';
import { ConfigError } from '../../config/error.ts';
import { messageOf } from '../../lib/errors.ts';
import { redactor } from '../../lib/secrets.ts';
import { VERSION } from '../../lib/version.ts';
import { UsageError } from '../../ops/context.ts';
import { addBackfillCommand } from './backfill.ts';
import { addDeadLetterCommands } from './dead-letters.ts';
import { addDoctorCommand } from './doctor.ts';
import { addExplainCommand } from './explain.ts';
import { addExtendCommand } from './extend.ts';
import { addHistoryCommand } from './history.ts';
import { addInitCommand } from './init.ts';
import { addLatePaymentCommands } from './late-payments.ts';
import { addMigrateCommand } from './migrate.ts';
import { addPauseCommands } from './pause.ts';
import { addPreviewCommand } from './preview.ts';
import { addRehearseCommand } from './rehearse.ts';
import { Program } from './session.ts';
import { addShadowReportCommand } from './shadow-report.ts';
import { addStatusCommand } from './status.ts';
import { addWorkerCommand } from './worker.ts';

const program = new Program('order-timeout')
  .description("Cancels a shop's unpaid orders: on time, never a paid one, and exactly once.")
  .version(VERSION)
  .option(
    '-c, --config <file>',
    'the configuration, or a folder of them; may be repeated (default: order-timeout.yaml)',
    (file, earlier?: string[]) => [...(earlier ?? []), file],
  )
  .option('--name <name>', 'only this mapping, or the shards of this one')
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError('Add --help for the usage.')
  .exitOverride();

addInitCommand(program);
addDoctorCommand(program);
addPreviewCommand(program);
addRehearseCommand(program);
addWorkerCommand(program);
addShadowReportCommand(program);
addBackfillCommand(program);
addMigrateCommand(program);
addStatusCommand(program);
addExplainCommand(program);
addExtendCommand(program);
addHistoryCommand(program);
addLatePaymentCommands(program);
addDeadLetterCommands(program);
addPauseCommands(program);

// As in `order-timeout dead-letters list | head`. A worker whose log reader has gone still cancels.
process.stdout.on('error', () => {});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    console.error(redactor(program.secrets)(messageOf(error)));
    process.exitCode = error instanceof ConfigError || error instanceof UsageError ? 2 : 1;
  }
}
// A shop's `run` module may keep connections of its own open.
process.stdout.write('', () => process.exit());
