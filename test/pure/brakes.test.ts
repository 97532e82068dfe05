import { expect, test } from 'vitest';
import { isSameDatabase } from '../../src/cancel/brakes/copy.ts';
import { NewOrderTimes } from '../../src/cancel/brakes/zone.ts';

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const TICK = 30 * SECOND;

/** A shop whose orders have `timeout` to pay. Each scan is told how old its new orders look. */
function shopWith({ placed = true, timeout = 8 * HOUR, listed = 200 } = {}) {
  const times = new NewOrderTimes({ placed, listed, window: 15 * MINUTE, rank: ({ id }) => id.padStart(9, '0') });
  const shop = { times, now: 1e12, orders: [] };
  times.observe([], shop.now, shop.now);
  return Object.assign(shop, {
    scan(...ages: number[]) {
      shop.now += TICK;
      for (const age of ages) {
        const deadline = shop.now - 5 * SECOND - age + timeout;
        const time = placed ? deadline - timeout : deadline;
        shop.orders.unshift({ id: String(shop.orders.length + 1), storedTime: '', unpaid: true, time, deadline });
      }
      times.observe(shop.orders.slice(0, listed), shop.now, shop.now);
      return times.endScan();
    },
    held: () => shop.orders.filter((order) => times.holds(order, shop.now)).map(({ id }) => id),
  });
}

test.for([15 * MINUTE, 8 * HOUR, 24 * HOUR])(
  'with a timeout of %i ms, a wrong zone shows at the third scan',
  (timeout) => {
    const shop = shopWith({ timeout });

    expect([shop.scan(8 * HOUR), shop.scan(), shop.scan(8 * HOUR), shop.scan(8 * HOUR)]).toEqual([
      undefined,
      undefined,
      undefined,
      8 * HOUR,
    ]);
    expect(shop.held()).toEqual(['3', '2', '1']);
    expect(shop.scan(0)).toBe(0);
  },
);

test('an order that looks old waits alone, until it is due if the zone is wrong', () => {
  const shop = shopWith({ timeout: HOUR });

  expect([1, 2, 3].map(() => shop.scan(0, 2 * HOUR))).toEqual([0, 0, 0]);

  expect(shop.held()).toEqual(['6', '4', '2']);
  shop.now += HOUR;
  expect(shop.held()).toEqual([]);
});

test('more new orders than a look lists all wait', () => {
  const shop = shopWith({ listed: 2 });

  shop.scan(...Array(5).fill(8 * HOUR));

  expect(shop.held()).toHaveLength(5);
});

test.for([
  ['a queue that is minutes behind', [5, 7, 9].map((minutes) => minutes * MINUTE), 0],
  ['an import of all ages', [8 * HOUR + 5 * MINUTE, 7 * HOUR, 6 * HOUR + 7 * MINUTE], undefined],
  ['an import of one moment', [8 * HOUR, 8 * HOUR + TICK, 8 * HOUR + 2 * TICK], undefined],
  ['an import of last year', [9000 * HOUR, 9000 * HOUR, 9000 * HOUR], undefined],
] as const)('%s is no wrong zone', ([, ages, last]) => {
  const shop = shopWith();

  expect(ages.map((age) => shop.scan(age)).at(-1)).toBe(last);
});

test('an error that makes deadlines later holds nothing', () => {
  const shop = shopWith();

  expect([1, 2, 3].map(() => shop.scan(-8 * HOUR)).at(-1)).toBe(-8 * HOUR);
  expect(shop.held()).toEqual([]);
});

test('a deadline shows a wrong zone only by being overdue, and waits for one window', () => {
  const shop = shopWith({ placed: false, timeout: 20 * MINUTE });

  expect([1, 2, 3].map(() => shop.scan(8 * HOUR)).at(-1)).toBe(7 * HOUR + 40 * MINUTE);
  expect(shop.held()).toHaveLength(3);
  shop.now += 15 * MINUTE;
  expect([shop.held(), shop.scan(25 * MINUTE)]).toEqual([[], 0]);
});

const LIVE = { addresses: ['db:3306/shop', 'localhost:3306/shop'], server: 'db1', data: 'uuid shop', startedAt: 1000 };
const OLD = { addresses: ['web1:3306/shop'], server: 'db1 uuid shop', startedAt: undefined };

test.for([
  ['a fail-over', {}, { server: 'db2', data: 'other shop', startedAt: 5 }, 'db:3306/shop', true],
  [
    'a fail-over behind a proxy on this machine',
    {},
    { server: 'db2', data: 'other shop' },
    'localhost:3306/shop',
    true,
  ],
  ['a new container on the old volume', {}, { server: 'here', startedAt: 5 }, 'localhost:3306/shop', true],
  ['a new name for the running server', {}, { startedAt: 1001 }, 'proxy:6033/shop', true],
  ["the localhost that 0.2 wrote as the worker's name", OLD, {}, 'localhost:3306/shop', true],
  ['a snapshot of the disk on another port', {}, { startedAt: 2000 }, 'db:3307/shop', false],
  ['the same, of what 0.2 wrote', OLD, {}, 'localhost:3307/shop', false],
  ['another database of the server', {}, { data: 'uuid staging' }, 'db:3306/staging', false],
  ["a dump in this machine's own server", {}, { server: 'here', data: 'other shop' }, 'localhost:3306/shop', false],
] as const)('%s', ([, known, found, address, same]) => {
  expect(isSameDatabase({ ...LIVE, ...known }, { ...LIVE, ...found, addresses: [address] }, 'here')).toBe(same);
});
