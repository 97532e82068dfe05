#!/usr/bin/env node
/**
 * The commands and their options. Exit 0 is success, 1 a failure or a failed check, 2 bad usage or configuration.
 * A command's code is loaded when it runs, since loading is most of the time that `status` takes.
 */
import { Argument, Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { ConfigError } from '../../config/error.ts';
import { RESOLUTIONS } from '../../db/journal/entries.ts';
import { messageOf } from '../../lib/errors.ts';
import { VERSION } from '../../lib/version.ts';
import { UsageError } from '../../ops/context.ts';
import { MAX_PAGE } from '../../ops/dead-letters.ts';
import { Session } from './session.ts';

/** After the session, it is given the command's arguments and then its options. */
type Handler = (session: Session, ...given: never[]) => Promise<void>;

const program = new Command('order-timeout')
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

program.commandsGroup('Before going live:');

add('init', 'read the database and write a commented starting configuration')
  .option('--database <url>', 'mysql://user:password@host:3306/shop (default: DATABASE_URL, also from .env)')
  .option('--table <name>', 'the table of orders, if the guess is wrong')
  .action(run(() => import('./init.ts'), 'writeConfig'));

add('doctor', "check the servers and the configuration, changing nothing of the shop's")
  .option('--send-alert', 'also send each robot a test alert')
  .option('--ask-channels', 'also ask each built-in payment channel about recent paid orders')
  .action(run(() => import('./doctor.ts'), 'runDoctor'));

add('preview [id...]', 'show what would be cancelled and which rows would change, by SELECT alone').action(
  run(() => import('./preview.ts'), 'showPreview'),
);

add('rehearse [id...]', 'cancel real orders in a transaction, show every changed row, and roll back').action(
  run(() => import('./rehearse.ts'), 'runRehearsal'),
);

add('shadow-report', 'compare what `worker --shadow` would have cancelled with what the shop did').action(
  run(() => import('./shadow-report.ts'), 'showShadowReport'),
);

program.commandsGroup('Running:');

add('backfill', "count the unpaid orders that were due before the worker's first start, or cancel them")
  .option('--since <date or duration>', 'only deadlines since then, such as 2025-01-31 or 30d')
  .option('--yes', 'cancel them')
  .action(run(() => import('./backfill.ts'), 'runBackfill'));

program
  .command('worker')
  .description('cancel unpaid orders as they fall due, until SIGTERM')
  .option('--shadow', "only note what it would cancel, beside the shop's old job; see shadow-report")
  .option('--no-migrate', "do not create or update the worker's own tables")
  .action(run(() => import('./worker.ts'), 'runWorker'));

add('migrate', "create or update the worker's own order_timeout_* tables")
  .addOption(new Option('--sql', 'print the statements for a DBA, and connect to nothing').conflicts('json'))
  .action(run(() => import('./migrate.ts'), 'runMigrations'));

program.commandsGroup('Looking after orders:');

add('status', 'show what all workers are doing, and what is wrong').action(
  run(() => import('./status.ts'), 'showStatus'),
);

add('history', 'list cancellations, with their fields and what each step gave back')
  .requiredOption('--since <date or duration>', 'such as 2025-01-31 or 24h')
  .option('--until <date or duration>', 'up to this time, which is not included')
  .addOption(new Option('--csv', 'print CSV that Excel opens').conflicts('json'))
  .action(run(() => import('./history.ts'), 'showHistory'));

add('explain <order>', "tell one order's story, or why it is not cancelled").action(
  run(() => import('./explain.ts'), 'explainOrder'),
);

add('extend <order> [duration]', 'give one unpaid order more time, such as 30m')
  .option('--undo', 'take back its latest extension')
  .action(run(() => import('./extend.ts'), 'extendOrder'));

program.commandsGroup('When something is wrong:');

const nextPage = new Option('--after <id>', 'the page after this entry').argParser(wholeNumber);

const forPayments = () => import('./late-payments.ts');
const payments = program
  .command('late-payments')
  .description('list, approve or resolve orders that were paid after being cancelled');
add('list', 'list those that are open, oldest first', payments)
  .addOption(nextPage)
  .action(run(forPayments, 'listPayments'));
add('approve', 'run the onLatePayment steps of one that waits for a person', payments)
  .argument('<order>', 'its id or number')
  .action(run(forPayments, 'approvePayment'));
add('resolve', 'record what you have done about one; it moves no money and no stock', payments)
  .argument('<order>', 'its id or number')
  .addArgument(new Argument('<as>').choices(RESOLUTIONS))
  .action(run(forPayments, 'resolvePayment'));

const forLetters = () => import('./dead-letters.ts');
const letters = program.command('dead-letters').description('list, show, replay or ignore work that could not finish');
addForLetters('list', 'list dead letters, oldest first')
  .option('--limit <n>', `letters a page, ${MAX_PAGE} at most`, wholeNumber, 100)
  .addOption(nextPage)
  .action(run(forLetters, 'listLetters'));
addForLetters('show', 'show a letter with its request and every attempt').action(run(forLetters, 'showLetters'));
addForLetters('replay', 'try letters again, each after a fresh look at its order').action(
  run(forLetters, 'replayLetters'),
);
addForLetters('ignore', 'close letters for good, keeping their records').action(run(forLetters, 'ignoreLetters'));

const forSteps = () => import('./steps.ts');
add('pause [step]', 'pause everything, or one step, on every worker').action(run(forSteps, 'pauseStep'));
add('resume [step]', 'end every pause, or that of one step').action(run(forSteps, 'resumeStep'));
add('retry <step>', 'make the work that waits for a later attempt at a step due now').action(
  run(forSteps, 'retryStep'),
);

// As in `order-timeout dead-letters list | head`. A worker whose log reader has gone still cancels.
process.stdout.on('error', () => {});

await program.parseAsync().catch((error: unknown) => {
  if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error.exitCode === 0 ? 0 : 2;
});
// A shop's `run` module may keep connections of its own open.
process.stdout.write('', () => process.exit());

/** A command that can print JSON. */
function add(usage: string, description: string, parent = program): Command {
  return parent.command(usage).description(description).option('--json', 'print JSON');
}

function addForLetters(name: string, description: string): Command {
  return add(name, description, letters)
    .argument('[id...]', 'letter ids', (text, earlier?: number[]) => [...new Set(earlier).add(wholeNumber(text))])
    .option('--order <id>', "one order's letters, by its id or number")
    .option('--step <name>', "one step's letters")
    .option('--all', 'every letter');
}

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('It must be a whole number above 0.');
  return Number(text);
}

/** The action that loads a command's file, and calls its function `name`. */
function run<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, Handler>>,
  name: Name,
): (this: Command, ...given: unknown[]) => Promise<void> {
  return async function (...given) {
    const session = new Session(this.optsWithGlobals());
    try {
      await (await load())[name](session, ...(given as never[]));
    } catch (error) {
      console.error(session.redact(messageOf(error)));
      process.exitCode = error instanceof ConfigError || error instanceof UsageError ? 2 : 1;
    }
  };
}
