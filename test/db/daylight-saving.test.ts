import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { type MysqlServer, startMysql } from '../../scripts/servers/mysql.ts';
import { flavor } from '../support/servers.ts';
import { utc } from '../support/shop.ts';
import { startTable } from './table.ts';

const MINUTE = 60_000;
/** In 2026, New York skips 02:00 to 03:00 on 8 March, and has 01:00 to 02:00 twice on 1 November. */
const READINGS = [
  ['2026-03-07 02:30', '2026-03-07T07:30Z'],
  ['2026-03-08 01:59', '2026-03-08T06:59Z'],
  ['2026-03-08 02:30', '2026-03-08T07:30Z'],
  ['2026-03-08 03:00', '2026-03-08T07:00Z'],
  ['2026-03-09 02:30', '2026-03-09T06:30Z'],
  ['2026-10-31 01:30', '2026-10-31T05:30Z'],
  ['2026-11-01 00:59', '2026-11-01T04:59Z'],
  ['2026-11-01 01:00', '2026-11-01T06:00Z'],
  ['2026-11-01 01:30', '2026-11-01T06:30Z'],
  ['2026-11-01 02:00', '2026-11-01T07:00Z'],
  ['2026-11-02 01:30', '2026-11-02T06:30Z'],
] as const;

let newYork: MysqlServer;
beforeAll(async () => {
  vi.stubEnv('TZ', 'America/New_York');
  newYork = await startMysql({ flavor, args: ['--default-time-zone=SYSTEM'] }).finally(() => vi.unstubAllEnvs());
});
afterAll(() => newYork.remove());

test.for(['America/New_York', 'server'])(
  'in the zone %s, a repeated or skipped time takes the later reading',
  async (timezone, t) => {
    const table = await startTable(t, { mysql: newYork.url(), orders: { timezone, timeout: '45m' } });
    await table.insert(READINGS.map(([wall], id) => [id, wall]));
    const shop = await table.open();

    for (const [id, [wall, instant]] of READINGS.entries()) {
      const deadline = Date.parse(instant) + 45 * MINUTE;
      expect(await shop.deadline(id), wall).toBe(deadline);
      expect(await shop.due(deadline), wall).toEqual([String(id)]);
    }
  },
);

test.for([true, false])(
  'a TIMESTAMP tells the two passes of a repeated hour apart (indexed: %s)',
  async (indexed, t) => {
    const table = await startTable(t, {
      mysql: newYork.url(),
      time: 'TIMESTAMP',
      indexed,
      orders: { timezone: 'server' },
    });
    const instants = ['2026-03-08T06:00Z', '2026-11-01T04:30Z'].flatMap((start) =>
      Array.from({ length: 12 }, (_, quarter) => Date.parse(start) + quarter * 15 * MINUTE),
    );
    await table.insert(instants.map((instant, id) => [id, utc(instant)]));
    const shop = await table.open();

    for (const [id, instant] of instants.entries()) expect(await shop.due(instant), utc(instant)).toEqual([String(id)]);
  },
);

test('pages of a TIMESTAMP lose no order in a repeated hour', async (t) => {
  const table = await startTable(t, { mysql: newYork.url(), time: 'TIMESTAMP', orders: { timezone: 'server' } });
  const start = Date.parse('2026-11-01T05:00Z');
  await table.insert(Array.from({ length: 7200 }, (_, id) => [id, utc(start + id * 1000)]));
  await table.query('ANALYZE TABLE orders');
  const shop = await table.open();

  expect(await shop.unpaidOrders.usesTimeIndex(await shop.range(start, start + 120 * MINUTE))).toBe(true);
  const found = await shop.due(start, start + 120 * MINUTE);
  expect([found.length, new Set(found).size]).toEqual([7200, 7200]);
});
