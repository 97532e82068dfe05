/** An error that a `run` module leaves uncaught would end the process, and do so again after every restart. */
import { type Config, calleesOf } from '../config/config.ts';
import { classifyThrown, Failure } from '../lib/failure.ts';
import { MINUTE } from '../lib/time/units.ts';
import type { Alerts } from '../observe/alerts/alerts.ts';
import { problemOf, STATUS } from '../observe/problems/problem.ts';
import type { Runtime } from '../observe/runtime.ts';

export function runsModules(config: Config): boolean {
  return calleesOf(config).some(({ kind }) => kind === 'run');
}

/** `uncaughtErrors` are the arguments of the process's `uncaughtException` events. */
export async function reportUncaughtErrors(
  { log, redact }: Runtime,
  alerts: Alerts,
  uncaughtErrors: AsyncIterable<unknown[]>,
): Promise<void> {
  let alertAt = 0;
  for await (const [error] of uncaughtErrors) {
    const failure = classifyThrown(error);
    const reason = redact(failure instanceof Failure ? failure.reason : failure.name);
    // Its message may quote anything.
    const where = redact((error instanceof Error && /^ +(at .*:\d+\)?)$/m.exec(error.stack ?? '')?.[1]) || '');
    log.error({ reason, where }, 'an error was not handled; work goes on');
    if (performance.now() < alertAt) continue;
    alertAt = performance.now() + 10 * MINUTE;
    const trouble = { kind: 'stray-error', reason, quote: where } as const;
    alerts.notifyWithoutMysql(problemOf({ key: 'stray-error', level: 'warning', command: STATUS, trouble }));
  }
}
