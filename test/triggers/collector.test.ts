import { expect, test } from 'vitest';
import { Collector } from '../../src/triggers/collector.ts';

const APPETITE = 10;

/** `send` gets every group that leaves, whether as a job or directly. */
function collectorWith({ hasRoom, send }) {
  const collector = new Collector({
    queues: { hasRoom, addGroup: send, working: true },
    canceller: { appetite: APPETITE, waiting: 0 },
    outages: { guard: (_, work) => work().then(() => true) },
    cancelDirectly: send,
    onBypass() {},
    onFull() {},
  });
  let id = 0;
  const hear = (count: number) => {
    for (let heard = 0; heard < count; heard++) collector.offer({ id: String(++id), trigger: 'event' });
  };
  return { collector, hear };
}

test('events that keep coming do not keep the wheel and the scan waiting', async () => {
  const stop = new AbortController();
  let groups = 0;
  const { collector, hear } = collectorWith({
    hasRoom: async () => true,
    async send() {
      hear(APPETITE);
      if (++groups === 100) stop.abort();
    },
  });
  hear(3 * APPETITE);

  const groupsWaited = collector.room(stop.signal).then(() => groups);
  await collector.run(stop.signal);

  expect(await groupsWaited).toBe(3);
});

test('no group is begun after a stop', async () => {
  const stop = new AbortController();
  const sent = [];
  const { collector, hear } = collectorWith({
    async hasRoom() {
      stop.abort();
      return false;
    },
    send: async (group) => void sent.push(group),
  });
  hear(1);

  await collector.run(stop.signal);

  expect(sent).toEqual([]);
});
