import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { backfill } from '../../src/operations/backfill.ts';
import { startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const ORDERS = 50_000;

function liveBytes() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  return process.memoryUsage().heapUsed;
}

test('old orders are counted at the first start, and backfilled in flat memory', { timeout: 180_000 }, async (t) => {
  const shop = await startShop(t);
  await shop.query(`CREATE TABLE digits (d INT); INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
    INSERT INTO orders (id, expires_at) SELECT n, UTC_TIMESTAMP() - INTERVAL n HOUR FROM (
      SELECT 1 + a.d + 10 * b.d + 100 * c.d + 1000 * e.d + 10000 * f.d AS n
      FROM digits a, digits b, digits c, digits e, digits f) numbers WHERE n <= ${ORDERS};
    INSERT INTO order_lines (order_id, sku_id, quantity) SELECT id, 1 + id % 20, 1 FROM orders;
    UPDATE skus SET stock = stock - ${ORDERS / 20}`);

  const worker = await shop.worker();
  expect(await until('the count', () => shop.value('SELECT before_adoption FROM order_timeout_mappings'))).toBe(ORDERS);
  await worker.stop();
  expect(await shop.count('CANCELLED')).toBe(0);

  const heap: number[] = [];
  const result = await backfill(await shop.context(), {
    source: 'test',
    stop: t.signal,
    onProgress(_backlog, { cancelled }) {
      if (cancelled > 0 && cancelled % 10_000 === 0) heap.push(liveBytes());
    },
  });

  expect(result).toMatchObject({ count: ORDERS, cancelled: ORDERS });
  expect(heap).toHaveLength(5);
  expect(Math.max(...heap) - (heap[0] ?? 0)).toBeLessThan(2 * 2 ** 20);
  expect(await shop.faults()).toEqual([]);
});
