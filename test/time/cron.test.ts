import { pino } from 'pino';
import { expect, test, vi } from 'vitest';
import { longestGap, startCron } from '../../src/time/cron.ts';

const MINUTE = 60_000;

test.for(['2026-03-08T07:00Z', '2026-11-01T06:00Z'])(
  'the cron keeps its pace in New York as the clocks change at %s',
  async (change, t) => {
    const start = Date.parse(change) - 70 * MINUTE;
    vi.stubEnv('TZ', 'America/New_York');
    vi.useFakeTimers({ now: start + 1 });
    t.onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
    const offset = new Date().getTimezoneOffset();
    const [ticks, logged]: [number[], string[]] = [[], []];

    const cron = startCron('*/30 * * * * *', pino({ level: 'debug' }, { write: (line) => logged.push(line) }), () =>
      ticks.push(Date.now()),
    );
    await vi.advanceTimersByTimeAsync(140 * MINUTE);
    await cron.destroy();

    expect(new Date().getTimezoneOffset()).not.toBe(offset);
    expect(ticks).toEqual(Array.from({ length: 280 }, (_, index) => start + (index + 1) * 30_000));
    expect(logged).toEqual([]);
  },
);

test.for([
  ['*/30 * * * * *', 30],
  ['*/45 * * * * *', 45],
  ['*/5 * * * *', 300],
] as const)('the longest gap of %s is %i s', ([cron, seconds]) => {
  expect(longestGap(cron)).toBe(seconds * 1000);
});
