import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { DueOrders, HORIZON } from '../../src/schedule/due-orders.ts';

const idsOf = (group) => group.map(({ id }) => id);
const row = (key) => ({ table: { id: 'skus' }, key });

function start(capacity?: number) {
  const clock = { time: 0, now: () => clock.time };
  return { clock, due: new DueOrders(clock, capacity) };
}

test('each timer fires once and never early, or is reported as dropped', () => {
  const delay = fc.oneof(fc.integer({ min: 1, max: 40 }), fc.constant(HORIZON + 1));
  const action = fc.oneof(
    fc.record({ id: fc.constantFrom(...'abcdef'.split('')), delay }),
    fc.record({ wait: fc.nat(20) }),
  );
  const property = fc.property(fc.array(action, { maxLength: 80, size: 'max' }), (actions) => {
    const { clock, due } = start(4);
    const timers = new Map<string, number>();
    for (const step of [...actions, { wait: HORIZON }]) {
      if ('id' in step) {
        const at = clock.time + step.delay;
        due.droppedAt = Number.POSITIVE_INFINITY;
        due.addAt({ id: step.id, trigger: 'wheel' }, at);
        timers.delete(step.id);
        const full = timers.size === 4 && step.delay <= HORIZON;
        expect(due.droppedAt).toBe(full ? at : Number.POSITIVE_INFINITY);
        if (!full && step.delay <= HORIZON) timers.set(step.id, at);
        continue;
      }
      clock.time += step.wait;
      const fired = due.take(10);
      expect(idsOf(fired).toSorted()).toEqual(
        [...timers.keys()].filter((id) => timers.get(id) <= clock.time).toSorted(),
      );
      for (const request of fired) {
        due.release(request);
        timers.delete(request.id);
      }
    }
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});

test('a fresh order is in the next group whatever waits, and the backlog moves however many are fresh', () => {
  const { clock, due } = start();
  for (let n = 0; n < 1000; n++) due.addNow({ id: `old ${n}`, trigger: 'scan' });
  due.addAt({ id: 'fresh', trigger: 'wheel' }, 1);
  clock.time = 1;
  expect(due.ready).toBe(1001);
  for (let n = 0; n < 1000; n++) due.addNow({ id: `flood ${n}`, trigger: 'event' });

  expect(idsOf(due.take(4))).toEqual(['old 0', 'old 1', 'flood 999', 'fresh']);
});

test('an order that is in hand is not taken twice, unless a caller asks, and then in another group', () => {
  const { due } = start();
  for (const trigger of ['scan', 'event'] as const) due.addNow({ id: 'a', trigger });
  due.addNow({ id: 'a', trigger: 'check', reply: () => {} });

  expect([due.take(9), due.take(9), due.take(9)].map(idsOf)).toEqual([['a'], ['a'], []]);
  due.addNow({ id: 'a', trigger: 'event' });
  expect(due.ready).toBe(0);
});

test('a flood of events is left to the scan', () => {
  const { due } = start(2);
  for (const id of ['a', 'b', 'c']) due.addNow({ id, trigger: 'event' });

  expect([due.ready, due.droppedAt]).toEqual([2, 0]);
});

test('only orders that need one of its rows ride along with a leader', () => {
  const { due } = start();
  for (const [id, key] of ['a1', 'b2', 'c1', 'd2']) due.addContended({ id, trigger: 'wheel' }, [row(key)]);

  const groups = [due.takeContended(9), due.takeContended(9)].map((group) => idsOf(group).toSorted().join());
  expect(new Set(groups)).toEqual(new Set(['a,c', 'b,d']));
});
