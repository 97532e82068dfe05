import { expect, test } from 'vitest';
import { CancelQueue } from '../../src/schedule/queue.ts';
import { openCore } from '../support/core.ts';
import { startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

test('a job that another worker has run tells its sender which orders to look at again', async (t) => {
  const shop = await startShop(t);
  const ids = await shop.addOrders(3, (index) => ({ dueIn: index === 2 ? 60_000 : -1000, lines: [[1 + index, 1]] }));
  await shop.hold('SELECT * FROM skus WHERE id = 2 FOR UPDATE');
  const core = await openCore(shop);
  const [sender, other] = [new CancelQueue(core), new CancelQueue(core)];
  t.onTestFinished(async () => {
    await Promise.all([sender.close(0), other.close(0)]);
  });
  other.serve(core, 1);
  const group = ids.map((id) => ({ id, trigger: 'scan' as const }));

  // On a slow machine the sender gives up on its first job.
  const { outcomes } = await until('a job to end', () => sender.send(core, group));

  expect([...outcomes].toSorted(([a], [b]) => a.localeCompare(b))).toEqual([
    ['2', { kind: 'busy', targets: [] }],
    ['3', { kind: 'notDue', until: expect.closeTo(Date.now() + 60_000, -5) }],
  ]);
  expect(await shop.status('1')).toBe('CANCELLED');
});
