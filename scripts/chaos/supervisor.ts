/** Keeps one worker running, as a process manager would, and notes when it ends in a way that it should not. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkerProcess } from '../worker-process.ts';

const STOPS_WITHIN = 25_000;

export class Supervisor {
  readonly processes: WorkerProcess[] = [];
  readonly complaints: string[] = [];
  private current?: WorkerProcess;

  constructor(private readonly spawn: () => WorkerProcess) {}

  get ready(): boolean {
    return this.current !== undefined && wasReady(this.current);
  }

  get leading(): boolean {
    return this.current?.log.findLast(({ msg }) => msg.includes('runs the triggers'))?.msg.startsWith('this') ?? false;
  }

  start(): void {
    const worker = this.spawn();
    this.current = worker;
    this.processes.push(worker);
    void this.restartAfter(worker);
  }

  /** It stays away until `start`. */
  async stop(signal: 'SIGTERM' | 'SIGKILL'): Promise<void> {
    const { current: worker, ready } = this;
    this.current = undefined;
    if (!worker) return;
    const limit = setTimeout(() => worker.child.kill('SIGKILL'), STOPS_WITHIN);
    const code = await worker.stop(signal);
    clearTimeout(limit);
    if (signal === 'SIGTERM' && ready && code !== 0) {
      this.complaints.push(`process ${worker.child.pid} did not exit with 0 within 25 s of SIGTERM`);
    }
  }

  async freeze(ms: number): Promise<void> {
    const child = this.current?.child;
    child?.kill('SIGSTOP');
    await sleep(ms);
    child?.kill('SIGCONT');
  }

  private async restartAfter(worker: WorkerProcess): Promise<void> {
    const code = await worker.exited;
    // A worker may refuse to start while MySQL is away. Once it is ready, nothing may bring it down.
    if (this.current === worker && wasReady(worker)) {
      this.complaints.push(`process ${worker.child.pid} exited by itself with ${code}: ${worker.output.slice(-500)}`);
    }
    await sleep(1000);
    if (this.current === worker) this.start();
  }
}

function wasReady(worker: WorkerProcess): boolean {
  return worker.log.some(({ msg }) => msg === 'worker ready');
}
