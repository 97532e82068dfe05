/** A worker in a process of its own, for the tests, the demo, the benchmark and the chaos run. */
import { type ChildProcess, spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';

export type LogLine = { level: number; msg: string } & Record<string, unknown>;
export type ProcessOptions = {
  args?: string[];
  nodeArgs?: string[];
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  entry?: string;
};

const TSX = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;
const SOURCE_ENTRY = fileURLToPath(new URL('../src/app/cli/main.ts', import.meta.url));
/** Standard input closes however the parent ends, so the worker cannot outlive it. */
const DIE_WITH_PARENT = `data:text/javascript,process.stdin.on('end',()=>process.kill(process.pid,9)).resume().unref()`;

/** Node's arguments for the `order-timeout` command: from the source, unless `entry` is a built one. */
export function commandLine(entry = SOURCE_ENTRY): string[] {
  return entry.endsWith('.ts') ? ['--import', TSX, entry] : [entry];
}

export class WorkerProcess {
  readonly log: LogLine[] = [];
  /** Everything that it has printed. */
  output = '';
  /** Rejects, with the output, if it exits first. */
  readonly ready: Promise<LogLine>;
  readonly exited: Promise<number | null>;
  readonly child: ChildProcess;

  constructor(configFile: string, { args = [], nodeArgs = [], env, cwd, entry }: ProcessOptions = {}) {
    const argv = ['--import', DIE_WITH_PARENT, ...commandLine(entry), 'worker', '--config', configFile, ...args];
    const child = spawn(process.execPath, [...nodeArgs, ...argv], {
      cwd,
      env: { ...process.env, LOG_LEVEL: 'info', ...env },
    });
    this.child = child;
    this.exited = new Promise((resolve) => child.once('close', resolve));
    child.stderr.on('data', (chunk: Buffer) => {
      this.output += chunk.toString();
    });
    this.ready = new Promise((resolve, reject) => {
      createInterface(child.stdout).on('line', (text) => {
        this.output += `${text}\n`;
        if (!text.startsWith('{') || !text.endsWith('}')) return;
        const line = JSON.parse(text) as LogLine;
        this.log.push(line);
        if (line.msg === 'worker ready') resolve(line);
      });
      child.once('close', (code) => reject(new Error(`The worker exited with ${code}:\n${this.output}`)));
    });
    // Not every caller waits for it.
    this.ready.catch(() => {});
  }

  /** Resolves to the exit code. */
  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    this.child.kill(signal);
    return this.exited;
  }
}
