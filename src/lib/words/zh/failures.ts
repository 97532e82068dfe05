import type * as en from '../en/failures.ts';
import { duration } from './quantities.ts';

export const FAILURES: typeof en.FAILURES = {
  'time-out': ({ ms }) => `${duration(ms)}内没有响应`,
  'order is gone': () => '取消时没有记录下该步骤的数据，而订单此后已被删除。请手动退回它占用的资源，然后忽略这条死信。',
  stopping: () => 'worker 正在停止',
};

const REASONS: Record<keyof typeof FAILURES | 'no answer yet', string> = {
  'no answer yet': '迟迟没有响应',
  'time-out': '响应超时',
  'order is gone': '订单已删除',
  stopping: '正在停止',
};

/** One that is not the worker's own, such as `HTTP 400` or `ECONNRESET`, stays as it is. */
export const reason = (stored: string): string =>
  Object.entries(REASONS).find(([code]) => code === stored)?.[1] ?? stored;
