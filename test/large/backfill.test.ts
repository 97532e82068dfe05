import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { backfill } from '../../src/ops/backfill.ts';
import { startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const ORDERS = 200_000;
/** The backfill is stopped after these, to keep the test short. */
const WATCHED = 50_000;

function liveBytes() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  return process.memoryUsage().heapUsed;
}

test('200,000 old orders are counted at the first start, and backfilled in flat memory', {
  timeout: 180_000,
}, async (t) => {
  const shop = await startShop(t);
  await shop.query(`CREATE TABLE digits (d INT); INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
    CREATE TABLE numbers AS SELECT a.d + 10 * b.d + 100 * c.d AS n FROM digits a, digits b, digits c ORDER BY n;
    INSERT INTO orders (id, expires_at) SELECT id, UTC_TIMESTAMP() - INTERVAL ${ORDERS + 60} - id MINUTE
      FROM (SELECT 1 + 1000 * a.n + b.n AS id FROM numbers a, numbers b WHERE a.n < ${ORDERS / 1000}) ids ORDER BY id;
    INSERT INTO order_lines (order_id, sku_id, quantity) SELECT id, 1 + id % 20, 1 FROM orders WHERE id <= ${WATCHED};
    UPDATE skus SET stock = stock - ${WATCHED / 20}`);

  const worker = await shop.worker();
  expect(await until('the count', () => shop.value('SELECT before_adoption FROM order_timeout_mappings'), 60_000)).toBe(
    ORDERS,
  );
  await worker.stop();
  expect(await shop.count('CANCELLED')).toBe(0);

  const heap: number[] = [];
  const enough = new AbortController();
  const result = await backfill(await shop.context(), {
    source: 'test',
    stop: enough.signal,
    onProgress(_backlog, { cancelled }) {
      if (cancelled > 0 && cancelled % 10_000 === 0) heap.push(liveBytes());
      if (cancelled >= WATCHED) enough.abort();
    },
  });

  expect(result).toMatchObject({ count: ORDERS, cancelled: WATCHED });
  expect(heap).toHaveLength(5);
  expect(Math.max(...heap) - (heap[0] ?? 0)).toBeLessThan(2 * 2 ** 20);
  expect(await shop.faults()).toEqual([]);
});
