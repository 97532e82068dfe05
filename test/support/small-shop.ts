import type { TestContext } from 'vitest';
import { doctor } from '../../src/ops/doctor/doctor.ts';
import { resolveConfig } from './config.ts';
import { type Loose, startSandbox } from './sandbox.ts';
import { until } from './until.ts';

export const PAST = 'UTC_TIMESTAMP() - INTERVAL 1 MINUTE';
const ORDERS = {
  table: 'orders',
  id: 'id',
  unpaid: 'status = 0',
  cancel: 'status = 9',
  deadline: 'due',
  timezone: 'UTC',
};

/** A shop made of this SQL. `orders` holds only what differs from the usual. */
export async function smallShop(t: TestContext, sql: string, { orders, ...config }: Loose = {}) {
  const sandbox = await startSandbox(t, { config: { orders: { ...ORDERS, ...orders }, ...config } });
  await sandbox.query(sql);
  return {
    ...sandbox,
    /** Runs a worker until this many cancellations have finished all their steps. */
    async run(count: number) {
      const worker = await sandbox.worker();
      const done = "SELECT COUNT(*) FROM order_timeout_journal WHERE state = 'done' AND cancelled_at > 0";
      await until(`${count} cancellations`, async () => (await sandbox.value(done)) >= count);
      return worker;
    },
    told: (overrides: Loose = {}) => told(sandbox, overrides),
  };
}

export function restoring(from: string, more: Loose = {}) {
  return { name: 'stock', restore: { from, table: 'stock', key: 'sku', set: 'qty = qty + :amount', ...more } };
}

/** The findings of `doctor` that are not ok, one a line. */
export async function told({ config }: { config: Loose }, overrides: Loose = {}) {
  const { findings } = await doctor(await resolveConfig({ ...config, ...overrides }));
  const lines = findings.map(({ level, check, message, fix }) => `${level} ${check}: ${message} ${fix ?? ''}`);
  return lines.filter((line) => !line.startsWith('ok')).join('\n');
}
