import { on } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import type { Session } from './session.ts';

const V8_FLAGS = [
  // With memory to spare, V8 lets both young and old garbage grow to several times what is live before it collects.
  '--semi-space-growth-factor=1',
  '--heap-growing-percent=50',
  // A burst makes much code hot at once. Compiling it with the usual inlining costs more CPU than that saves.
  '--max-inlined-bytecode-size-cumulative=60',
];

export async function runWorker(session: Session, options: { migrate: boolean; shadow?: boolean }): Promise<void> {
  // Signals may come twice, as when a terminal and a process manager both pass one on.
  const signalled = new Promise<undefined>((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => resolve(undefined));
  });
  for (const flag of V8_FLAGS) setFlagsFromString(flag);
  const { launchWorker } = await import('../worker.ts');
  const { runsModules } = await import('../uncaught-errors.ts');
  // From before the modules are loaded. Node raises an unhandled rejection as this event too.
  const uncaughtErrors = on(process, 'uncaughtException');
  const starting = session.configs().then(async (configs) => {
    if (options.shadow || !configs.some(runsModules)) await uncaughtErrors.return?.();
    if (options.shadow)
      return { ready: undefined, ...(await (await import('../shadow.ts')).runShadow(configs, options)) };
    return launchWorker(configs, { ...options, uncaughtErrors });
  });
  // A start that hangs on a server must not outlast the signal.
  const worker = await Promise.race([starting, signalled]);
  await Promise.race([worker?.ready, signalled]);
  await signalled;
  await worker?.stop();
}
