/** One process: its mappings and its console. A mapping that cannot start is tried again, and holds up no other. */
import type { Config } from '../config/config.ts';
import { ConfigError } from '../config/error.ts';
import { messageOf } from '../lib/errors.ts';
import { MINUTE, SECOND } from '../lib/time/units.ts';
import { controller, nextTick, settlesWithin } from '../lib/time/wait.ts';
import { createCommon } from '../observe/runtime.ts';
import { startConsole } from './console/server.ts';
import { CLEAN_UP, openMapping, PATIENCE, type RunningMapping, type Slot, startMapping } from './mapping.ts';
import { isChosen } from './names.ts';
import { Shared } from './shared.ts';
import { reportUncaughtErrors } from './uncaught-errors.ts';
import type { Worker } from './worker-type.ts';

const BETWEEN_STARTS = 5 * SECOND;
const LONGEST_WAIT = 5 * MINUTE;
/** Once one mapping runs, the worker is ready after this long, however many are still starting. */
const FOR_THE_OTHERS = 10 * SECOND;

/** Only the command passes `uncaughtErrors`. In a shop's own process, they are the shop's to handle. */
type Options = { migrate: boolean; uncaughtErrors?: AsyncIterable<unknown[]> };

/** `ready` rejects, with all closed again, if no mapping can start. It may be stopped before that is known. */
export async function launchWorker(configs: Config[], options: Options): Promise<Worker & { ready: Promise<void> }> {
  const common = await createCommon(configs);
  const log = common.log.child({ name: configs.length === 1 ? configs[0]?.name : undefined });
  const stopping = controller();
  const shared = new Shared(configs, common, log, stopping.signal);
  const slots: Slot[] = configs.map((config) => ({ config }));
  // First, since a start can wait for minutes on a migration, and a liveness probe must not end it.
  const server = await startConsole(shared, slots);

  async function start(slot: Slot): Promise<RunningMapping> {
    const opened = await openMapping(shared, slot.config, options.migrate);
    stopping.signal.throwIfAborted();
    const running = await startMapping(shared, opened);
    slot.running = running;
    await (stopping.signal.aborted ? running.stop() : running.begun);
    return running;
  }

  async function keepStarting(slot: Slot, error: unknown): Promise<void> {
    const { name } = slot.config;
    let [last, wait] = [error, BETWEEN_STARTS / 2];
    while (!stopping.signal.aborted && !slot.running) {
      const failure = common.redact(messageOf(last));
      if (failure !== slot.failure)
        log.error({ mapping: name }, `${name} cannot start, and will be tried again. ${failure}`);
      slot.failure = failure;
      // Checking a configuration may rehearse on real orders, which must not be done every few seconds.
      wait = last instanceof ConfigError ? Math.min(2 * wait, LONGEST_WAIT) : BETWEEN_STARTS;
      await nextTick(wait, stopping.signal);
      if (!stopping.signal.aborted) await start(slot).catch((next: unknown) => (last = next));
    }
  }

  async function startAll(): Promise<void> {
    const starts = slots.map((slot) => {
      const started = start(slot);
      if (slots.length > 1) void started.catch((error: unknown) => keepStarting(slot, error));
      return started;
    });
    const first = await Promise.any(starts).catch(async ({ errors }: AggregateError) => {
      const restarted = slots.find(({ running }) => running)?.running;
      if (!restarted) await (stopped ??= shutDown());
      return restarted ?? Promise.reject(errors[0]);
    });
    await settlesWithin(FOR_THE_OTHERS, Promise.allSettled(starts));
    if (options.uncaughtErrors) void reportUncaughtErrors(first, first.alerts, options.uncaughtErrors);
    log.info({ console: server?.url }, 'worker ready');
  }

  async function shutDown(): Promise<void> {
    stopping.abort();
    const mappings = slots.flatMap(({ running }) => running ?? []);
    const queues = shared.queues.map((queue) => queue.close(PATIENCE));
    await Promise.all([...mappings.map((mapping) => mapping.stop()), ...queues]);
    server?.close();
    await settlesWithin(CLEAN_UP, Promise.allSettled(mappings.map(({ meter, journal }) => meter.write(journal))));
    await shared.close(CLEAN_UP);
  }

  async function stop(): Promise<void> {
    log.info('worker stopping');
    await shutDown();
    log.info('worker stopped');
  }

  let stopped: Promise<void> | undefined;
  return {
    ready: startAll(),
    async check(given, name) {
      if (stopped) throw new Error('The worker has been stopped.');
      const texts = given.map(idText);
      const chosen = slots.filter(({ config }) => isChosen(config, name));
      if (chosen.length === 0) throw new Error(`There is no mapping named "${name}".`);
      const checks = chosen.map(async ({ config, running }) => {
        if (!running) throw new Error(`${config.name} has not started.`);
        await running.check(texts);
      });
      await Promise.all(checks);
    },
    stop: () => (stopped ??= stop()),
  };
}

function idText(id: string | number | bigint): string {
  if (typeof id !== 'number' || Number.isSafeInteger(id)) return String(id);
  throw new TypeError(`${id} is not a safe integer, so it may have been rounded to another order's id. Pass a string.`);
}
