import { pipeline } from 'node:stream/promises';
import { type Command, Option } from 'commander';
import { baseNameOf, type Config } from '../../config/config.ts';
import { propertyOf } from '../../lib/errors.ts';
import { groupBy } from '../../lib/lists.ts';
import { counted, formatDuration } from '../../lib/wording.ts';
import type { History } from '../../ops/history.ts';
import { JSON_OPTION, table } from './output.ts';
import { configsOf, onlyOne, openJournal } from './session.ts';

type Options = { since: string; until?: string; csv?: boolean; json?: boolean };

export function addHistoryCommand(program: Command): void {
  program
    .command('history')
    .description('list cancellations, with their fields and what each step gave back')
    .requiredOption('--since <date or duration>', 'such as 2025-01-31 or 24h')
    .option('--until <date or duration>', 'up to this time, which is not included')
    .addOption(new Option('--csv', 'print CSV that Excel opens').conflicts('json'))
    .addOption(JSON_OPTION)
    .action(async (options: Options, command: Command) => {
      const configs = await configsOf(command);
      // The shards of one file have the same columns.
      const config = onlyOne([...groupBy(configs, baseNameOf).values()].map(([first]) => first));
      const { csvOf } = await import('../../ops/history-sheet.ts');
      const pages = pagesOf(configs, options);
      // A bad time is refused before anything is printed.
      await pages.next();
      const text = options.csv ? csvOf(config, pages) : options.json ? jsonOf(pages) : tableOf(config, pages);
      await pipeline(text, process.stdout, { end: false }).catch((error: unknown) => {
        // As in `history | head`.
        if (propertyOf(error, 'code') !== 'EPIPE') throw error;
      });
    });
}

/** One mapping after another. Each begins with an empty page, once its times have been read. */
async function* pagesOf(configs: Config[], options: Options): History['pages'] {
  const { history } = await import('../../ops/history.ts');
  const { openOrders } = await import('../../db/shop/orders.ts');
  for (const config of configs) {
    const journal = await openJournal(config);
    try {
      const { complete, pages } = await history(
        { config, journal, orders: await openOrders(journal.db, config) },
        options,
      );
      if (!complete && config === configs[0])
        console.error(`Finished records are kept for ${formatDuration(config.retention)}, so older ones are missing.`);
      yield [];
      yield* pages;
    } finally {
      await journal.db.destroy();
    }
  }
}

async function* jsonOf(pages: History['pages']): AsyncGenerator<string> {
  let count = 0;
  yield '[';
  for await (const page of pages) yield page.map((one) => `${count++ ? ',' : ''}\n${JSON.stringify(one)}`).join('');
  yield '\n]\n';
}

/** Each page has a head of its own, since its columns are as wide as its own cells. */
async function* tableOf(config: Config, pages: History['pages']): AsyncGenerator<string> {
  const { head, row } = (await import('../../ops/history-sheet.ts')).sheetOf(config);
  let count = 0;
  for await (const page of pages) {
    count += page.length;
    if (page.length > 0) yield `${table(head, page.map(row))}\n\n`;
  }
  yield `${counted(count, 'cancellation')}.\n`;
}
