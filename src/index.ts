import { runWorker } from './app/worker.ts';
import type { Worker } from './app/worker-type.ts';
import { resolveConfig } from './config/resolve.ts';
import type { ConfigInput } from './config/schema.ts';

export type { Call } from './config/functions.ts';
export type { ConfigInput as Config, Worker };

/** Runs a worker in this process. `config` has the keys of `order-timeout.yaml`, and a `run` may be a function. */
export async function startWorker(config: ConfigInput): Promise<Worker> {
  return runWorker(await resolveConfig(config));
}
