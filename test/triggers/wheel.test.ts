import * as fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { HORIZON, Wheel } from '../../src/triggers/wheel.ts';

const CAPACITY = 4;
const id = fc.constantFrom('a', 'b', 'c', 'd', 'e', 'f');
const action = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      add: id,
      delay: fc.oneof(fc.integer({ min: -5, max: 40 }), fc.constantFrom(20, 30, HORIZON + 1)),
    }),
  },
  fc.record({ remove: id }),
  fc.record({ wait: fc.nat(20), limit: fc.integer({ min: 1, max: 5 }) }),
);

test('each timer fires once, in order and never early, or is reported as dropped', () => {
  fc.assert(
    fc.property(fc.array(action, { maxLength: 80, size: 'max' }), (actions) => {
      let now = 0;
      const dropped: number[] = [];
      const wheel = new Wheel({ now: () => now }, (at) => dropped.push(at), CAPACITY);
      const timers = new Map<string, number>();

      for (const step of [...actions, { wait: HORIZON, limit: CAPACITY }]) {
        if ('add' in step) {
          const at = now + step.delay;
          const full = timers.size === CAPACITY && !timers.has(step.add) && step.delay <= HORIZON;
          wheel.add({ id: step.add, trigger: 'wheel' }, at);
          expect(dropped.splice(0)).toEqual(full ? [at] : []);
          if (step.delay > HORIZON) timers.delete(step.add);
          else if (!full) timers.set(step.add, at);
        } else if ('remove' in step) {
          expect(wheel.remove(step.remove) !== undefined).toBe(timers.delete(step.remove));
        } else {
          now += step.wait;
          const due = [...timers.values()].filter((at) => at <= now).toSorted((a, b) => a - b);
          const fired = wheel.takeDue(step.limit);
          expect(fired.map((sighting) => timers.get(sighting.id))).toEqual(due.slice(0, step.limit));
          for (const sighting of fired) timers.delete(sighting.id);
        }
      }
    }),
    { seed: 4, numRuns: 300 },
  );
});

test('a sleeping wheel wakes for an earlier timer', async (t) => {
  vi.useFakeTimers({ now: 0 });
  t.onTestFinished(() => void vi.useRealTimers());
  const wheel = new Wheel(Date, () => {});
  const stop = new AbortController();
  const fired: [string, number][] = [];
  wheel.add({ id: 'late', trigger: 'wheel' }, 2500);
  const running = wheel.run(
    stop.signal,
    async (due) => void fired.push(...due.map((sighting): [string, number] => [sighting.id, Date.now()])),
  );

  await vi.advanceTimersByTimeAsync(100);
  wheel.add({ id: 'soon', trigger: 'wheel' }, 150);
  await vi.advanceTimersByTimeAsync(3000);
  stop.abort();
  await running;

  expect(fired).toEqual([
    ['soon', 150],
    ['late', 2500],
  ]);
});

test.each([
  [0, 1],
  [1, 0],
])('a retry stays one when a scan sets the same timer: tries %i, then %i', (...tries) => {
  const wheel = new Wheel({ now: () => 10 }, () => {});
  for (const count of tries) wheel.add({ id: 'a', trigger: 'wheel', tries: count }, 10);

  expect(wheel.takeDue(2)).toMatchObject([{ id: 'a', tries: 1 }]);
});
