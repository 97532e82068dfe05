import { pipeline } from 'node:stream/promises';
import type { Config } from '../../config/config.ts';
import { openOrders } from '../../db/shop/orders.ts';
import { propertyOf } from '../../lib/errors.ts';
import { counted, formatDuration } from '../../lib/wording.ts';
import { type History, history } from '../../ops/history.ts';
import { csvOf, sheetOf } from '../../ops/history-sheet.ts';
import { onePerFile } from '../names.ts';
import { table } from './output.ts';
import { onlyOne, openJournal, type Session } from './session.ts';

type Options = { since: string; until?: string; csv?: boolean; json?: boolean };

export async function showHistory(session: Session, options: Options): Promise<void> {
  const configs = await session.configs();
  // The shards of one file have the same columns.
  const config = onlyOne(onePerFile(configs));
  const pages = pagesOf(configs, options);
  // A bad time is refused before anything is printed.
  await pages.next();
  const text = options.csv ? csvOf(config, pages) : options.json ? jsonOf(pages) : tableOf(config, pages);
  await pipeline(text, process.stdout, { end: false }).catch((error: unknown) => {
    // As in `history | head`.
    if (propertyOf(error, 'code') !== 'EPIPE') throw error;
  });
}

/** One mapping after another. Each begins with an empty page, once its times have been read. */
async function* pagesOf(configs: Config[], options: Options): History['pages'] {
  for (const config of configs) {
    const journal = await openJournal(config);
    try {
      const orders = await openOrders(journal.db, config);
      const { complete, pages } = await history({ config, journal, orders }, options);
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
  const { head, row } = sheetOf(config);
  let count = 0;
  for await (const page of pages) {
    count += page.length;
    if (page.length > 0) yield `${table(head, page.map(row))}\n\n`;
  }
  yield `${counted(count, 'cancellation')}.\n`;
}
