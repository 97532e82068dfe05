/** Why an order's attempt failed. Each code is also the `reason` by which its dead letters are grouped. */
import { formatDuration } from '../../wording.ts';

export const FAILURES = {
  'time-out': ({ ms }: { ms: number }) => `No answer within ${formatDuration(ms)}`,
  'order is gone': () =>
    "The step's rows were not recorded with the cancellation, and the order has been deleted since. Give back by hand what it held, and ignore this letter.",
  stopping: () => 'The worker is stopping',
};
