/**
 * A hot row is never free: it passes from one waiting checkout to the next. To get it, a group must wait too, and it
 * does so before it holds or writes anything else.
 *
 * Waiting for one row is harmless. While it holds one and waits for a second, the group is still lighter than any
 * checkout that has written a row, so a deadlock kills the group, which costs nothing. From the third on that is no
 * longer so, and only locking in the checkouts' own direction is safe. So it waits for as few rows as will do, and for
 * more than two only after many tries with pairs in one direction, without a death. Where checkouts keep to no
 * direction, that never comes, and the orders wait until the rush is over.
 */
import type { Knex } from 'knex';
import { Busy, Locks, nameOf, type Target } from '../db/shop/targets.ts';
import { classifySql, Failure, isLockConflict } from '../lib/failure.ts';
import { SECOND } from '../lib/time/units.ts';
import { sleep } from '../lib/time/wait.ts';

/** After so many misses with one row, it waits for two. */
const SINGLE_TRIES = 6;
/** So many misses with pairs, and no deadlock, prove a direction: `atFirst`, or `perDeath` for each deadlock so far. */
const PAIR_TRIES = { atFirst: 48, perDeath: 16 };
/**
 * How long it holds its first row before it asks for the second. A checkout that locks the other way round then starts
 * to wait first, and in a tie InnoDB kills the last to wait.
 */
const LINGER_MS = 5;
/** What it has learnt holds while a sale lasts, and is forgotten after this long without a wait. */
const MEMORY = 5 * SECOND;

/** It names the rows that are worth waiting for again. A row that outlasts the wait is not hot, but stuck. */
export class WaitFailed extends Busy {}

export class Waits {
  private waitFor: Target[] = [];
  private busy: Target[] = [];
  private misses = 0;
  private deaths = 0;
  private turn = 0;
  private descending = false;
  private lastAt = 0;

  /** Chooses what the next group waits for, out of the rows that its leading order has found busy. */
  choose(busy: Target[], now = performance.now()): Target[] {
    if (now - this.lastAt > MEMORY) [this.misses, this.deaths] = [0, 0];
    this.lastAt = now;
    this.busy = busy.toSorted((a, b) => nameOf(a).localeCompare(nameOf(b), 'en', { numeric: true }));
    const count = this.misses < SINGLE_TRIES ? 1 : this.directionIsProven ? busy.length : 2;
    // Each row has its turn, since the one that checkouts lock first opens the way to all the others.
    const first = this.turn++ % busy.length;
    this.waitFor = this.busy.filter((_, index) => (index - first + busy.length) % busy.length < count);
    if (this.descending) this.waitFor.reverse();
    return this.waitFor;
  }

  /** Throws `WaitFailed` unless it then holds every row that the leading order had found busy. */
  async waitForRows(trx: Knex): Promise<void> {
    try {
      for (const [index, { table, key }] of this.waitFor.entries()) {
        if (index === 1) await sleep(LINGER_MS);
        await table.find(trx, [key], 'wait');
      }
    } catch (error) {
      const failure = classifySql(error);
      if (!(failure instanceof Failure && isLockConflict(failure))) throw failure;
      if (failure.reason !== 'deadlock') throw new WaitFailed([]);
      this.observe('died');
      throw new WaitFailed(this.waitFor);
    }
    const [locks, others] = [new Locks(trx), this.busy.filter((row) => !this.waitFor.includes(row))];
    await locks.take(others);
    const missed = locks.busyAmong(others).length > 0;
    this.observe(missed ? 'missed' : 'won');
    if (missed) throw new WaitFailed(this.waitFor);
  }

  observe(result: 'won' | 'missed' | 'died'): void {
    if (result === 'died') {
      this.descending = !this.descending;
      this.deaths++;
      this.misses = SINGLE_TRIES;
    } else if (result === 'missed') this.misses++;
    else if (!this.directionIsProven) this.misses = this.misses < SINGLE_TRIES ? 0 : SINGLE_TRIES;
  }

  private get directionIsProven(): boolean {
    return this.misses >= SINGLE_TRIES + (this.deaths * PAIR_TRIES.perDeath || PAIR_TRIES.atFirst);
  }
}
