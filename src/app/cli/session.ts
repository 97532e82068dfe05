/** What a command works with: the mappings that it has chosen, their connections, and its report. */
import { hostname } from 'node:os';
import type { Shop } from '../../cancel/shop.ts';
import type { Config } from '../../config/config.ts';
import { loadConfigs } from '../../config/load.ts';
import { connectDatabase } from '../../db/connect.ts';
import type { Journal } from '../../db/journal/journal.ts';
import { requireOwnName } from '../../db/journal/mapping-state.ts';
import { requireMigrated } from '../../db/journal/migrate.ts';
import { redactor } from '../../lib/secrets.ts';
import { MINUTE } from '../../lib/time/units.ts';
import { shellWord } from '../../lib/wording.ts';
import type { Text } from '../../lib/words/text.ts';
import { type JournalContext, type ShopContext, UsageError } from '../../ops/context.ts';
import { isChosen } from '../names.ts';
import { joined, type Lines } from './output.ts';

/** Who ran the command, for the record of operators' actions. */
export const SOURCE: Text = {
  code: 'from a command',
  user: `${process.env.SUDO_USER ?? process.env.USER ?? process.env.USERNAME ?? 'unknown'}@${hostname()}`,
};

export class Session {
  /** Hides the secrets of the files that have been loaded. */
  redact = redactor([]);

  constructor(readonly options: { config?: string[]; name?: string; json?: boolean }) {}

  /** The mappings that `--config` and `--name` choose. */
  async configs({ redis = true } = {}): Promise<Config[]> {
    const { config: paths, name } = this.options;
    const all = await loadConfigs(paths, { redis });
    this.redact = redactor(all.flatMap(({ secrets }) => secrets));
    const chosen = all.filter((config) => isChosen(config, name));
    if (chosen.length === 0) throw new UsageError(`There is no mapping "${name}". The mappings are: ${namesOf(all)}.`);
    return chosen;
  }

  /** Adds this command's `--config` to one that it suggests, which would otherwise act on another file's orders. */
  suggest(command: string): string {
    return [command, ...(this.options.config ?? []).map((path) => `--config ${shellWord(path)}`)].join(' ');
  }

  /** Prints the lines for a person, or with `--json` the result for a program. */
  report<Result>(result: Result, lines: (result: Result) => Lines): void {
    console.log(this.options.json ? JSON.stringify(result, null, 2) : joined(lines(result)));
  }
}

export function onlyOne(configs: Config[]): Config {
  if (configs[0] && configs.length === 1) return configs[0];
  throw new UsageError(`Choose one mapping with --name: ${namesOf(configs)}.`);
}

function namesOf(configs: Config[]): string {
  return configs.map(({ name }) => name).join(', ');
}

/** `migrated: false` is for commands that also work before the worker's own tables exist. */
export async function withJournal<Result>(
  config: Config,
  work: (context: JournalContext) => Promise<Result>,
  { migrated = true } = {},
): Promise<Result> {
  const journal = await openJournal(config, migrated);
  return work({ config, journal }).finally(() => journal.db.destroy());
}

export async function openJournal(config: Config, migrated = true): Promise<Journal> {
  // A command may have to walk a large table, and somebody is there to give up on it.
  const db = await connectDatabase(config.database, {
    ...config.limits,
    timezone: config.orders.timezone,
    silenceMs: 30 * MINUTE,
  });
  const journal = { db, name: config.name };
  try {
    if (migrated) await requireMigrated(db).then(() => requireOwnName(journal, config));
    return journal;
  } catch (error) {
    await db.destroy();
    throw error;
  }
}

export function withTables<Result>(
  config: Config,
  work: (context: JournalContext & Shop) => Promise<Result>,
  options?: { migrated: boolean },
): Promise<Result> {
  const open = async (context: JournalContext): Promise<Result> => {
    const { openShop } = await import('../../cancel/shop.ts');
    return work({ ...context, ...(await openShop(context.journal.db, config)) });
  };
  return withJournal(config, open, options);
}

export function withShop<Result>(
  config: Config,
  work: (context: ShopContext) => Promise<Result>,
  options?: { migrated: boolean },
): Promise<Result> {
  const withRedis = async (context: JournalContext & Shop): Promise<Result> => {
    const { connectRedis, firstAttempt } = await import('../../lib/redis/connect.ts');
    const redis = connectRedis(config.redis);
    try {
      await firstAttempt(redis);
      return await work({ ...context, redis });
    } finally {
      redis.disconnect();
    }
  };
  return withTables(config, withRedis, options);
}
