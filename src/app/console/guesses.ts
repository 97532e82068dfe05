/**
 * Slows the guessing of the password. After a wrong one, every further login from that address waits its turn, the
 * right one too, or the wait itself would tell them apart. Other addresses never wait.
 */
import { Mutex } from 'async-mutex';
import { MINUTE } from '../../lib/time/units.ts';
import { sleep } from '../../lib/time/wait.ts';
import type { Log } from '../../observe/log.ts';

const PENALTY_MS = 250;
const MAX_WAITING = 40;

export class Guesses {
  private readonly lines = new Map<string, { turn: Mutex; length: number }>();
  private wrong = 0;
  private logAt = 0;

  constructor(private readonly log: Log) {}

  /** Resolves when the login may be answered: to `false` if too many wait, and it must not be. */
  async awaitTurn(address: string, right: boolean): Promise<boolean> {
    const line = this.lines.get(address) ?? { turn: new Mutex(), length: 0 };
    if (!right) this.count(address);
    if (line.length >= MAX_WAITING) return false;
    this.lines.set(address, line);
    line.length++;
    await line.turn.runExclusive(() => (right ? undefined : sleep(PENALTY_MS)));
    if (--line.length === 0) this.lines.delete(address);
    return true;
  }

  private count(address: string): void {
    this.wrong++;
    if (performance.now() < this.logAt) return;
    this.logAt = performance.now() + MINUTE;
    this.log.warn({ address, sinceStart: this.wrong }, 'a wrong password for the console');
  }
}
