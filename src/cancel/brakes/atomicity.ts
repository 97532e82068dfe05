/**
 * A cancellation must commit or roll back as a whole. A procedure that commits breaks that, and so does a trigger that
 * writes to a table without transactions. What the catalogue shows is refused at the start. For the rest, the
 * transaction looks for signs.
 */
import { randomUUID } from 'node:crypto';
import type { Knex } from 'knex';
import { ConfigError } from '../../config/error.ts';
import type { JournalContext } from '../../db/journal/journal.ts';
import { execute, select } from '../../db/query.ts';
import type { Footprint } from '../../db/shop/footprint.ts';
import type { StoredCode } from '../../db/stored-code.ts';
import { propertyOf } from '../../lib/errors.ts';
import { classifySql, isLockConflict, Outage } from '../../lib/failure.ts';
import { SECOND } from '../../lib/time/units.ts';
import type { Message } from '../../lib/words/text.ts';
import type { Reached } from '../programs.ts';
import { brakesOf, settle } from './life-cycle.ts';

const NO_SUCH_SAVEPOINT = 1305;
const NOT_ROLLED_BACK = 1196;
const BETWEEN_LOOKS = 10 * SECOND;

export function refuseBrokenTransactions(programs: Reached[], code: StoredCode, source: string): void {
  for (const { name, commits, writes } of programs) {
    const plain = writes.find((table) => code.untransactional.includes(table));
    const harm = commits
      ? `ends the transaction with ${commits}. Take that out`
      : plain && `writes to ${plain}, a table without transactions. Convert that to InnoDB`;
    if (harm)
      throw new ConfigError(
        `${source}: a cancellation runs ${name}, which ${harm}, or a failure could leave half of one.`,
      );
  }
}

export function callsProcedure({ statement }: Footprint): boolean {
  return statement.verb === 'CALL';
}

export class Atomicity {
  private readonly calls: boolean;
  private lookAt = 0;
  private sign?: Message;

  constructor(private readonly context: JournalContext & { writes: Footprint[] }) {
    this.calls = context.writes.some(callsProcedure);
  }

  /** Looks for signs after `write`: always if it fails or calls a procedure, and otherwise now and then. */
  async watch<Result>(trx: Knex, ids: string[], write: () => Promise<Result>): Promise<Result> {
    if (this.calls) await execute(trx, 'SAVEPOINT whole');
    const result = await write().catch(async (error: unknown) => {
      const failure = classifySql(error);
      // An outage or a deadlock may have rolled the transaction back, which would look like a commit.
      if (!(failure instanceof Outage || isLockConflict(failure))) await this.look(trx, ids);
      throw error;
    });
    if (this.calls || performance.now() >= this.lookAt) await this.look(trx, ids);
    return result;
  }

  /** Call it once the transaction has ended, whose rollback would take the brake with it. */
  async brakeOnSigns(): Promise<void> {
    const { sign } = this;
    const { config, journal } = this.context;
    this.sign = undefined;
    // Each sign is a new harm, whatever a person has accepted before.
    if (sign)
      await settle(journal, brakesOf(config).notAtomic, { kind: 'harm', evidence: sign, subject: randomUUID() });
  }

  private async look(trx: Knex, [order = '']: string[]): Promise<void> {
    this.lookAt = performance.now() + BETWEEN_LOOKS;
    try {
      if (this.calls) await execute(trx, 'RELEASE SAVEPOINT whole');
      // This undoes nothing, but draws the warning that a real rollback would.
      await execute(trx, 'SAVEPOINT nothing');
      await execute(trx, 'ROLLBACK TO nothing');
    } catch (error) {
      if (propertyOf(error, 'errno') !== NO_SUCH_SAVEPOINT) throw error;
      this.sign = { code: 'a procedure commits', order };
      return;
    }
    if ((await select(trx, 'SHOW WARNINGS')).some(({ Code }) => Number(Code) === NOT_ROLLED_BACK))
      this.sign = { code: 'a table has no transactions', order };
  }
}
