import { baseNameOf, type Config } from '../config/config.ts';
import { groupBy } from '../lib/lists.ts';

/** Whether `name` chooses this mapping. A file's name chooses all its shards, and no name chooses every mapping. */
export function isChosen(config: Config, name: string | undefined): boolean {
  return name === undefined || name === config.name || name === baseNameOf(config);
}

/** One mapping of each file, which stands for all its shards. */
export function onePerFile(configs: Config[]): Config[] {
  return [...groupBy(configs, baseNameOf).values()].map(([first]) => first);
}
