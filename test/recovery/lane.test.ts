import { expect, test } from 'vitest';
import { Failure } from '../../src/failure.ts';
import { writeEntries } from '../../src/journal/entries.ts';
import { migrate } from '../../src/journal/migrate.ts';
import { createLog } from '../../src/log.ts';
import { Meter } from '../../src/metrics/meter.ts';
import { RetryDelays } from '../../src/recovery/delays.ts';
import { Lane } from '../../src/recovery/lane.ts';
import { Outages } from '../../src/recovery/outages.ts';
import { readNow } from '../../src/sql/query.ts';
import { Clock } from '../../src/time/clock.ts';
import { startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

test('a retry that falls due before the lane has heard its own commit is not left claimed', async (t) => {
  const steps = [{ name: 'tell', run: () => {}, retry: { fast: ['1ms'] } }];
  const shop = await startShop(t, { config: { steps } });
  const { config, journal } = await shop.context();
  await migrate(config.database);
  const clock = new Clock();
  await clock.sync(async () => ({ now: await readNow(journal.db) }));
  const entry = { orderId: '1', stamp: '1', deadlineAt: 0, foundBy: 'scan' } as const;
  const place = { kind: 'cancellation', state: 'open', lane: 'tell', at: 0, cancelled: true, replace: false } as const;
  await writeEntries(journal, [entry], place);

  // The second transaction records the failure. MySQL commits it, but its answer waits for a claim that finds it due.
  let begun = 0;
  let ended = 0;
  async function transaction(work) {
    const number = ++begun;
    const result = await journal.db.transaction(work);
    ended++;
    if (number === 2) {
      await until('the retry to fall due', () =>
        shop.value('SELECT 1 FROM order_timeout_journal WHERE due_at < ?', [clock.now()]),
      );
      lane.wake();
      await until('the claim', () => ended === 3);
    }
    return result;
  }
  const slow = Object.create(journal.db, { transaction: { value: transaction } });
  const base = { config, clock, redact: String, log: createLog('test', String) };
  const parts = { ...base, workerId: 'me', delays: new RetryDelays(config), meter: new Meter(clock) };
  const attempt = async ({ entry: { attempts } }) =>
    attempts === 0
      ? { kind: 'failed', failure: new Failure('transient', 'busy', { reason: 'busy' }) }
      : { kind: 'done' };
  const lane = new Lane(
    { ...parts, journal: { ...journal, db: slow }, outages: new Outages(base), announce: () => lane.wake() },
    { lane: 'tell', steps: ['tell'], capacity: 8, prepare: async () => attempt },
  );
  const stop = new AbortController();
  const running = lane.run(stop.signal, stop.signal);
  t.onTestFinished(() => (stop.abort(), running));

  lane.wake();

  expect(await shop.entriesIn('done', 1, 10_000)).toMatchObject([{ claimed_by: '' }]);
});
