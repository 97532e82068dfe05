/**
 * All that an idle mapping sends goes through its database's gate. Loops wake together, and the gate sends what they
 * ask as one statement, so that dozens of shards cost the server little more than one table.
 */
import type { Knex } from 'knex';
import { Batch } from '../../lib/batch.ts';
import { SECOND } from '../../lib/time/units.ts';
import { settlesWithin } from '../../lib/time/wait.ts';
import { select } from '../query.ts';
import { LEASE_MS, noteScans } from './mapping-state.ts';
import { type MappingSummary, readSummaries } from './summary.ts';
import { renewWorker } from './workers.ts';

const GATHER_MS = 15;
const PATIENCE = SECOND / 2;

export class Gate {
  readonly summaries: Batch<{ name: string; steps: string[] }, MappingSummary | undefined>;
  /** These two answer whether the shared statement worked for all. If not, each mapping sends one of its own. */
  readonly renewals: Record<'leading' | 'following', Batch<string, boolean>>;
  readonly scans: Batch<string, boolean>;
  /** Whether a cheap query has a row. If one fails, so do all that were sent with it. */
  readonly finds: Batch<string, boolean>;

  /** `shared` is whether the database has several mappings in this process. */
  constructor(
    db: Knex,
    workerId: string,
    readonly shared: boolean,
  ) {
    const gatherMs = shared ? GATHER_MS : 0;
    const forAll = (run: (names: string[]) => Promise<unknown>): Batch<string, boolean> =>
      new Batch(gatherMs, async (names) => {
        const worked = await run(names).catch((error: unknown) => (shared ? false : Promise.reject(error)));
        return names.map(() => worked !== false);
      });
    this.summaries = new Batch(gatherMs, (asked) => readSummaries(db, asked));
    this.renewals = {
      leading: forAll((names) => renewWorker(db, names, workerId, LEASE_MS)),
      following: forAll((names) => renewWorker(db, names, workerId)),
    };
    this.scans = forAll((names) => noteScans(db, names));
    this.finds = new Batch(GATHER_MS, async (queries) => {
      const [row = {}] = await select(db, `SELECT ${queries.map((sql, at) => `EXISTS (${sql}) AS v${at}`).join()}`);
      return Object.values(row).map((value) => Number(value) === 1);
    });
  }

  /**
   * `false` if the query surely has no row, so that the work which it stands for can be left out. Another mapping's
   * question may fail or be slow, and that must hold up no work.
   */
  async mayFind(query: string): Promise<boolean> {
    const answer = this.finds.ask(query).catch(() => true);
    return (await settlesWithin(PATIENCE, answer)) ? answer : true;
  }
}
