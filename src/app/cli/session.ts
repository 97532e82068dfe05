/** Opens what a command needs, and closes it afterwards. */
import { hostname } from 'node:os';
import { Command } from 'commander';
import type { Shop } from '../../cancel/shop.ts';
import { baseNameOf, type Config } from '../../config/config.ts';
import { loadConfigs } from '../../config/load.ts';
import { connectDatabase } from '../../db/connect.ts';
import type { Journal } from '../../db/journal/journal.ts';
import { requireOwnName } from '../../db/journal/mapping-state.ts';
import { requireMigrated } from '../../db/journal/migrate.ts';
import { MINUTE } from '../../lib/time/units.ts';
import type { Text } from '../../lib/words/text.ts';
import { type JournalContext, type ShopContext, UsageError } from '../../ops/context.ts';

/** The whole command line. It knows the secrets that its command has loaded, so that no error shows one. */
export class Program extends Command {
  secrets: string[] = [];
}

function programOf(command: Command): Program {
  return command instanceof Program ? command : programOf(command.parent!);
}

/** The mappings that `--config` and `--name` choose. */
export async function configsOf(command: Command, { redis = true } = {}): Promise<Config[]> {
  const { config: paths, name } = command.optsWithGlobals<{ config?: string[]; name?: string }>();
  const all = await loadConfigs(paths, { redis });
  programOf(command).secrets = all.flatMap(({ secrets }) => secrets);
  const chosen = all.filter((config) => name === undefined || [config.name, baseNameOf(config)].includes(name));
  if (chosen.length === 0) throw new UsageError(`There is no mapping "${name}". The mappings are: ${namesOf(all)}.`);
  return chosen;
}

/** A command stands for the one mapping that it chooses. */
type Choice = Command | Config;

async function configOf(choice: Choice, options: { redis: boolean }): Promise<Config> {
  return 'orders' in choice ? choice : onlyOne(await configsOf(choice, options));
}

export function onlyOne(configs: Config[]): Config {
  if (configs[0] && configs.length === 1) return configs[0];
  throw new UsageError(`Choose one mapping with --name: ${namesOf(configs)}.`);
}

function namesOf(configs: Config[]): string {
  return configs.map(({ name }) => name).join(', ');
}

/** Who ran the command, for the record of operators' actions. */
export function commandSource(): Text {
  return {
    code: 'from a command',
    user: `${process.env.SUDO_USER ?? process.env.USER ?? process.env.USERNAME ?? 'unknown'}@${hostname()}`,
  };
}

/** `migrated: false` is for commands that also work before the worker's own tables exist. */
export async function withJournal<Result>(
  choice: Choice,
  work: (context: JournalContext) => Promise<Result>,
  { migrated = true, redis = true } = {},
): Promise<Result> {
  const config = await configOf(choice, { redis });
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
  choice: Choice,
  work: (context: JournalContext & Shop) => Promise<Result>,
  options?: { migrated?: boolean; redis?: boolean },
): Promise<Result> {
  const open = async (context: JournalContext): Promise<Result> => {
    const { openShop } = await import('../../cancel/shop.ts');
    return work({ ...context, ...(await openShop(context.journal.db, context.config)) });
  };
  return withJournal(choice, open, options);
}

export function withShop<Result>(
  choice: Choice,
  work: (context: ShopContext) => Promise<Result>,
  options?: { migrated: boolean },
): Promise<Result> {
  const withRedis = async (context: JournalContext & Shop): Promise<Result> => {
    const { connectRedis, firstAttempt } = await import('../../lib/redis/connect.ts');
    const redis = connectRedis(context.config.redis);
    try {
      await firstAttempt(redis);
      return await work({ ...context, redis });
    } finally {
      redis.disconnect();
    }
  };
  return withTables(choice, withRedis, options);
}
