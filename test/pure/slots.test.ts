import { expect, test, vi } from 'vitest';
import { Failure } from '../../src/lib/failure.ts';
import type { Result } from '../../src/steps/attempt.ts';
import { Slots } from '../../src/steps/slots.ts';

const DONE: Result = { kind: 'done' };
const FAILED: Result = { kind: 'failed', failure: new Failure('permanent', 'HTTP 422', { reason: 'HTTP 422' }) };

const times = (length: number, result: Result) => Array.from({ length }, () => result);

async function kindsOf(slots: Slots, results: Result[], stop = new AbortController().signal) {
  const ended = await Promise.all(results.map((result) => slots.run(async () => result, stop)));
  return ended.map(({ kind }) => kind);
}

test('a step claims ahead as many entries as it has just finished, and none once it is slow', async (t) => {
  vi.useFakeTimers();
  t.onTestFinished(() => void vi.useRealTimers());
  const slots = new Slots(4);
  expect(slots.wanted).toBe(4);

  await kindsOf(slots, times(100, DONE));
  expect(slots.wanted).toBe(104);

  vi.advanceTimersByTime(1000);
  expect(slots.wanted).toBe(4);
});

test('entries that wait go back when every slot has failed, and not for a failure now and then', async () => {
  const slots = new Slots(2);

  expect(await kindsOf(slots, [DONE, FAILED, DONE, FAILED, DONE, DONE])).not.toContain('unstarted');
  expect((await kindsOf(slots, times(10, FAILED))).slice(3)).toEqual(Array(7).fill('unstarted'));
  expect(slots.wanted).toBe(2);
  expect(await kindsOf(slots, [DONE])).toEqual(['done']);
});

test('at a stop, entries that wait go back', async () => {
  expect(await kindsOf(new Slots(2), [DONE, DONE, DONE], AbortSignal.abort())).toEqual(['done', 'done', 'unstarted']);
});
