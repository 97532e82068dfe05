/** Which of the process's mappings a request is about, and what the console has read of each. */
import { baseNameOf } from '../../config/config.ts';
import { nameDatabase } from '../../db/first-contact.ts';
import type { Words } from '../../lib/words/english.ts';
import { say } from '../../lib/words/text.ts';
import { type Facts, readFacts } from '../../observe/facts.ts';
import { mysqlText } from '../../observe/outages.ts';
import { UsageError } from '../../ops/context.ts';
import type { RunningMapping, Slot } from '../mapping.ts';
import { isChosen, onePerFile } from '../names.ts';
import type { Shared } from '../shared.ts';
import { SharedReads } from './shared-reads.ts';

export class Mappings {
  readonly reads = new SharedReads();
  /** The names to choose from, if there is a choice. The shards of one file count as one. */
  readonly baseNames: string[];

  constructor(
    readonly shared: Shared,
    readonly slots: Slot[],
  ) {
    this.baseNames = slots.length > 1 ? onePerFile(shared.configs).map(baseNameOf) : [];
  }

  /** A mapping by its name, or the shards of one. Without a name, the only one. */
  named(name: string | undefined): [Slot, ...Slot[]] {
    const [first, ...others] = this.slots.filter(({ config }) => isChosen(config, name));
    if (!first || (name === undefined && others[0])) throw new UsageError('Name one of the mappings of this worker.');
    return [first, ...others];
  }

  running({ config, running, failure }: Slot): RunningMapping {
    if (running) return running;
    throw new Error(failure ?? `${config.name} is still starting.`);
  }

  /** Asks one question of one mapping, beside the same question to all the others. */
  ask<Answer>(slot: Slot, question: string, read: (mapping: RunningMapping) => Promise<Answer>): Promise<Answer> {
    return this.reads.get(`${slot.config.name} ${question}`, async () => {
      const mapping = this.running(slot);
      return this.shared.atLowPriority(slot.config, () => read(mapping));
    });
  }

  facts(slot: Slot): Promise<Facts> {
    return this.ask(slot, 'facts', ({ journal, config, outages }) => readFacts(journal, config, outages.lasting()));
  }

  describe({ config, running }: Slot, error: unknown, words: Words): string {
    const quote = mysqlText(error);
    return this.shared.common.redact(
      say(running ? { code: 'at', where: nameDatabase(config.database), quote } : quote, words),
    );
  }
}
