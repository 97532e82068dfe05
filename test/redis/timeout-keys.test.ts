import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { idInKey, timeoutKey } from '../../src/lib/redis/timeout-keys.ts';
import { NO_SCAN, startShop } from '../support/shop.ts';
import { until } from '../support/until.ts';

const SEEDED = { seed: 4, numRuns: 500 };
const text = fc.string({ unit: 'binary', maxLength: 150 });
const naming = fc.record({ timeoutKeyFormat: fc.constantFrom('plain', 'json', 'jdk'), timeoutKeyPrefix: text });

test('an id comes back from its key unchanged, in every format', () => {
  fc.assert(
    fc.property(naming, text, (names, id) => idInKey(names, Buffer.from(timeoutKey(names, id))) === id),
    SEEDED,
  );
});

test('a damaged key names no order, or the order whose key it now is', () => {
  fc.assert(
    fc.property(naming, text, fc.nat(), fc.uint8Array({ maxLength: 3 }), (names, id, position, bytes) => {
      const whole = Buffer.from(timeoutKey(names, id));
      const at = position % (whole.length + 1);
      const key = Buffer.concat([whole.subarray(0, at), bytes, whole.subarray(at + 1)]);
      const found = idInKey(names, key);
      return found === undefined || key.equals(Buffer.from(timeoutKey(names, found)));
    }),
    SEEDED,
  );
});

const javaString = (name: string) =>
  Buffer.from(`\xac\xed\x00\x05t\x00${String.fromCharCode(name.length)}${name}`, 'latin1');

test.for([
  { writer: "Spring's JDK serializer", format: 'jdk', before: '', write: javaString },
  { writer: 'a JSON serializer', format: 'json', before: '', write: (name: string) => `"${name}"` },
  {
    writer: 'Laravel',
    format: 'plain',
    before: 'laravel_database_',
    write: (name: string) => `laravel_database_${name}`,
  },
  { writer: 'Django', format: 'plain', before: ':1:', write: (name: string) => `:1:${name}` },
])('a key from $writer cancels when it expires, and protects while it lives', async ({ format, before, write }, t) => {
  const shop = await startShop(t, { config: { scan: NO_SCAN } });
  const worker = await shop.worker({ timeoutKeyFormat: format, timeoutKeyPrefix: before + shop.prefix });
  const beforeAdoption = { dueIn: -86_400_000 };
  const [live, expired] = [await shop.addOrder(beforeAdoption), await shop.addOrder(beforeAdoption)];
  await shop.redis.set(write(shop.prefix + live), 1, 'EX', 50);

  await worker.check([live]);
  await shop.redis.set(write(shop.prefix + expired), 1, 'PX', 1);
  await until('the key to expire', async () => !(await shop.redis.exists(write(shop.prefix + expired))));

  expect(await shop.entriesIn('done')).toMatchObject([{ order_id: expired, found_by: 'event' }]);
  expect(await shop.status(live)).toBe('UNPAID');
});
