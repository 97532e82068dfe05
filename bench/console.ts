import type { WorkerProcess } from '../scripts/worker-process.ts';

export async function readConsole(worker: WorkerProcess, path: string): Promise<string> {
  const response = await fetch(new URL(path, String((await worker.ready).console)));
  if (!response.ok) throw new Error(`The worker answered ${path} with ${response.status}.`);
  return response.text();
}
