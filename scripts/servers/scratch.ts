/**
 * A folder, and one process at a time working in it. Neither outlives this Node process, however it ends.
 *
 * Exit handlers do not run after SIGKILL, so a small shell does the sweeping. It reads process ids from a pipe,
 * and when the pipe closes it kills the last one and deletes the folder.
 */
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const SWEEP = `
  while read -r line; do last=$line; done
  [ "$last" = keep ] && exit
  [ -n "$last" ] && kill -s KILL -- "-$last"
  rm -rf "$1" || { sleep 1; rm -rf "$1"; }`;

const START_TIMEOUT_MS = 120_000;

export interface Executable {
  path: string;
  env?: NodeJS.ProcessEnv;
}

export class Scratch {
  readonly dir: string;
  readonly #log: string;
  readonly #sweeper: ChildProcess;
  #running: ChildProcess | undefined;

  constructor(name: string, parent: string = tmpdir()) {
    this.dir = mkdtempSync(join(parent, `order-timeout-${name}-`));
    this.#log = join(this.dir, 'output.log');
    this.#sweeper = spawn('/bin/sh', ['-c', SWEEP, 'sweep', this.dir], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.#sweeper.unref();
    if (this.#sweeper.stdin instanceof Socket) this.#sweeper.stdin.unref();
  }

  get pid(): number {
    const pid = this.#running?.pid;
    if (pid === undefined) throw new Error(`Nothing is running in ${this.dir}.`);
    return pid;
  }

  /** Runs a command to its end. */
  async run(executable: Executable, args: string[]): Promise<void> {
    const child = await this.#spawn(executable, args);
    await once(child, 'exit');
    if (child.exitCode !== 0) throw this.#failure(`${executable.path} failed`);
  }

  /** Starts a server and waits until it prints `ready`. Probing its port could reach somebody else's server. */
  async serve(executable: Executable, args: string[], ready: RegExp): Promise<void> {
    const child = await this.#spawn(executable, args);
    child.unref();
    const giveUpAt = Date.now() + START_TIMEOUT_MS;
    while (!ready.test(readFileSync(this.#log, 'utf8'))) {
      if (this.#running !== child || Date.now() > giveUpAt) throw this.#failure(`${executable.path} did not start`);
      await sleep(20);
    }
  }

  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    const child = this.#running;
    if (child?.pid === undefined) return;
    child.ref();
    process.kill(-child.pid, signal);
    await once(child, 'exit');
  }

  async remove(): Promise<void> {
    await this.stop('SIGKILL');
    await this.#dismissSweeper('');
  }

  /** Lets the folder stay after all. */
  async keep(): Promise<void> {
    await this.#dismissSweeper('keep');
  }

  async #spawn({ path, env }: Executable, args: string[]): Promise<ChildProcess> {
    if (this.#running) throw new Error(`Stop the process in ${this.dir} before starting another.`);
    const log = openSync(this.#log, 'w');
    // Its own process group keeps Ctrl-C away from a server while its clients are still shutting down.
    const child = spawn(path, args, {
      cwd: this.dir,
      env: { ...process.env, ...env },
      detached: true,
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    if (child.pid !== undefined) {
      this.#running = child;
      this.#sweeper.stdin?.write(`${child.pid}\n`);
      child.once('exit', () => {
        this.#running = undefined;
        // The id may now pass to a stranger.
        this.#sweeper.stdin?.write('\n');
      });
    }
    await once(child, 'spawn');
    return child;
  }

  async #dismissSweeper(lastLine: string): Promise<void> {
    if (!this.#sweeper.stdin?.writable) return;
    this.#sweeper.ref();
    this.#sweeper.stdin.end(`${lastLine}\n`);
    await once(this.#sweeper, 'exit');
  }

  #failure(what: string): Error {
    const lastLines = readFileSync(this.#log, 'utf8').trimEnd().split('\n').slice(-15);
    return new Error(`${what}:\n${lastLines.join('\n')}`);
  }
}
