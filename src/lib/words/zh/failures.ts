import type * as en from '../en/failures.ts';
import { duration } from './quantities.ts';

export const FAILURES: typeof en.FAILURES = {
  'time-out': ({ ms }) => `${duration(ms)}内没有响应`,
  stopping: () => 'worker 正在停止',
};

const REASONS: Record<keyof typeof FAILURES, string> = {
  'time-out': '响应超时',
  stopping: '正在停止',
};

/** One that is not the worker's own, such as `HTTP 400` or `ECONNRESET`, stays as it is. */
export const reason = (stored: string): string =>
  Object.entries(REASONS).find(([code]) => code === stored)?.[1] ?? stored;
