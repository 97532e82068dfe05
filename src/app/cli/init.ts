import { dirname } from 'node:path';
import { loadDatabaseAddress } from '../../config/load.ts';
import { UsageError } from '../../ops/context.ts';
import { init } from '../../ops/init/init.ts';
import { plain, styled, table } from './output.ts';
import type { Session } from './session.ts';

export async function writeConfig(session: Session, options: { database?: string; table?: string }): Promise<void> {
  const [file = 'order-timeout.yaml', second] = session.options.config ?? [];
  if (second) throw new UsageError('init writes one file. Give --config once.');
  const { database, table: ordersTable } = options;
  const address = await loadDatabaseAddress(database, dirname(file));
  const written = await init(address, file, ordersTable, session.options.name);
  const { DATABASE_URL, REDIS_URL } = process.env;
  session.report(written, ({ guessed, open, toConfirm, notFound }) => [
    `Wrote ${plain(file)}, with these guesses. Check each against the shop's code.\n`,
    table([], Object.entries(guessed)),
    '',
    ...Object.entries(toConfirm).map(([key, value]) =>
      styled(
        'yellow',
        `This guess moves stock, and runs only once you confirm it in the file:\n  ${key}: ${plain(value)}\n`,
      ),
    ),
    `Not found:\n${notFound.map((line) => `  ${line}\n`).join('')}`,
    open.length > 0 && styled('yellow', `The database cannot tell these. Fill them in: ${open.join(', ')}`),
    database !== undefined &&
      database !== DATABASE_URL &&
      'The file holds no password, so set DATABASE_URL to that URL, in the environment or in .env.',
    !REDIS_URL && "Set REDIS_URL to the shop's Redis, in the environment or in .env: redis://host:6379/0",
    `Next: ${session.suggest('order-timeout doctor')}`,
  ]);
}
