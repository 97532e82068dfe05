import type { Call } from '../config/functions.ts';
import type { Outgoing } from './attempt.ts';
import type { Event } from './call.ts';

/** A function of the shop's. One that ignores its signal is left to run on past its time-out. */
export function runCall(target: { run: (call: Call) => unknown; timeout: number }, event: Event): Outgoing<unknown> {
  const { traceId: _, ...call } = event;
  return {
    describe: () => `run ${JSON.stringify(call)}`,
    timeout: target.timeout,
    // A copy, so that nothing which the function does to it can spoil the record of its failure.
    send: async (signal) => target.run({ ...structuredClone(call), signal }),
  };
}
