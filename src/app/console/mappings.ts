/** Which of the process's mappings a request is about, and what the console has read of each. */

import { baseNameOf } from '../../config/config.ts';
import { nameDatabase } from '../../db/first-contact.ts';
import { messageOf } from '../../lib/errors.ts';
import { type Facts, readFacts } from '../../observe/facts.ts';
import { UsageError } from '../../ops/context.ts';
import type { RunningMapping } from '../mapping.ts';
import type { ConsoleContext, Slot } from './context.ts';
import { SharedReads } from './shared-reads.ts';

export class Mappings {
  readonly slots: Slot[];
  readonly reads = new SharedReads();

  constructor(readonly context: ConsoleContext) {
    this.slots = context.slots;
  }

  /** The names to choose from, if there is a choice. The shards of one file count as one. */
  get baseNames(): string[] {
    return this.slots.length > 1 ? [...new Set(this.slots.map(({ config }) => baseNameOf(config)))] : [];
  }

  /** A mapping by its name, or the shards of one. Without a name, the only one. */
  named(name: string | undefined): [Slot, ...Slot[]] {
    const [first, ...others] = this.slots.filter(({ config }) =>
      [config.name, baseNameOf(config)].includes(name ?? config.name),
    );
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
      return this.context.shared.atLowPriority(slot.config, () => read(mapping));
    });
  }

  facts(slot: Slot): Promise<Facts> {
    return this.ask(slot, 'facts', ({ journal, config, outages }) => readFacts(journal, config, outages.lasting()));
  }

  describe({ config, running }: Slot, error: unknown): string {
    return this.context.shared.common.redact(
      `${running ? `${nameDatabase(config.database)}: ` : ''}${messageOf(error)}`,
    );
  }
}
