/**
 * The statements that an idle mapping repeats. The mappings of one database wake together and send them as one, so
 * that dozens of shards cost the server little more than one table.
 */
import type { Knex } from 'knex';
import { Batch } from '../../lib/batch.ts';
import { SECOND } from '../../lib/time/units.ts';
import { settlesWithin } from '../../lib/time/wait.ts';
import { select } from '../query.ts';
import { LEASE_MS, noteScans } from './mapping-state.ts';
import { type Pulse, readPulses } from './pulse.ts';
import { renewWorker } from './workers.ts';

const MOMENT_MS = 15;
const PATIENCE = SECOND / 2;

export class SharedStatements {
  readonly pulses: Batch<{ name: string; steps: string[] }, Pulse | undefined>;
  /** These answer whether it worked for all. If not, each mapping goes on with statements of its own. */
  readonly renewals: Record<'leading' | 'following', Batch<string, boolean>>;
  readonly scans: Batch<string, boolean>;
  private readonly values: Batch<string, unknown>;

  /** `shared` is whether the database has several mappings in this process. */
  constructor(
    db: Knex,
    workerId: string,
    readonly shared: boolean,
  ) {
    const moment = shared ? MOMENT_MS : 0;
    const forAll = (run: (names: string[]) => Promise<unknown>): Batch<string, boolean> =>
      new Batch(moment, async (names) => {
        const worked = await run(names).catch((error: unknown) => (shared ? false : Promise.reject(error)));
        return names.map(() => worked !== false);
      });
    this.pulses = new Batch(moment, (asked) => readPulses(db, asked));
    this.renewals = {
      leading: forAll((names) => renewWorker(db, names, workerId, LEASE_MS)),
      following: forAll((names) => renewWorker(db, names, workerId)),
    };
    this.scans = forAll((names) => noteScans(db, names));
    this.values = new Batch(moment, async (all) => {
      const [row = {}] = await select(db, `SELECT ${all.map((sql, index) => `${sql} AS v${index}`).join()}`);
      return Object.values(row);
    });
  }

  /** The value of a cheap expression. `undefined` if some mapping's has failed or is slow, which must hold up no other. */
  async peek(sql: string): Promise<string | undefined> {
    const answer = this.values.ask(sql).then(String, () => undefined);
    return (await settlesWithin(PATIENCE, answer)) ? answer : undefined;
  }

  /** Whether the query surely has no row, so that the work which it stands for can be left out. A lone mapping never asks. */
  async findsNone(query: () => string): Promise<boolean> {
    return this.shared && (await this.peek(`EXISTS (${query()})`)) === '0';
  }
}
