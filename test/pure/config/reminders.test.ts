import { expect, test } from 'vitest';
import { load, refusal } from './files.ts';

const http = { url: 'http://127.0.0.1:9/remind?token=a-long-secret-token' };
const reminder = { name: 'last-call', before: '5m', http };
const timed = (timeout) => ({ table: 'o', id: 'id', unpaid: 's = 0', cancel: 's = 4', timeoutFrom: 'at', timeout });

test.each([
  [{ reminders: [{ name: 'last-call', http }] }, 'reminders[0].before: is missing'],
  [{ reminders: [{ name: 'last-call', before: '5m' }] }, 'reminders[0]: needs one of these keys: http, run.'],
  [{ reminders: [{ ...reminder, sql: 'DO :id' }] }, 'reminders[0].sql: unknown key'],
  [{ reminders: [reminder], steps: [{ name: 'last-call', http }] }, 'another step has this name'],
  [{ reminders: [reminder], orders: timed('5m') }, 'shorter than the time that a buyer has to pay, which is 5m'],
])('a reminder that cannot work is refused: %j', async (keys, message) => {
  expect(await refusal(load(keys))).toContain(message);
});

test('a reminder need only suit some orders, and its secrets are known', async () => {
  const orders = timed([{ when: 'flash = 1', after: '3m' }, { after: '30m' }]);

  const { reminders, secrets } = await load({ reminders: [reminder], orders });

  expect(reminders).toMatchObject([{ kind: 'http', before: 300_000 }]);
  expect(secrets).toContain('a-long-secret-token');
});
