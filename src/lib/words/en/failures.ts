/** Why an order's attempt failed. Each code is also the `reason` by which its dead letters are grouped. */
import { formatDuration } from '../../wording.ts';

export const FAILURES = {
  'time-out': ({ ms }: { ms: number }) => `No answer within ${formatDuration(ms)}`,
  stopping: () => 'The worker is stopping',
};
